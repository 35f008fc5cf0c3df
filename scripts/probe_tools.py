"""Runs each probe's tool calls on its reconstructed clip and scores them against the labels.

    probe_tools.py LAP4D DATA SCENES

DATA holds `probes.jsonl` and `annotations/`; SCENES holds one scene per clip name.
"""

import argparse
import json
import math
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path
from typing import Any

LABEL_SIZE = (854, 480)  # the clips are taken to be centred crops of this frame

Json = dict[str, Any]


def lap4d(binary: Path, *arguments: str | Path) -> Json:
    finished = subprocess.run([binary, *arguments], stdout=subprocess.PIPE, check=True)
    return dict(json.loads(finished.stdout))


def timesteps(ranges: list[list[int]]) -> set[int]:
    return {timestep for first, last in ranges for timestep in range(first, last + 1)}


def score(read: str, results: list[Json], label: Json, info: Json) -> tuple[str, list[float], str]:
    """The metric's name, its values, and what was found beside what was expected."""
    first = results[0]
    if read == "pixel":
        margins = [(LABEL_SIZE[0] - info["width"]) / 2, (LABEL_SIZE[1] - info["height"]) / 2]
        spot = [at - margin for at, margin in zip(label["pil_coords"], margins, strict=True)]
        error = math.dist(first["pixel"], spot) if first["pixel"] else 500
        return "spatial_px", [error], f"{first['pixel']} for {spot}"
    if read == "after_longest_range":
        longest = max(first["ranges"], key=lambda span: span[1] - span[0], default=None)
        error = abs(longest[1] + 1 - label["timestep"]) if longest else info["timesteps"]
        return "pit", [error], f"after {first['ranges']} for {label['timestep']}"
    if read == "ranges":
        found = set.intersection(*(timesteps(result["ranges"]) for result in results))
        truth = timesteps(label["ranges"])
        shown = f"{[result['ranges'] for result in results]} for {label['ranges']}"
        return "interval_iou", [len(found & truth) / len(found | truth)], shown
    signs, way = [label["direction"][axis] for axis in "xyz"], first["direction"]
    errors = [abs(way[axis] - sign) if way else 2 for axis, sign in enumerate(signs) if sign]
    return "direction", errors, f"{way} from {first['vector']} for {signs}"


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores the probes' tool calls.")
    for name in ("lap4d", "data", "scenes"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    binary = args.lap4d.resolve()
    labels = {
        query["id"]: query
        for path in args.data.glob("annotations/*/*.json")
        for query in json.loads(path.read_text())["annotations"]
    }
    scores: dict[str, list[float]] = defaultdict(list)
    for probe in map(json.loads, (args.data / "probes.jsonl").read_text().splitlines()):
        scene = args.scenes / probe["clip"]
        calls = map(json.dumps, probe["calls"])
        results = [lap4d(binary, "tool", scene, probe["tool"], call) for call in calls]
        info = lap4d(binary, "info", scene, "--json")
        metric, values, shown = score(probe["read"], results, labels[probe["id"]], info)
        scores[metric] += values
        print(f"{probe['id']:32} {statistics.fmean(values):6.2f}  {shown}")
    for metric, values in scores.items():
        print(f"{metric:32} {statistics.fmean(values):6.2f}  n = {len(values)}")


if __name__ == "__main__":
    main()
