"""Scores the objects that lap4d finds with no prompts against named clicks that it never sees.

    python scripts/score_discovery.py LAP4D CLIPS CLICKS WORK

CLICKS holds one prompts file per video in CLIPS, under the same name.
"""

import argparse
import json
import re
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

import cv2

ASSETS = Path(__file__).resolve().parent.parent / "assets"
INSTRUMENT_WORDS = {
    line.split()[0] for line in (ASSETS / "instruments.txt").read_text().splitlines()
}


def kind_of(entry: dict[str, Any]) -> str:
    words = re.findall("[a-z]+", entry.get("class", entry["name"]).lower())
    return entry.get("kind", "instrument" if INSTRUMENT_WORDS.intersection(words) else "tissue")


def found_under(entry: dict[str, Any], masks: Path) -> list[str]:
    """The name of the object under each of the entry's clicks."""
    objects = json.loads((masks / "objects.json").read_text())["objects"]
    names = {found["value"]: found["name"] for found in objects}
    under = []
    for prompt in entry["prompts"]:
        labels = cv2.imread(str(masks / f"{prompt['frame']:06}.png"), cv2.IMREAD_UNCHANGED)
        assert labels is not None, f"{masks} has no frame {prompt['frame']}"
        for x, y in prompt.get("points", []):
            under.append(names.get(int(labels[round(y), round(x)]), "nothing"))
    return under


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("lap4d", "clips", "clicks", "work"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    right: Counter[str] = Counter()
    total: Counter[str] = Counter()
    for clicks in sorted(args.clicks.glob("*.json")):
        masks, clip = args.work / clicks.stem, args.clips / f"{clicks.stem}.mp4"
        job = [args.lap4d, "segment", clip, "-o", masks]
        subprocess.run(job, check=True, stdout=subprocess.DEVNULL)
        for entry in json.loads(clicks.read_text())["objects"]:
            kind, under = kind_of(entry), found_under(entry, masks)
            right[kind] += sum(name.startswith(kind) for name in under)
            total[kind] += len(under)
            print(f"{clicks.stem}  {entry['name']:16} {', '.join(under)}", flush=True)
    for kind, count in total.items():
        print(f"{right[kind]} of {count} {kind} clicks ({right[kind] / count:.0%}) land on {kind}")


if __name__ == "__main__":
    main()
