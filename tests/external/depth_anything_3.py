"""Compares `lap4d depth` with Depth Anything 3's own Python pipeline, on random weights.

    python tests/external/depth_anything_3.py LAP4D CLIP WORK
"""

import subprocess
import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from depth_anything_3.utils.io.input_processor import InputProcessor
from depth_anything_3.utils.io.output_processor import OutputProcessor
from export_depth_anything_3 import architecture, export
from scipy.spatial.transform import Rotation

FRAMES, STRIDE, SIDE = 21, 4, 168
# Six timesteps make two batches of four views that share two.
VIEWS, SHARED = 4, 2
# As a share of how much each quantity varies: 8-bit rounding in the resizing is all that differs.
TOLERANCE = 0.02


def random_network() -> Any:
    """Random weights, nudged so that its cameras are cameras and its outputs follow its input."""
    torch.manual_seed(0)
    network = architecture("da3-small")
    with torch.no_grad():
        network.cam_dec.fc_fov[0].bias.fill_(1.1)
        network.cam_dec.fc_qvec.bias.copy_(torch.tensor([0.0, 0.0, 0.0, 1.0]))
        for layer in network.head.modules():
            if isinstance(layer, torch.nn.Conv2d):
                layer.weight.mul_(1.5)
    return network


def predict(network: Any, pictures: list[Any]) -> Any:
    pixels = InputProcessor()(pictures, process_res=SIDE, num_workers=1)[0]
    with torch.no_grad():
        return OutputProcessor()(network(pixels[None], ref_view_strategy="first"))


def poses(extrinsics: Any, scale: float) -> Any:
    whole = np.tile(np.eye(4), (len(extrinsics), 1, 1))
    whole[:, :3] = extrinsics[:, :3] * [1, 1, 1, scale]
    return whole


def expected(network: Any, pictures: list[Any]) -> dict[str, Any]:
    """Both batches in the first frame's world, with that frame's median depth as the unit."""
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
    unit = np.median(depth[0])
    lenses = np.concatenate([first.intrinsics, second.intrinsics[SHARED:]])
    return {
        "depth": depth / unit,
        "rotation": cameras[:, :3, :3],
        "translation": cameras[:, :3, 3] / unit,
        "focal lengths": lenses[:, [0, 1], [0, 1]] * size / small.shape[:0:-1],
    }


def main() -> None:
    lap4d, clip, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    (work / "frames").mkdir(parents=True, exist_ok=True)
    video, pictures = cv2.VideoCapture(clip), []
    for frame in range(FRAMES):
        picture = video.read()[1]
        cv2.imwrite(str(work / f"frames/{frame:02}.png"), picture)
        pictures.append(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
    network = random_network()
    theirs = expected(network, pictures[::STRIDE])
    height, width = predict(network, pictures[:1]).depth.shape[1:]
    export(network, work / "random.onnx", VIEWS, width, height)
    command = [lap4d, "depth", "frames", "--depth", "random.onnx", "--no-cache", "-o", "ours.npz"]
    subprocess.run(command, cwd=work, check=True)
    stored = {name: array[::STRIDE] for name, array in np.load(work / "ours.npz").items() if array.ndim}
    ours = {
        "depth": stored["depth"],
        "rotation": stored["extrinsics"][:, :, :3],
        "translation": stored["extrinsics"][:, :, 3],
        "focal lengths": stored["intrinsics"][:, [0, 1], [0, 1]],
    }
    shares = []
    for name, values in theirs.items():
        difference, variation = np.abs(ours[name] - values).mean(), values.std(0).mean()
        print(f"{name}: differs by {difference:.2g}, and varies over time by {variation:.2g}")
        shares.append(difference / variation)
    if not np.max(shares) < TOLERANCE:
        sys.exit("lap4d and the Python pipeline disagree")


if __name__ == "__main__":
    main()
