"""Uses the page of `lap4d serve` as a person would. Usage: page.py STORY ADDRESS."""

import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE_MS = 120_000
MARKUP = "<img src=x> sac"


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def seen(page, canvas="#stage"):
    """A canvas as it is on the screen."""
    return np.array(Image.open(io.BytesIO(page.locator(canvas).screenshot())).convert("RGB"), int)


def until(page, holds):
    for _ in range(PATIENCE_MS // 1000):
        if holds():
            return
        page.wait_for_timeout(300)
    raise AssertionError("it never came to hold")


def green(picture):
    return picture[..., 1] - np.maximum(picture[..., 0], picture[..., 2]) > 90


def saved(name):
    path = Path("videos", f"{name}.prompts.json")
    return json.loads(path.read_text())["objects"] if path.exists() else []


def main_path(page):
    def click(pixel, **how):
        box = page.locator("#stage").bounding_box()
        scale = box["height"] / 476
        left = box["x"] + (box["width"] - 546 * scale) / 2
        page.mouse.click(left + pixel[0] * scale, box["y"] + pixel[1] * scale, **how)

    def go_to(frame):
        with page.expect_request_finished(lambda it: f"frame={frame}&prepare" in it.url):
            page.keyboard.press("Home")
            for _ in range(frame):
                page.keyboard.press("ArrowRight")

    def mask(frame):
        return np.array(Image.open(f"videos/a.mp4.lap4d/masks/{frame:06}.png"))

    def follow():
        press(page, "Follow")
        expect(page.get_by_role("button", name="Reconstruct in 4D")).to_be_visible()

    truth = {
        it["name"]: it["prompts"][0]
        for it in json.loads(Path("phantom/prompts.json").read_text())["objects"]
    }
    press(page, "a.mp4")
    expect(page.locator("#hint")).to_contain_text("Click on")
    go_to(truth["grasper"]["frame"])
    for number, (name, typed) in enumerate([("grasper", "grasper"), ("gallbladder", MARKUP)], 1):
        plain = seen(page)
        click(truth[name]["points"][1])
        if number > 1:
            press(page, "That was another object")
        expect(page.get_by_label("Name", exact=True)).to_be_focused()
        page.keyboard.type(f"{typed}\n")
        expect(page.locator(".lane").nth(number)).to_have_text(typed)
        until(page, lambda plain=plain: (np.abs(seen(page) - plain).sum(2) > 20).sum() > 3000)
    assert page.locator("main img").count() == 0
    page.get_by_label("Name", exact=True).fill("gallbladder")
    follow()
    assert [it["name"] for it in saved("a")] == ["grasper", "gallbladder"]

    # The far end of the gallbladder is taken out, in a frame that has no click yet.
    go_to(24)
    before = mask(24) == 2
    rows, columns = np.nonzero(before)
    spot = np.argsort(columns)[len(columns) * 92 // 100]
    x, y = columns[spot], int(np.median(rows[columns == columns[spot]]))
    click((x, y), button="right")
    until(page, lambda: len(saved("a")[1]["prompts"]) == 2)
    page.keyboard.press("Control+z")
    until(page, lambda: len(saved("a")[1]["prompts"]) == 1)
    press(page, "Redo")
    follow()
    after = mask(24) == 2
    assert not after[y, x] and (after & before).sum() > 0.1 * before.sum()

    press(page, "Reconstruct in 4D")
    expect(page.get_by_role("columnheader", name="grasper")).to_be_visible()
    until(page, lambda: (seen(page, "#cloud").sum(2) > 60).mean() > 0.2)
    with page.expect_download() as download:
        press(page, "Tips .csv")
    assert download.value.path().read_text().count("\n") == 34
    press(page, "Play")
    expect(page.locator("#clock")).not_to_contain_text("frame 24")
    press(page, "Pause")

    press(page, "3 Ask")
    press(page, "Where is the tip of the grasper")
    expect(page.locator(".answer")).to_contain_text("At pixel")
    expect(page.locator("#panel")).to_contain_text("Read as:")
    until(page, lambda: green(seen(page)).sum() > 150)
    page.wait_for_url("**step=ask&frame=32")
    second = page.context.new_page()
    second.goto(page.url)
    expect(second.locator(".answer")).to_contain_text("At pixel")
    until(second, lambda: green(seen(second)).sum() > 150)


def pixels(page):
    """Clicks where the green spot shows on the screen. FFmpeg says where a player has it."""
    for name in ["rotated.mp4", "stretched.mkv", "bordered.avi"]:
        shown = [
            "ffmpeg",
            "-v",
            "error",
            "-i",
            f"videos/{name}",
            "-vf",
            "scale=iw*sar:ih",
            "-frames",
            "1",
        ]
        picture = Image.open(
            io.BytesIO(subprocess.check_output([*shown, "-f", "apng", "-"]))
        ).convert("RGB")
        assert picture.size != (160, 120)
        expected = np.mean(np.nonzero(green(np.array(picture, int))), axis=1)[::-1]
        stem = Path(name).stem
        press(page, name)
        for width, height in [(1280, 720), (900, 1100)]:
            page.set_viewport_size({"width": width, "height": height})
            page.wait_for_timeout(300)
            until(page, lambda: green(seen(page)).any())
            y, x = np.mean(np.nonzero(green(seen(page))), axis=1) + 0.5
            box = page.locator("#stage").bounding_box()
            page.mouse.click(box["x"] + x, box["y"] + y)
            until(page, lambda stem=stem: saved(stem))
            point = saved(stem)[0]["prompts"][0]["points"][0]
            assert np.abs(point - expected).max() <= 1 + picture.width / box["width"], (
                name,
                point,
                expected,
            )
            press(page, "Undo")
            until(page, lambda stem=stem: not saved(stem))
        press(page, "All videos")


with sync_playwright() as playwright:
    story, address = sys.argv[1:]
    chromium = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    assert chromium, "Chromium is not on the PATH"
    context = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_context()
    context.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    faults = []
    context.on("weberror", lambda it: faults.append(it.error))
    context.on("console", lambda it: it.type == "error" and faults.append(it.text))
    context.on("request", lambda it: it.url.startswith(address) or faults.append(it.url))
    first = context.new_page()
    first.goto(address)
    {"main_path": main_path, "pixels": pixels}[story](first)
    assert not faults, faults
