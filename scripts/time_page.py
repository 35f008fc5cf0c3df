"""Times the page of `lap4d serve` in headless Chromium, beside FFmpeg's own programs.

Usage: time_page.py LAP4D VIDEO. The video is linked into a temporary folder, which gets the clicks.
"""

import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
REPEATS = 9


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def report(name: str, times: list[float]) -> None:
    print(f"{name:44} median {statistics.median(times):.3f} s, worst {max(times):.3f} s")


def until_drawn(page: Page, route: str, act: Callable[[], object]) -> float:
    """From the action until the reply to its request has been drawn."""

    def work() -> None:
        with page.expect_request_finished(lambda it: route in it.url and "prepare" not in it.url):
            act()
        page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    return seconds(work)


def move(page: Page, frame: int, event: str) -> float:
    script = """([frame, event]) => Object.assign(document.querySelector("#seek"), {value: frame})
        .dispatchEvent(new Event(event))"""
    return until_drawn(page, "api/picture", lambda: page.evaluate(script, [frame, event]))


def click(page: Page) -> float:
    x, y = random.randint(400, 550), random.randint(220, 400)
    return until_drawn(page, "api/masks", lambda: page.mouse.click(x, y))


def measure(page: Page, address: str) -> None:
    report("open", [until_drawn(page, "api/picture", lambda: page.goto(address))])
    frames = int(page.locator("#seek").get_attribute("max") or 0)
    click(page)  # This one waits for the model.
    page.keyboard.press("Escape")
    report("click on an encoded frame", [click(page) for _ in range(REPEATS)])
    fresh = []
    for frame in range(1, 1 + REPEATS):
        move(page, frame, "change")
        fresh.append(click(page))
    report("click on a new frame", fresh)
    page.get_by_role("button", name="Follow from").click()
    page.get_by_role("progressbar").wait_for()
    places = random.sample(range(frames), 2 * REPEATS)
    report("drag the slider during a job", [move(page, it, "input") for it in places[:REPEATS]])
    report("release it on a frame", [move(page, it, "change") for it in places[REPEATS:]])
    assert page.get_by_role("progressbar").is_visible(), "the job ended too soon"


def main(lap4d: str, video: Path) -> None:
    random.seed(0)
    count = ["ffprobe", "-v", "error", "-count_packets", "-show_entries", "stream=nb_read_packets"]
    report(
        "ffprobe counts the packets", [seconds(lambda: subprocess.check_output([*count, video]))]
    )
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        link = Path(folder, video.name)
        link.symlink_to(video.resolve())
        command = [lap4d, "serve", str(link), "--no-open", "--no-cache"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=QUIET
                )
                measure(browser.new_page(), server.stdout.readline().strip())
            finally:
                server.kill()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
