"""Scores `contacts` on the phantom's stories, with built-in depth that is made worse.

    score_touch.py WORK --seeds 1000 1040 [--gap-error 0.15] [--lap4d PATH]

Each seed draws one story. Its tissue gets a smooth error in depth and each instrument a drifting
one, both scaled until the gap between tip and tissue is off by `--gap-error` (root mean square).
With `--gap-error 0` the built-in depth is used as it is. Inputs are kept in WORK. Prints JSON.
"""

import argparse
import json
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

STRIDE = 4
TISSUES = ("liver", "gallbladder", "fat")
Maps = NDArray[Any]


def run(program: str, *arguments: object) -> str:
    command = [program, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def prepare(lap4d: str, folder: Path, seed: int) -> None:
    """The phantom's files, with the built-in tracker's tracks and the built-in depth."""
    if (folder / "builtin.npz").exists():
        return
    run(lap4d, "phantom", "--story", "by-seed", "--seed", seed, "-o", folder)
    given = [folder / "frames", "--masks", folder / "masks"]
    run(lap4d, "track", *given, "-o", folder / "followed.npz")
    given += ["--tracks", folder / "followed.npz", "--depth", "builtin"]
    # Depth that is said to be exact gets no dents, which would give a touch away.
    run(lap4d, "depth", *given, "--depth-error", 0.001, "-o", folder / "builtin.npz")


def gaps(log_depth: Maps, tools: dict[str, Maps], tips: dict[str, Any]) -> Maps:
    """The tissue's log depth around each tip, less the instrument's there."""
    rows, columns = np.indices(log_depth.shape[1:])
    found = []
    for name, own in tools.items():
        for frame, tip in list(enumerate(tips[name]))[::STRIDE]:
            if tip["pixel"]:
                near = np.hypot(columns - tip["pixel"][0], rows - tip["pixel"][1]) < 20
                tissue = near & ~np.any([mask[frame] for mask in tools.values()], axis=0)
                parts = [log_depth[frame][part] for part in (tissue, near & own[frame])]
                if all(part.size for part in parts):
                    found.append(np.median(parts[0]) - np.median(parts[1]))
    return np.array(found)


def worsen(folder: Path, seed: int, wanted: float, tips: dict[str, Any]) -> Path:
    path = folder / f"worse-{wanted}.npz"
    if path.exists():
        return path
    arrays = {**np.load(folder / "builtin.npz"), "error": 0.12}
    if wanted > 0:
        files = sorted((folder / "masks").glob("*.png"))
        masks = np.array([cv2.imread(str(file), cv2.IMREAD_UNCHANGED) for file in files])
        objects = json.loads((folder / "masks/objects.json").read_text())["objects"]
        tools = {it["name"]: masks == it["value"] for it in objects if it["name"] in tips}
        random, time = np.random.default_rng(seed), np.linspace(0, 1, len(masks))[:, None, None]
        size = masks.shape[:0:-1]
        fields = [
            cv2.resize(it, size, None, 0, 0, cv2.INTER_CUBIC)
            for it in random.normal(size=(2, 3, 3))
        ]
        noise = 0.5 * (fields[0] + 0.3 * time * fields[1])
        for mask in tools.values():
            noise = np.where(mask, random.normal() + 0.3 * time * random.normal(), noise)
        log_depth, truth = (
            np.log(arrays["depth"]),
            np.log(np.load(folder / "geometry.npz")["depth"]),
        )
        own, added = (
            gaps(log_depth, tools, tips) - gaps(truth, tools, tips),
            gaps(noise, tools, tips),
        )
        gains = np.linspace(0, 1, 201)
        enough = [np.sqrt(np.mean((own + gain * added) ** 2)) >= wanted for gain in gains]
        depth = np.exp(log_depth + gains[np.argmax([*enough[:-1], True])] * noise).astype("f4")
        arrays |= {"depth": depth, "error": wanted, "instruments_placed": 0}
    np.savez(path, **arrays)
    return path


def covers(ranges: list[list[int]], timestep: int) -> bool:
    return any(first <= timestep <= last for first, last in ranges)


def count(lap4d: str, scene: Path, tips: dict[str, Any]) -> Counter[str]:
    """Counts the timesteps at which a tip is in the picture. Touching the wrong tissue is wrong."""
    counts: Counter[str] = Counter()
    for name, truth in tips.items():
        if not any(tip["pixel"] for tip in truth):
            continue
        pairs = {tissue: json.dumps({"a": name, "b": tissue}) for tissue in TISSUES}
        results = {
            it: json.loads(run(lap4d, "tool", scene, "contacts", pair))
            for it, pair in pairs.items()
        }
        for timestep, tip in enumerate(truth[::STRIDE]):
            if tip["pixel"]:
                said = {it for it in TISSUES if covers(results[it]["ranges"], timestep)}
                true = {tip["touches"]} - {None}
                unsure = any(covers(it.get("unsure", []), timestep) for it in results.values())
                counts.update(
                    timesteps=1, both=len(said & true), either=len(said | true), true=len(true)
                )
                counts.update(unsure=int(unsure), wrong=int(said != true and not unsure))
    return counts


def scores(counts: Counter[str]) -> dict[str, float]:
    total = max(counts["timesteps"], 1)
    return {
        "timesteps": counts["timesteps"],
        "iou": round(counts["both"] / max(counts["either"], 1), 3),
        "unsure": round(counts["unsure"] / total, 3),
        "wrong_and_not_unsure": round(counts["wrong"] / total, 3),
        "iou_of_always_touching": round(counts["true"] / total, 3),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--seeds", type=int, nargs=2, required=True, metavar=("FIRST", "END"))
    parser.add_argument("--gap-error", type=float, default=0.15)
    parser.add_argument("--lap4d", default="lap4d")
    options = parser.parse_args()
    lap4d, counts = options.lap4d, defaultdict[str, Counter[str]](Counter)
    for seed in range(*options.seeds):
        folder = options.work / str(seed)
        prepare(lap4d, folder, seed)
        truth = json.loads((folder / "truth.json").read_text())
        geometry = worsen(folder, seed, options.gap_error, truth["tips"])
        given = [
            "--masks",
            folder / "masks",
            "--tracks",
            folder / "followed.npz",
            "--geometry",
            geometry,
        ]
        run(lap4d, "reconstruct", folder / "frames", *given, "-o", folder / "scene", "--force")
        found = count(lap4d, folder / "scene", truth["tips"])
        counts["all"] += found
        counts[truth["options"]["story"]] += found
    print(json.dumps({story: scores(it) for story, it in counts.items()}, indent=1))


if __name__ == "__main__":
    main()
