"""Times transformers' SAM 2.1 video model, at 512 px on every frame, as the peer of a whole job.

    python scripts/sam2_peer.py CLIP PROMPTS.json [-o DIR] [--ours DIR]

Prints one JSON object. `seconds` is the model alone, without loading, decoding or resizing. With
--ours, `mean_iou` is the mean over every object and frame where either mask is not empty; where
the peer's masks overlap, the surest has the pixel. It needs models/requirements.txt.
"""

import argparse
import json
import resource
import sys
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import Sam2VideoInferenceSession

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "models"))
from sam2_parts import MANIFEST, SIDE, load_model

OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = range(4)


def open_session(clip: Path) -> tuple[Any, float]:
    """The clip as the model takes it, and its frame rate."""
    scale = MANIFEST["settings"]["normalisation"]
    mean, std = (torch.tensor(scale[key])[:, None, None] for key in ("mean", "std"))
    video, frames = cv2.VideoCapture(str(clip)), []
    while (picture := video.read()[1]) is not None:
        height, width = picture.shape[:2]
        pixels = torch.from_numpy(picture).flip(2).permute(2, 0, 1)[None] / 255
        pixels = functional.interpolate(pixels, (SIDE, SIDE), mode="bilinear", antialias=True)
        frames.append((pixels[0] - mean) / std)
    if not frames:
        sys.exit(f"{clip}: no frames can be read")
    session = Sam2VideoInferenceSession(torch.stack(frames), height, width, dtype=torch.float32)
    return session, video.get(cv2.CAP_PROP_FPS)


def add_prompts(session: Any, objects: list[Any], fps: float) -> list[tuple[int, int]]:
    """Returns each prompt's frame and object."""
    stretch = SIDE / torch.tensor([session.video_width, session.video_height])
    clicks: dict[tuple[int, int], list[Any]] = {}
    for index, entry in enumerate(objects):
        session.obj_id_to_idx(index)
        for prompt in entry["prompts"]:
            frame = prompt["frame"] if "frame" in prompt else round(prompt["seconds"] * fps)
            points = clicks.setdefault((frame, index), [])
            if box := prompt.get("box"):
                points[:0] = [(box[:2], TOP_LEFT), (box[2:], BOTTOM_RIGHT)]
            points += [(point, INSIDE) for point in prompt.get("points", [])]
            points += [(point, OUTSIDE) for point in prompt.get("exclude", [])]
    for (frame, index), points in clicks.items():
        places, meanings = (torch.tensor(column)[None, None] for column in zip(*points))
        prompt = {"point_coords": places * stretch, "point_labels": meanings.int()}
        session.add_point_inputs(index, frame, prompt)
    return sorted(clicks)


def propagate(model: Any, session: Any, prompted: list[tuple[int, int]]) -> list[Tensor]:
    """Every object's logits in every frame: forward from the first prompt, then backward."""
    for frame, index in prompted:
        # The model's own call would also track the other objects, some not yet prompted.
        found = model._run_single_frame_inference(
            inference_session=session,
            obj_idx=index,
            frame_idx=frame,
            batch_size=1,
            is_init_cond_frame=True,
            point_inputs=session.point_inputs_per_obj[index][frame],
            mask_inputs=None,
            reverse=False,
        )
        session.store_output(index, frame, output_value=found, is_conditioning_frame=True)
        masks, scores = [found["high_res_masks"]], [found["object_score_logits"]]
        model._batch_encode_memories(session, frame, [index], masks, scores, [True])
    logits = {}
    for reverse in (False, True):
        for step in model.propagate_in_video_iterator(session, reverse=reverse):
            logits[step.frame_idx] = step.pred_masks
    return [logits[frame] for frame in range(session.num_frames)]


def labels_of(logits: Tensor, height: int, width: int) -> Any:
    """Each pixel's object, from 1 in the order of the prompts file; 0 is none."""
    best = functional.interpolate(logits, (height, width), mode="bilinear")[:, 0].max(0)
    return ((best.indices + 1) * (best.values > 0)).byte().numpy()


def compare(theirs: list[Any], folder: Path, names: list[str]) -> dict[str, Any]:
    ours = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in sorted(folder.glob("*.png"))]
    overlaps: dict[str, list[float]] = {name: [] for name in names}
    for one, other in zip(ours, theirs, strict=True):
        for value, name in enumerate(names, 1):
            if either := np.count_nonzero((one == value) | (other == value)):
                overlaps[name].append(np.count_nonzero((one == value) & (other == value)) / either)
    return {
        "mean_iou": float(np.mean(np.concatenate(list(overlaps.values())))),
        "iou": {name: float(np.mean(values)) for name, values in overlaps.items() if values},
    }


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip", type=Path)
    parser.add_argument("prompts", type=Path)
    parser.add_argument("-o", "--output", type=Path, help="a folder for the peer's masks")
    parser.add_argument("--ours", type=Path, help="the masks of `lap4d segment`, to compare with")
    args = parser.parse_args()
    objects = json.loads(args.prompts.read_text())["objects"]
    model, (session, fps) = load_model(), open_session(args.clip)
    prompted = add_prompts(session, objects, fps)

    start, start_cpu = time.perf_counter(), time.process_time()
    logits = propagate(model, session, prompted)
    result: dict[str, Any] = {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": time.process_time() - start_cpu,
        "frames": len(logits),
    }
    # macOS counts bytes and Linux kilobytes.
    unit = 1e6 if sys.platform == "darwin" else 1e3
    result["peak_rss_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit

    labels = [labels_of(frame, session.video_height, session.video_width) for frame in logits]
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
        for frame, picture in enumerate(labels):
            cv2.imwrite(str(args.output / f"{frame:06}.png"), picture)
    if args.ours:
        result |= compare(labels, args.ours, [entry["name"] for entry in objects])
    print(json.dumps(result))


if __name__ == "__main__":
    main()
