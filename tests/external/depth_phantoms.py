"""Scores `lap4d depth --depth builtin` on phantoms, from their frames and masks alone.

    python tests/external/depth_phantoms.py LAP4D WORK SEED..

Odd seeds take the dragged variant. Phantoms that are in WORK already are kept.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

GRASPER, HOOK = 31, 32


def project(points, lens, pose):
    seen = (points @ pose[:, :3].T + pose[:, 3]) @ lens.T
    return seen[..., :2] / seen[..., 2:]


def lift(pixels, depth, lens, pose):
    rays = np.c_[pixels, np.ones(len(pixels))] @ np.linalg.inv(lens).T
    return (rays * depth[pixels[:, 1], pixels[:, 0], None] - pose[:, 3]) @ pose[:, :3]


def nearest(where, pixel, count):
    pixels = np.argwhere(where)[:, ::-1]
    return pixels[np.argsort(np.hypot(*(pixels - pixel).T))[:count]]


def score(folder, result):
    story = json.loads((folder / "truth.json").read_text())["truth"]
    masks = np.stack([Image.open(path) for path in sorted(folder.glob("masks/*.png"))])
    truth, ours = dict(np.load(folder / "geometry.npz")), dict(np.load(result))
    tissue = ~np.isin(masks, [GRASPER, HOOK])

    def camera(source, frame):
        return source["intrinsics"][frame], source["extrinsics"][frame]

    def near_tip(frame, label, where, count):
        tip = story["grasper_tips" if label == GRASPER else "hook_tips"][frame]
        pixels = nearest(where[frame], project(np.array(tip), *camera(truth, frame)), count)
        return np.median(lift(pixels, ours["depth"][frame], *camera(ours, frame)), 0)

    def tip(frame, label):
        return near_tip(frame, label, masks == label, 10)

    def gap(frames, label):
        ratios = [near_tip(n, label, tissue, 100)[2] / tip(n, label)[2] for n in frames]
        return 100 * (np.median(ratios) - 1)

    def abs_rel(depth, where):
        frames = zip(depth[::8], truth["depth"][::8], where[::8], strict=True)
        pairs = [(found[at], true[at]) for found, true, at in frames]
        return np.mean([np.abs(a * np.median(b) / np.median(a) / b - 1).mean() for a, b in pairs])

    def camera_error(cameras):
        pixels = np.argwhere(tissue[0])[::997, ::-1]
        ends = [
            [
                project(lift(pixels, s["depth"][0], *camera(s, 0)), *camera(s, n))
                for s in (truth, cameras)
            ]
            for n in range(len(masks))
        ]
        return max(np.median(np.hypot(*(a - b).T)) for a, b in ends)

    first, last = story["pull"]
    travel = np.subtract(story["grasper_tips"][last], story["grasper_tips"][first])
    sparse, flat = ours["depth"][:, ::7, ::7], np.ones_like(ours["depth"])
    still = ours | {"extrinsics": np.tile(np.eye(3, 4), (len(masks), 1, 1))}
    return {
        "AbsRel": abs_rel(ours["depth"], masks > 0),
        "plane": abs_rel(flat, masks > 0),
        "tissue": abs_rel(ours["depth"], tissue),
        "its plane": abs_rel(flat, tissue),
        "flicker %": 100 * np.median(np.abs((sparse[2:] + sparse[:-2]) / 2 / sparse[1:-1] - 1)),
        "camera px": camera_error(ours),
        "if still": camera_error(still),
        "z share": (tip(last, GRASPER) - tip(first, GRASPER))[2] * story["scene_depth"] / travel[2],
        "grip gap %": gap(range(first, last, 4), GRASPER),
        "hook gap %": gap(range(*story["hover"], 4), HOOK),
    }


def main():
    lap4d, work, rows = sys.argv[1], Path(sys.argv[2]), {}
    for seed in sys.argv[3:]:
        folder, result = work / seed, work / "depth.npz"
        if not folder.exists():
            variant = "dragged" if int(seed) % 2 else "drift"
            making = ["phantom", "--seed", seed, "--variant", variant, "-o", folder]
            subprocess.run([lap4d, *making], check=True, stdout=subprocess.DEVNULL)
        job = ["depth", folder / "frames", "--masks", folder / "masks", "--depth", "builtin"]
        subprocess.run([lap4d, *job, "-o", result], check=True, stdout=subprocess.DEVNULL)
        rows[seed] = score(folder, result)
    names = list(rows[seed])
    rows["mean"] = {name: np.mean([row[name] for row in rows.values()]) for name in names}
    print("seed", *(f"{name:>10}" for name in names))
    for seed, row in rows.items():
        print(f"{seed:>4}", *(f"{value:10.3f}" for value in row.values()))


if __name__ == "__main__":
    main()
