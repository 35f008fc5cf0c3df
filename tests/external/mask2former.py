"""Compares `lap4d segment --segmenter` with Mask2Former's own Python pipeline, on random weights.

    python tests/external/mask2former.py LAP4D CLIP WORK

On a frame where the class segmenter prompts SAM 2, lap4d's masks are the segmenter's own.
"""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import (
    Mask2FormerConfig,
    Mask2FormerForUniversalSegmentation,
    Mask2FormerImageProcessor,
)

CLASSES = ["Background", "Liver", "Gallbladder", "Fat", "Grasper"]
FRAMES, SIDE, CELLS = (0, 40), 299, 128
# The processor rounds its resized picture to 8 bits, which moves a few cells along the outlines.
LEAST_AGREEMENT = 0.98
EXPORT = Path(__file__).resolve().parents[2] / "models/export_mask2former.py"


def random_network():
    """Random weights, spread so that several classes win somewhere."""
    torch.manual_seed(0)
    config = Mask2FormerConfig(num_labels=len(CLASSES), num_queries=20)
    network = Mask2FormerForUniversalSegmentation(config).eval()
    with torch.no_grad():
        network.model.transformer_module.queries_features.weight.normal_(0, 10)
        network.class_predictor.weight.normal_(0, 0.3)
    return network


@torch.no_grad()
def expected(network, picture):
    processor = Mask2FormerImageProcessor(size={"height": SIDE, "width": SIDE}, size_divisor=0)
    found = network(**processor(images=picture[..., ::-1].copy(), return_tensors="pt"))
    return processor.post_process_semantic_segmentation(found, [(CELLS, CELLS)])[0].numpy()


def main():
    lap4d, clip, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    network = random_network()
    network.config.save_pretrained(work / "architecture")
    torch.save(network.state_dict(), work / "weights.pth")
    (work / "classes.txt").write_text("\n".join(CLASSES))
    flags = ["--weights", work / "weights.pth", "--classes", work / "classes.txt"]
    flags += ["--size", str(SIDE), str(SIDE)]
    model = work / "random.onnx"
    subprocess.run([sys.executable, EXPORT, work / "architecture", model, *flags], check=True)

    video, worst = cv2.VideoCapture(clip), 1.0
    for frame in FRAMES:
        video.set(cv2.CAP_PROP_POS_FRAMES, frame)
        picture, frames, masks = video.read()[1], work / f"frames{frame}", work / f"masks{frame}"
        frames.mkdir(exist_ok=True)
        cv2.imwrite(str(frames / "0.png"), picture)
        job = [lap4d, "segment", frames, "--segmenter", model, "--no-cache", "-o", masks]
        subprocess.run(job, check=True, stdout=subprocess.DEVNULL)
        info = subprocess.run([lap4d, "info", frames, "--json"], check=True, capture_output=True)
        x, y, width, height = json.loads(info.stdout)["content"]
        inside = np.s_[y : y + height, x : x + width]

        theirs = expected(network, picture[inside])
        ours = cv2.imread(str(masks / "000000.png"), cv2.IMREAD_UNCHANGED)[inside]
        ours = cv2.resize(ours, (CELLS, CELLS), interpolation=cv2.INTER_NEAREST_EXACT)
        shares = np.bincount(theirs.ravel(), minlength=len(CLASSES)) / theirs.size
        assert shares.max() < 0.9, f"one class covers the picture, so this shows nothing: {shares}"
        agreement = (ours == theirs).mean()
        print(f"frame {frame}: {agreement:.2%} of cells agree; class shares {shares.round(2)}")
        worst = min(worst, agreement)
    sys.exit(worst < LEAST_AGREEMENT)


if __name__ == "__main__":
    main()
