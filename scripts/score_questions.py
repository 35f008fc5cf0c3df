"""Score `lap4d ask` on model-labelled questions whose answers come from the phantom's truth.

Usage: python score_questions.py LAP4D QUESTIONS.jsonl WORK [--show]
An answer is right if it meets any one entry of its question's `expected`.
"""

import argparse
import json
import math
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def run(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def make_scene(lap4d: str, work: Path, phantom: Json) -> Path:
    folder = work / "{story}-{variant}-{seed}".format(**phantom)
    source, scene = folder / "phantom", folder / "scene"
    if not scene.exists():
        shutil.rmtree(source, ignore_errors=True)
        run(lap4d, "phantom", "-o", source, "--noise", *(f"--{k}={v}" for k, v in phantom.items()))
        inputs = [f"--{name}={source / name}.npz" for name in ("geometry", "tracks")]
        run(
            lap4d, "reconstruct", source / "frames", f"--masks={source}/masks", *inputs, "-o", scene
        )
    return scene


def timesteps(ranges: list[list[int]]) -> set[int]:
    return {k for first, last in ranges for k in range(first, last + 1)}


def meets(kind: str, got: Any, want: Json) -> bool:
    value: Any = want.get("value")
    match want["kind"], kind:
        case "point", "point":
            return bool(math.dist(got, value) <= want["tolerance"])
        case ("timestep", "timestep") | ("number", "number"):
            return bool(abs(got - value) <= want["tolerance"])
        case "range_start", "ranges":
            return bool(got and abs(got[0][0] - value) <= want["tolerance"])
        case "range_end", "ranges":
            return bool(got and abs(got[-1][1] - value) <= want["tolerance"])
        case "ranges", "ranges":
            a, b = timesteps(got), timesteps(value)
            return bool(len(a & b) >= want["iou"] * len(a | b))
        case "direction", "direction":  # A 0 in `value` leaves that axis free.
            opposed = any(g * v < 0 for g, v in zip(got, value, strict=True))
            return not opposed and any(got[axis] == value[axis] for axis in want["main"])
        case "first_word", "text":
            return any(word in value for word in re.findall(r"\w+", got.lower())[:1])
        case "words", "text":  # Each entry is a regular expression for whole words.
            patterns = want["must"] + want["must_not"]
            found = [p for p in patterns if re.search(rf"\b(?:{p})\b", got, re.IGNORECASE)]
            return bool(found == want["must"])
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lap4d")
    parser.add_argument("questions", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--show", action="store_true", help="list each question that is not right")
    args = parser.parse_args()
    rows = [json.loads(line) for line in args.questions.read_text().splitlines() if line.strip()]
    names = ["right", "declined", "carrying a doubt", "wrong with a doubt", "wrong without one"]
    counts = dict.fromkeys(names, 0)
    for row in rows:
        scene = make_scene(args.lap4d, args.work, row["phantom"])
        reply = json.loads(run(args.lap4d, "ask", scene, row["question"], "--json", "--rules"))
        doubtful = bool(reply.get("doubtful"))
        if reply.get("declined"):
            verdict = "declined"
        elif any(meets(reply["kind"], reply["answer"], want) for want in row["expected"]):
            verdict = "right"
        else:
            verdict = "wrong with a doubt" if doubtful else "wrong without one"
        counts[verdict] += 1
        counts["carrying a doubt"] += doubtful  # Overlaps the other four counts.
        if args.show and verdict != "right":
            print(f"{verdict}: {row['question']} ({scene.parent.name})")
            for key in ("answer", "reading", "note"):
                print(f"  {key}: {json.dumps(reply.get(key))}")
            print(f"  expected: {json.dumps(row['expected'])}")
    print(f"questions: {len(rows)}")
    for name, count in counts.items():
        print(f"{name}: {count}")


if __name__ == "__main__":
    main()
