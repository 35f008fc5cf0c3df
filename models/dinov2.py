"""DINOv2 small, as every learnt head reads it.

python models/dinov2.py        rewrites models/instrument-finder/dinov2.onnx
"""

import json
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model
from weightless import save_weightless, trace

FOLDER = Path(__file__).parent
CHANNELS, PATCH, SIDE = 384, 14, 448


def hub_file(name: str) -> Path:
    source = json.loads((FOLDER / "instrument-finder.json").read_text())["source"]
    return Path(hf_hub_download(source["repository"], name, revision=source["revision"]))


class Tokens(nn.Module):
    """The last layer's patch tokens, normalised, as a map."""

    def __init__(self) -> None:
        super().__init__()
        hub_file("config.json")
        folder = hub_file("model.safetensors").parent
        self.dino = Dinov2Model.from_pretrained(folder, attn_implementation="eager").eval()

    def forward(self, image: Tensor) -> Tensor:
        last = self.dino(image, output_hidden_states=True).hidden_states[-1]
        tokens = functional.layer_norm(last[:, 1:], (CHANNELS,)).transpose(1, 2)
        return tokens.reshape(-1, CHANNELS, *(int(side) // PATCH for side in image.shape[2:]))


if __name__ == "__main__":
    graph = trace(Tokens(), {"image": torch.zeros(1, 3, SIDE, SIDE)}, ["tokens"])
    save_weightless(graph, hub_file("model.safetensors"), FOLDER / "instrument-finder/dinov2.onnx")
