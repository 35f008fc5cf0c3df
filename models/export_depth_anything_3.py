"""Exports a Depth Anything 3 checkpoint to ONNX, with a manifest for `lap4d --depth`.

    python models/export_depth_anything_3.py da3-base model.safetensors out/da3-base.onnx

It needs the `depth-anything-3` package. `da3nested-giant-large` is the metric model of several
views, and `da3metric-large` that of one. The graph takes a fixed number of views, of any shape.
"""

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from depth_anything_3.cfg import create_object, load_config
from depth_anything_3.model.da3 import NestedDepthAnything3Net
from depth_anything_3.registry import MODEL_REGISTRY
from depth_anything_3.utils.alignment import (
    apply_metric_scaling,
    compute_alignment_mask,
    compute_sky_mask,
)
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

RELATIVE = ["da3-small", "da3-base", "da3-large", "da3-giant"]
ARCHITECTURES = [*RELATIVE, "da3nested-giant-large", "da3metric-large"]
# The model of one view gives metres for a lens of this focal length, in pixels.
CANONICAL_FOCAL = 300
OUTPUTS = ["predicted_depth", "confidence", "extrinsics", "intrinsics"]


def architecture(name: str) -> Any:
    """The network with random weights."""
    return create_object(load_config(MODEL_REGISTRY[name])).eval()


class Exported(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixel_values: Tensor) -> tuple[Tensor, ...]:
        # lap4d puts the middle view first.
        found = self.network(pixel_values, ref_view_strategy="first")
        return found["depth"], found["depth_conf"], found["extrinsics"], found["intrinsics"]


class ExportedSingle(Exported):
    def forward(self, pixel_values: Tensor) -> tuple[Tensor, ...]:
        return (self.network(pixel_values[:, None])["depth"][:, 0],)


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


def evenly(first: Any, last: Any, steps: Any, **_: Any) -> Tensor:
    """torch.linspace, for a number of steps that is traced."""
    return torch.as_tensor(first + (last - first) * torch.arange(steps) / (steps - 1)).float()


def whole(number: Any) -> Any:
    """`int`, which would fix a traced size."""
    return number.long() if isinstance(number, Tensor) else int(number)


def position_code(backbone: Any, tokens: Tensor, height: Tensor, width: Tensor) -> Tensor:
    """The package's interpolate_pos_encoding, for a size that is traced."""
    first, codes = backbone.pos_embed[:, :1], backbone.pos_embed[:, 1:]
    side = round(int(codes.shape[1]) ** 0.5)
    rows, columns = (
        (2 * torch.arange(count) + 1) / (count + backbone.interpolate_offset) - 1
        for count in (height // backbone.patch_size, width // backbone.patch_size)
    )
    places = pairs(rows, columns).flip(-1)[None, None]
    grid = codes.transpose(1, 2).reshape(1, -1, side, side)
    found = functional.grid_sample(grid, places, "bicubic", "border", align_corners=False)
    return torch.cat([first, found[:, :, 0].transpose(1, 2)], 1)


def export(network: Any, path: Path, views: int, side: int) -> None:
    """Writes the graph for pictures of up to `side` pixels, and its manifest beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    settings: dict[str, Any] = {"output": "depth", "longest_side": side}
    shape, outputs = [1, views, 3, side, side], OUTPUTS
    exported: nn.Module
    if isinstance(network, NestedDepthAnything3Net):
        exported = ExportedMetric(network)
        settings |= {"reference": "middle", "mm_per_unit": 1000}
    elif network.cam_dec is None:
        exported, shape, outputs = ExportedSingle(network), [1, *shape[2:]], OUTPUTS[:1]
        settings |= {"mm_per_unit": 1000, "canonical_focal": CANONICAL_FOCAL}
    else:
        exported = Exported(network)
        settings |= {"reference": "middle"}
    model = "depth_anything_3.model"
    traceable = {
        "torch.cartesian_prod": pairs,
        "torch.linspace": evenly,
        f"{model}.da3.affine_inverse": inverse,
        f"{model}.da3.DepthAnything3Net._process_mono_sky_estimation": lambda _, found: found,
        f"{model}.dinov2.vision_transformer.DinoVisionTransformer.interpolate_pos_encoding": (
            position_code
        ),
    } | {f"{model}.{module}.int": whole for module in ("dpt", "dualdpt", "utils.head_utils")}
    with torch.no_grad(), ExitStack() as patches:
        for name, replacement in traceable.items():
            patches.enter_context(patch(name, replacement))
        torch.onnx.export(
            exported.eval(),
            (torch.zeros(shape),),
            str(path),
            input_names=["pixel_values"],
            output_names=outputs,
            dynamic_axes={"pixel_values": {len(shape) - 2: "height", len(shape) - 1: "width"}},
            opset_version=17,
            dynamo=False,
        )
    manifest = {
        "format": 1,
        "name": path.stem,
        "task": "depth",
        "graphs": {"main": {"file": path.name, "inputs": ["pixel_values"], "outputs": outputs}},
        "settings": settings,
    }
    path.with_suffix(".json").write_text(json.dumps(manifest, indent=2) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architecture", choices=ARCHITECTURES)
    parser.add_argument("checkpoint", type=Path, help="the publisher's model.safetensors")
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    parser.add_argument("--views", type=int, default=8)
    parser.add_argument("--width", type=int, default=504, help="the most, a multiple of 14")
    parser.add_argument("--height", type=int, default=280, help="the same; the larger counts")
    args = parser.parse_args()
    network = architecture(args.architecture)
    stored = {name.removeprefix("model."): w for name, w in load_file(args.checkpoint).items()}
    missing = network.load_state_dict(stored, strict=False).missing_keys
    # The auxiliary head predicts rays, which the graph does not use.
    if needed := [name for name in missing if "_aux" not in name]:
        parser.error(f"{args.checkpoint} is not a {args.architecture}: it lacks {needed[0]}")
    export(network, args.output, args.views, max(args.width, args.height))


if __name__ == "__main__":
    main()
