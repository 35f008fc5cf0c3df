"""Trains the built-in instrument finder on procedural renders.

    python models/train_finder.py WORK

WORK keeps the renders. `lap4d learn` fits the head, and lap4d's own code for the cues then fits
their weights on other renders, so this builds lap4d with Cargo. Build it again afterwards.
"""

import argparse
import os
import shutil
import subprocess
from pathlib import Path

from renders.store import FOR_CUES, FOR_HEAD, stock

FOLDER = Path(__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for the renders")
    work = parser.parse_args().work.resolve()
    first = stock(work / "first", FOR_HEAD)
    stock(work / "moving", FOR_CUES, moving=True)
    learn = ["learn", f"{first}/images", "--masks", f"{first}/masks", "-o", f"{work}/finder"]
    for command in (
        ["run", "--release", "--", *learn, "--no-cache"],
        ["test", "--release", "--lib", "--", "--ignored", "fit_the_cues"],
    ):
        environment = os.environ | {"LAP4D_FINDER_WORK": str(work)}
        subprocess.run(["cargo", *command], cwd=FOLDER, env=environment, check=True)
    for made in ("finder/head.bin", "cues.json"):
        shutil.copy(work / made, FOLDER / "instrument-finder")


if __name__ == "__main__":
    main()
