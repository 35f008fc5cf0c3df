"""Compares `lap4d track --tracker cotracker3` with CoTracker's own predictor on a real clip.

Both run the real architecture with the same random weights, so this shows that resizing, the
support grid, both directions in time and the visibility threshold agree, and nothing of accuracy.

    cotracker3.py LAP4D CLIP WORK_FOLDER
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import cv2
import export_cotracker3
import numpy as np
import torch
from cotracker.predictor import CoTrackerPredictor

FRAMES = 6
POINTS = 24
TOLERANCE_PX = 0.05


def write_frames(clip: str, folder: Path) -> np.ndarray:
    """The middle of the clip's frames, so that lap4d finds no border to crop."""
    folder.mkdir(parents=True, exist_ok=True)
    video, frames = cv2.VideoCapture(clip), []
    for index in range(FRAMES):
        read, frame = video.read()
        assert read, f"{clip} has fewer than {FRAMES} frames"
        height, width = frame.shape[:2]
        frames.append(frame[height // 8 : -height // 8, width // 8 : -width // 8])
        cv2.imwrite(str(folder / f"{index}.png"), frames[-1])
    return np.stack(frames)[..., ::-1].copy()


def main() -> None:
    lap4d, clip, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    frames = write_frames(clip, work / "frames")
    random = np.random.default_rng(0)
    queries = random.integers([FRAMES, frames.shape[2], frames.shape[1]], size=(POINTS, 3))
    (work / "queries.json").write_text(json.dumps({"queries": queries.tolist()}))

    torch.manual_seed(0)
    predictor = CoTrackerPredictor(checkpoint=None)
    heads = predictor.model.updateformer
    video = torch.from_numpy(frames).permute(0, 3, 1, 2)[None].float()
    with torch.no_grad():
        # Untrained heads hardly move a point and call all hidden, which would prove little.
        heads.flow_head.weight *= 10
        heads.vis_conf_head.weight *= 10
        heads.vis_conf_head.bias += np.log(0.9 / 0.1) / export_cotracker3.ITERATIONS
        small = torch.nn.functional.interpolate(video[0], predictor.interp_shape)[None]
        shares = predictor.model(
            small, torch.tensor(queries)[None].float(), iters=export_cotracker3.ITERATIONS
        )[1]
        excess = torch.logit(shares.median()) - np.log(0.9 / 0.1)
        heads.vis_conf_head.bias[0] -= excess / export_cotracker3.ITERATIONS
    torch.save(predictor.model.state_dict(), work / "random.pth")
    tracks, visible = predictor(video, torch.tensor(queries)[None].float(), backward_tracking=True)
    tracks, visible = tracks[0].numpy(), visible[0].numpy()

    environment = {**os.environ, "LAP4D_CACHE": str(work / "cache")}
    sizes = ["--frames", str(FRAMES), "--points", str(POINTS)]
    export = [sys.executable, export_cotracker3.__file__, str(work / "random.pth"), *sizes]
    subprocess.run(export, env=environment, check=True)
    track = [lap4d, "track", "frames", "--queries", "queries.json", "-o", "tracks.npz"]
    flags = ["--tracker", "cotracker3", "--no-cache"]
    subprocess.run(track + flags, env=environment, cwd=work, check=True)
    ours = np.load(work / "tracks.npz")

    moved = np.linalg.norm(tracks - queries[:, 1:], axis=-1).mean()
    difference = np.linalg.norm(ours["tracks"] - tracks, axis=-1).max()
    # lap4d also calls a point hidden once it has left the picture.
    inside = ((tracks >= -0.5) & (tracks < np.array(frames.shape[2:0:-1]) - 0.5)).all(-1)
    agreement = (ours["visibility"] == (visible & inside)).mean()
    print(f"points move {moved:.2f} px on average; lap4d differs by at most {difference:.5f} px")
    print(f"{visible.mean():.0%} are visible; lap4d agrees on {agreement:.1%}")
    assert moved > 10 * TOLERANCE_PX, "the points move too little to tell"
    assert 0.1 < visible.mean() < 0.9, "too few are on one side of the threshold to tell"
    assert difference < TOLERANCE_PX and agreement > 0.99


if __name__ == "__main__":
    main()
