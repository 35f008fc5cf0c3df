"""Compares `lap4d depth` with Depth Anything 3's own Python pipeline, on random weights.

    python tests/external/compare_depth_anything.py LAP4D CLIP WORK

The metric variant is built from small branches, since the real one does not fit most machines.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from depth_anything_3.cfg import create_object, load_config
from depth_anything_3.registry import MODEL_REGISTRY
from depth_anything_3.utils.io.input_processor import InputProcessor
from depth_anything_3.utils.io.output_processor import OutputProcessor
from export_depth_anything_3 import architecture, export
from scipy.spatial.transform import Rotation

FRAMES, STRIDE, SIDE = 21, 4, 168
# Six timesteps make two batches of four views that share two.
VIEWS, SHARED = 4, 2
# As a share of how much each quantity varies: 8-bit rounding in the resizing is all that differs.
TOLERANCE = 0.02


def nudged(network: Any) -> Any:
    """So that random weights give cameras that are cameras, and outputs that follow the input."""
    with torch.no_grad():
        network.cam_dec.fc_fov[0].bias.fill_(1.1)
        network.cam_dec.fc_qvec.bias.copy_(torch.tensor([0.0, 0.0, 0.0, 1.0]))
        for layer in network.head.modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.weight.mul_(1.5)
    return network


def small_nested() -> Any:
    config = load_config(MODEL_REGISTRY["da3nested-giant-large"])
    config.anyview = load_config(MODEL_REGISTRY["da3-small"])
    config.metric.net.update(name="vits", out_layers=[2, 5, 8, 11])
    config.metric.head.update(dim_in=384, features=32, out_channels=[32, 32, 64, 64])
    network = create_object(config).eval()
    nudged(network.da3)
    with torch.no_grad():
        network.da3_metric.head.scratch.sky_output_conv2[-1].bias.fill_(-10)
    return network


def predict(network: Any, pictures: list[Any]) -> Any:
    pixels = InputProcessor()(pictures, process_res=SIDE, num_workers=1)[0]
    with torch.no_grad():
        return OutputProcessor()(network(pixels[None], ref_view_strategy="middle"))


def poses(extrinsics: Any, scale: float) -> Any:
    whole = np.tile(np.eye(4), (len(extrinsics), 1, 1))
    whole[:, :3] = extrinsics[:, :3] * [1, 1, 1, scale]
    return whole


def expected(network: Any, pictures: list[Any], metric: bool) -> dict[str, Any]:
    """Both batches in the first frame's world, in millimetres or that frame's median depth."""
    first, second = predict(network, pictures[:VIEWS]), predict(network, pictures[-VIEWS:])
    scale = np.median(first.depth[-SHARED:] / second.depth[:SHARED])
    old, new = poses(first.extrinsics, 1), poses(second.extrinsics, scale)
    links = np.linalg.inv(new[:SHARED]) @ old[-SHARED:]
    link = links.mean(0)
    link[:3, :3] = Rotation.from_matrix(links[:, :3, :3]).mean().as_matrix()
    cameras = np.concatenate([old, new[SHARED:] @ link]) @ np.linalg.inv(old[0])
    size = pictures[0].shape[1::-1]
    small = np.concatenate([first.depth, second.depth[SHARED:] * scale])
    depth = np.stack([cv2.resize(view, size) for view in small])
    unit = scale ** (1 - VIEWS / len(depth)) / 1000 if metric else np.median(depth[0])
    lenses = np.concatenate([first.intrinsics, second.intrinsics[SHARED:]])
    return {
        "depth": depth / unit,
        "rotation": cameras[:, :3, :3],
        "translation": cameras[:, :3, 3] / unit,
        "focal lengths": lenses[:, [0, 1], [0, 1]] * size / small.shape[:0:-1],
    }


def agrees(lap4d: str, work: Path, pictures: list[Any], name: str, network: Any) -> bool:
    theirs = expected(network, pictures, metric=name == "metric")
    export(network, work / f"{name}.onnx", VIEWS, SIDE)
    # With no memory, each view stays as the model gave it.
    manifest = json.loads((work / f"{name}.json").read_text())
    manifest["settings"]["memory_s"] = 0.001
    (work / f"{name}.json").write_text(json.dumps(manifest))
    command = [lap4d, "depth", "frames", "--depth", f"{name}.onnx", "--no-cache", "-o", "ours.npz"]
    subprocess.run(command, cwd=work, check=True)
    stored = np.load(work / "ours.npz")
    ours = {
        "depth": stored["depth"],
        "rotation": stored["extrinsics"][:, :, :3],
        "translation": stored["extrinsics"][:, :, 3],
        "focal lengths": stored["intrinsics"][:, [0, 1], [0, 1]],
    }
    ours = {key: values[::STRIDE] for key, values in ours.items()}
    # lap4d steadies the scale from view to view, so only its mean is the model's.
    ratio = np.exp(np.log(ours["depth"] / theirs["depth"]).mean())
    print(f"{name} scale: {ratio:.4f} of theirs")
    shares = [abs(ratio - 1)] if name == "metric" else []
    for side in (ours, theirs):
        levels = np.median(side["depth"], (1, 2), keepdims=True)
        side["depth"], side["translation"] = side["depth"] / levels, side["translation"] / levels[0]
    for key, values in theirs.items():
        difference, variation = np.abs(ours[key] - values).mean(), values.std(0).mean()
        print(f"{name} {key}: differs by {difference:.2g}, varies over time by {variation:.2g}")
        shares.append(difference / variation)
    return bool(np.max(shares) < TOLERANCE)


def main() -> None:
    lap4d, clip, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    (work / "frames").mkdir(parents=True, exist_ok=True)
    video, pictures = cv2.VideoCapture(clip), []
    for frame in range(FRAMES):
        picture = video.read()[1]
        cv2.imwrite(str(work / f"frames/{frame:02}.png"), picture)
        pictures.append(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
    torch.manual_seed(0)
    networks = {"relative": nudged(architecture("da3-small")), "metric": small_nested()}
    verdicts = [agrees(lap4d, work, pictures[::STRIDE], *named) for named in networks.items()]
    if not all(verdicts):
        sys.exit("lap4d and the Python pipeline disagree")


if __name__ == "__main__":
    main()
