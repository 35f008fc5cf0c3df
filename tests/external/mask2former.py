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
PROCESSOR = Mask2FormerImageProcessor(size={"height": SIDE, "width": SIDE}, size_divisor=0)
EXPORT = Path(__file__).resolve().parents[2] / "models/export_mask2former.py"


@torch.no_grad()
def predict(network, picture):
    return network(**PROCESSOR(images=picture[..., ::-1].copy(), return_tensors="pt"))


def classes_of(found):
    return PROCESSOR.post_process_semantic_segmentation(found, [(CELLS, CELLS)])[0].numpy()


def shares_of(classes):
    return np.bincount(classes.ravel(), minlength=len(CLASSES)) / classes.size


@torch.no_grad()
def random_network(picture):
    """Random weights, centred on this picture so that several classes win somewhere."""
    torch.manual_seed(0)
    config = Mask2FormerConfig(num_labels=len(CLASSES), num_queries=20)
    network = Mask2FormerForUniversalSegmentation(config).eval()
    for name, weights in network.model.transformer_module.decoder.layers.named_parameters():
        # At full strength, random layers make all queries alike.
        if "out_proj" in name or "fc2" in name:
            weights.mul_(0.1)
    network.model.transformer_module.queries_features.weight.normal_()
    network.class_predictor.weight.normal_(0, 0.3)
    found = predict(network, picture)
    projection = network.model.pixel_level_module.decoder.mask_projection
    projection.bias -= found.pixel_decoder_last_hidden_state.mean((0, 2, 3))
    gain = 2 / found.masks_queries_logits.std((2, 3)).mean()
    projection.weight *= gain
    projection.bias *= gain
    found = predict(network, picture)
    for _ in range(40):
        excess = torch.from_numpy(shares_of(classes_of(found)) - 1 / len(CLASSES)).float()
        found.class_queries_logits[..., :-1] -= excess
        network.class_predictor.bias[:-1] -= excess
    return network


def main():
    lap4d, clip, work = sys.argv[1], sys.argv[2], Path(sys.argv[3])
    network = random_network(cv2.VideoCapture(clip).read()[1])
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

        theirs = classes_of(predict(network, picture[inside]))
        ours = cv2.imread(str(masks / "000000.png"), cv2.IMREAD_UNCHANGED)[inside]
        ours = cv2.resize(ours, (CELLS, CELLS), interpolation=cv2.INTER_NEAREST_EXACT)
        shares = shares_of(theirs)
        assert shares.max() < 0.9, f"one class covers the picture, so this shows nothing: {shares}"
        agreement = (ours == theirs).mean()
        print(f"frame {frame}: {agreement:.2%} of cells agree; class shares {shares.round(2)}")
        worst = min(worst, agreement)
    sys.exit(0 if worst >= LEAST_AGREEMENT else "they differ by more than rounding explains")


if __name__ == "__main__":
    main()
