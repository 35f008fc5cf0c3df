"""Exports a Mask2Former to ONNX, with a manifest for `lap4d --segmenter`.

    python models/export_mask2former.py FOLDER_OR_HUB_NAME out/organs.onnx
    python models/export_mask2former.py facebook/mask2former-swin-base-coco-instance out/sasvi.onnx \\
        --weights overseer.pth --sasvi

The second form is for a bare state dict: the first argument gives the architecture.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Mask2FormerConfig, Mask2FormerForUniversalSegmentation

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
UNIT_RANGE = {"mean": [0.0, 0.0, 0.0], "std": [1.0, 1.0, 1.0]}
BACKGROUND = {"background", "black background", "unlabeled", "unlabelled", "void", "-"}
# transformers' own post-processing mixes the queries' masks at this size.
MIXING_SIZE = (384, 384)
SASVI_CLASSES = [
    *("Black Background", "Abdominal Wall", "Liver", "Gastrointestinal Tract", "Fat", "Grasper"),
    *("Connective Tissue", "Blood", "Cystic Duct", "L-hook Electrocautery", "Gallbladder"),
    *("Hepatic Vein", "Liver Ligament"),
]
SASVI_SIZE = [299, 299]
# SASVi holds a query's belief and its mask's logits to the same threshold.
SASVI_THRESHOLD = 0.5


class Semantic(nn.Module):
    """One score per class and pixel: every query's mask, weighted by its belief in the class."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixel_values: Tensor) -> Tensor:
        found = self.network(pixel_values=pixel_values)
        masks = functional.interpolate(found.masks_queries_logits, MIXING_SIZE, mode="bilinear")
        beliefs = found.class_queries_logits.softmax(-1)[..., :-1]
        scores = beliefs.transpose(1, 2) @ masks.sigmoid().flatten(2)
        return scores.reshape(1, -1, *MIXING_SIZE)


class Overseer(Semantic):
    """SASVi never trains channel 0: its background is what no sure query covers."""

    def forward(self, pixel_values: Tensor) -> Tensor:
        found = self.network(pixel_values=pixel_values)
        size = pixel_values.shape[2:]
        masks = functional.interpolate(found.masks_queries_logits, size, mode="bilinear")
        beliefs = found.class_queries_logits.softmax(-1)[..., 1:-1]
        sure = beliefs * (beliefs > SASVI_THRESHOLD)
        scores = sure.transpose(1, 2) @ (masks > SASVI_THRESHOLD).flatten(2).float()
        background = torch.full_like(scores[:, :1], SASVI_THRESHOLD / 2)
        return torch.cat([background, scores], 1).reshape(1, -1, *size)


def export(
    network: Semantic, path: Path, size: list[int], classes: list[str], normalisation: Any
) -> None:
    """Writes the graph for pictures of `size` (width, height), and its manifest beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with torch.no_grad():
        torch.onnx.export(
            network.eval(),
            (torch.rand(1, 3, size[1], size[0]),),
            path,
            input_names=["pixel_values"],
            output_names=["scores"],
            opset_version=17,
            dynamo=False,
        )
    manifest = {
        "format": 1,
        "name": path.stem,
        "task": "class-segmentation",
        "graphs": {"main": {"file": path.name, "inputs": ["pixel_values"], "outputs": ["scores"]}},
        "settings": {
            "classes": [None if name.lower() in BACKGROUND else name for name in classes],
            "normalisation": normalisation,
        },
    }
    path.with_suffix(".json").write_text(json.dumps(manifest, indent=2) + "\n")


def with_weights(architecture: str, weights: Path) -> Any:
    """The architecture, with as many classes and queries as the state dict has."""
    stored = torch.load(weights, map_location="cpu", weights_only=True)
    config = Mask2FormerConfig.from_pretrained(architecture)
    config.num_labels = len(stored["class_predictor.bias"]) - 1
    config.num_queries = len(stored["model.transformer_module.queries_embedder.weight"])
    # from_pretrained knows the names that earlier versions of transformers gave the tensors.
    network, report = Mask2FormerForUniversalSegmentation.from_pretrained(
        None, config=config, state_dict=stored, output_loading_info=True
    )
    if report["missing_keys"]:
        raise SystemExit(
            f"{weights} is not a {architecture}: it lacks {min(report['missing_keys'])}"
        )
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="what transformers' from_pretrained takes")
    parser.add_argument("output", type=Path, help="the ONNX file to write")
    parser.add_argument("--weights", type=Path, help="a state dict to load instead of its own")
    parser.add_argument("--classes", type=Path, help="one name a line, in the model's order")
    parser.add_argument("--size", type=int, nargs=2, default=[384, 384], metavar=("W", "H"))
    parser.add_argument("--unnormalised", action="store_true", help="it takes RGB from 0 to 1")
    parser.add_argument("--sasvi", action="store_true", help="it is SASVi's, for CholecSeg8k")
    args = parser.parse_args()
    if args.weights and not (args.classes or args.sasvi):
        parser.error("a state dict names no classes: add --classes")
    if args.weights:
        network = with_weights(args.model, args.weights)
    else:
        network = Mask2FormerForUniversalSegmentation.from_pretrained(args.model)
    count = network.config.num_labels
    classes = SASVI_CLASSES if args.sasvi else [network.config.id2label[n] for n in range(count)]
    if args.classes:
        classes = [line.strip() for line in args.classes.read_text().strip().splitlines()]
    if len(classes) != count:
        parser.error(f"the model has {count} classes, but {len(classes)} are named")
    if args.sasvi:
        export(Overseer(network), args.output, SASVI_SIZE, classes, UNIT_RANGE)
    else:
        scale = UNIT_RANGE if args.unnormalised else IMAGENET
        export(Semantic(network), args.output, args.size, classes, scale)


if __name__ == "__main__":
    main()
