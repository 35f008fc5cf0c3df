#!/usr/bin/env python3
"""Exports CoTracker3's offline model to ONNX, for `lap4d --tracker cotracker3`.

    pip install -r models/requirements.txt git+https://github.com/facebookresearch/co-tracker
    hf download facebook/cotracker3 scaled_offline.pth --local-dir .
    python models/export_cotracker3.py scaled_offline.pth

The code and the weights are licensed CC BY-NC 4.0: for non-commercial use only.
"""

import argparse
import os
import sys
import warnings
from pathlib import Path

import torch
from cotracker.models.build_cotracker import build_cotracker

ITERATIONS = 6
SUPPORT_POINTS = 36  # the 6x6 grid that lap4d adds to every run, as CoTracker's predictor does


class Graph(torch.nn.Module):
    """The network with only its three results."""

    def __init__(self, network: torch.nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, video: torch.Tensor, queries: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.network(video=video, queries=queries, iters=ITERATIONS)[:3]


def export(network: torch.nn.Module, path: Path, frames: int, points: int) -> None:
    """The network's code fixes both counts in the graph; lap4d pads and chunks to fit them."""
    video = torch.zeros(1, frames, 3, *network.model_resolution)
    queries = torch.zeros(1, points + SUPPORT_POINTS, 3)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial")
    with torch.no_grad(), warnings.catch_warnings():
        # The tracer warns of every size that it fixes, which is what we ask of it.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            Graph(network).eval(),
            (video, queries),
            str(draft),
            input_names=["video", "queries"],
            output_names=["tracks", "visibility", "confidence"],
            opset_version=20,  # the first that samples a grid in three dimensions
            dynamo=False,
        )
    draft.replace(path)


def cache_folder() -> Path:
    """Where lap4d looks for exported models."""
    if folder := os.environ.get("LAP4D_CACHE"):
        return Path(folder).expanduser()
    if sys.platform == "darwin":
        return Path.home() / "Library/Caches/lap4d"
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    return Path(os.environ.get(variable) or Path.home() / ".cache") / "lap4d"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkpoint", type=Path, help="scaled_offline.pth")
    parser.add_argument("-o", "--output", type=Path, help="default: where lap4d looks for it")
    parser.add_argument("--frames", type=int, default=48, help="per run; memory grows with it")
    parser.add_argument("--points", type=int, default=512, help="per run; memory grows with it")
    args = parser.parse_args()
    if not args.checkpoint.is_file():
        parser.error(f"{args.checkpoint}: no such file")
    if args.frames < 2 or args.points < 1:
        parser.error("a run needs at least 2 frames and 1 point")
    path = args.output or cache_folder() / "models/cotracker3.onnx"
    network = build_cotracker(str(args.checkpoint), offline=True, window_len=60)
    export(network, path, args.frames, args.points)
    print(f"Wrote {path}. Check it with: lap4d models check {args.output or 'cotracker3'}")


if __name__ == "__main__":
    main()
