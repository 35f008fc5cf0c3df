"""Exports a Depth Anything 3 checkpoint to ONNX, with a manifest for `lap4d --depth`.

    python models/export_depth_anything_3.py da3-base model.safetensors out/da3-base.onnx

It needs the `depth-anything-3` package. `da3nested-giant-large` is the metric variant.
The graph takes a fixed number of views of a fixed size, so choose the shape of your videos.
"""

import argparse
import json
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from depth_anything_3.cfg import create_object, load_config
from depth_anything_3.model.da3 import DepthAnything3Net, NestedDepthAnything3Net
from depth_anything_3.registry import MODEL_REGISTRY
from depth_anything_3.utils.alignment import (
    apply_metric_scaling,
    compute_alignment_mask,
    compute_sky_mask,
)
from safetensors.torch import load_file
from torch import Tensor, nn

ARCHITECTURES = ["da3-small", "da3-base", "da3-large", "da3-giant", "da3nested-giant-large"]
OUTPUTS = ["predicted_depth", "confidence", "extrinsics", "intrinsics"]


def architecture(name: str) -> Any:
    """The network with random weights."""
    return create_object(load_config(MODEL_REGISTRY[name])).eval()


class Exported(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixel_values: Tensor) -> tuple[Tensor, ...]:
        found = self.network(pixel_values, ref_view_strategy="first")
        return found["depth"], found["depth_conf"], found["extrinsics"], found["intrinsics"]


class ExportedMetric(nn.Module):
    """The nested network, whose own alignment branches on its data and so cannot be traced.

    What it takes for sky keeps its depth here, since an abdomen has none.
    """

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.relative, self.metric = Exported(network.da3), network.da3_metric

    def forward(self, pixel_values: Tensor) -> tuple[Tensor, ...]:
        depth, confidence, extrinsics, intrinsics = self.relative(pixel_values)
        found = self.metric(pixel_values)
        metres = apply_metric_scaling(found["depth"], intrinsics)
        ground = compute_sky_mask(found["sky"])
        ordered = confidence.masked_fill(~ground, torch.inf).flatten().sort().values
        median = ordered.index_select(0, ground.sum().reshape(1) // 2)
        trusted = depth * compute_alignment_mask(confidence, ground, depth, metres, median)
        scale = (trusted * metres).sum() / (trusted * depth).sum()
        extrinsics = torch.cat([extrinsics[..., :3], extrinsics[..., 3:] * scale], -1)
        return depth * scale, confidence, extrinsics, intrinsics


def pairs(rows: Tensor, columns: Tensor) -> Tensor:
    """torch.cartesian_prod, which ONNX lacks."""
    return torch.stack(torch.meshgrid(rows, columns, indexing="ij"), -1).reshape(-1, 2)


def inverse(poses: Tensor) -> Tensor:
    """The package's affine_inverse for 3x4 poses, without the operator that ONNX lacks."""
    back = poses[..., :3].transpose(-1, -2)
    return torch.cat([back, -back @ poses[..., 3:]], -1)


def export(network: nn.Module, path: Path, views: int, width: int, height: int) -> None:
    """Writes the graph, and its manifest beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    metric = isinstance(network, NestedDepthAnything3Net)
    no_sky = patch.object(DepthAnything3Net, "_process_mono_sky_estimation", lambda _, found: found)
    with (
        torch.no_grad(),
        patch("torch.cartesian_prod", pairs),
        patch("depth_anything_3.model.da3.affine_inverse", inverse),
        no_sky,
    ):
        torch.onnx.export(
            (ExportedMetric if metric else Exported)(network).eval(),
            (torch.zeros(1, views, 3, height, width),),
            str(path),
            input_names=["pixel_values"],
            output_names=OUTPUTS,
            opset_version=17,
            dynamo=False,
        )
    settings = {"output": "depth", "longest_side": max(width, height)}
    manifest = {
        "format": 1,
        "name": path.stem,
        "task": "depth",
        "graphs": {"main": {"file": path.name, "inputs": ["pixel_values"], "outputs": OUTPUTS}},
        "settings": settings | {"mm_per_unit": 1000} if metric else settings,
    }
    path.with_suffix(".json").write_text(json.dumps(manifest, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=ARCHITECTURES)
    parser.add_argument("checkpoint", type=Path, help="the publisher's model.safetensors")
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    parser.add_argument("--views", type=int, default=8)
    parser.add_argument("--width", type=int, default=504, help="a multiple of 14")
    parser.add_argument("--height", type=int, default=280, help="a multiple of 14")
    args = parser.parse_args()
    network = architecture(args.architecture)
    stored = {name.removeprefix("model."): w for name, w in load_file(args.checkpoint).items()}
    missing = network.load_state_dict(stored, strict=False).missing_keys
    # The auxiliary head predicts rays, which the graph does not use.
    if needed := [name for name in missing if "_aux" not in name]:
        parser.error(f"{args.checkpoint} is not a {args.architecture}: it lacks {needed[0]}")
    export(network, args.output, args.views, args.width, args.height)


if __name__ == "__main__":
    main()
