"""Trains the head of `--depth builtin` on procedural renders and writes its graph.

    python models/train_depth.py WORK

WORK keeps the DINOv2 features (2 GB) and the head, so that a second run repeats neither.
The graph holds the head and points at the hub's file for DINOv2's own weights.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from depth_renders import HEIGHT, WIDTH, Textures, render
from dinov2 import hub_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Model
from weightless import save_weightless, trace

MANIFEST = Path(__file__).with_name("depth-builtin.json")
SEED = 0
BATCHES, BATCH = 12, 200
EPOCHS, STEP = 14, 12
LAYERS = (3, 6, 9, 12)
CHANNELS = 384 * len(LAYERS)
ROWS, COLUMNS = HEIGHT // 14, WIDTH // 14
OUTPUT = (4 * ROWS, 4 * COLUMNS)
# On pictures of another style the head overstates relief. So only this share of it is kept, on a
# ramp that is nearer at the bottom. Both are a least-squares fit to the tissue of six phantoms.
RELIEF, RAMP = 0.6, 0.047
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


class Features(nn.Module):
    """DINOv2's patch tokens from four layers, and a small copy of the picture."""

    def __init__(self) -> None:
        super().__init__()
        hub_file("config.json")
        self.dino = Dinov2Model.from_pretrained(hub_file("model.safetensors").parent).eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        states = self.dino(pixels, output_hidden_states=True).hidden_states
        tokens = [functional.layer_norm(states[layer][:, 1:], (384,)) for layer in LAYERS]
        small = functional.interpolate(functional.avg_pool2d(pixels, 2), OUTPUT, mode="bilinear")
        return torch.cat(tokens, 2), small


def convolution(inputs: int, outputs: int, dilation: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
    return nn.Sequential(layer, nn.ReLU())


class Head(nn.Module):
    """Log depth up to a constant: the layout from the tokens, then edges from the picture."""

    def __init__(self, mean: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.mean = nn.Parameter(mean, requires_grad=False)
        self.gain = nn.Parameter(1 / spread, requires_grad=False)
        self.reduce = nn.Linear(CHANNELS, 48)
        self.place = nn.Conv2d(5, 48, 1)
        self.whole = nn.Conv2d(48, 48, 1)
        self.context = nn.ModuleList(convolution(48, 48, dilation) for dilation in (1, 3, 1))
        self.narrow = nn.Conv2d(48, 9, 1)
        self.edges = nn.Sequential(convolution(12, 12), nn.Conv2d(12, 1, 3, padding=1))

    def forward(self, tokens: Tensor, small: Tensor) -> Tensor:
        tokens = (tokens - self.mean) * self.gain
        if self.training:
            # Real tissue excites other channels than renders do, so lean on none of them.
            tokens = tokens * (torch.rand(len(tokens), 1, CHANNELS) > 0.3) / 0.7
        state = self.reduce(tokens).transpose(1, 2).reshape(-1, 48, ROWS, COLUMNS)
        colour = functional.avg_pool2d(small, 4)
        down = torch.linspace(-1, 1, ROWS).view(1, 1, ROWS, 1) + 0 * colour[:, :1]
        across = torch.linspace(-1, 1, COLUMNS).view(1, 1, 1, COLUMNS) + 0 * colour[:, :1]
        state = state + self.place(torch.cat([colour, down, across], 1))
        state = state + self.whole(state.relu().mean((2, 3), keepdim=True))
        for layer in self.context:
            state = state + layer(state)
        large = functional.interpolate(self.narrow(state), OUTPUT, mode="bilinear")
        return 0.1 * (large[:, 0] + self.edges(torch.cat([large, small], 1))[:, 0])


class Network(nn.Module):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.features, self.head = Features(), head

    def forward(self, pixels: Tensor) -> Tensor:
        log_depth: Tensor = self.head(*self.features(pixels))
        return RELIEF * log_depth - RAMP * torch.linspace(-1, 1, OUTPUT[0]).view(1, -1, 1)


def extract(work: Path) -> None:
    """Renders the pictures and stores each batch's features and targets."""
    textures, features = Textures(np.random.default_rng(SEED)), Features()
    for batch in range(BATCHES):
        path = work / f"features-{batch}.pt"
        if path.exists():
            continue
        rows = []
        for index in range(batch * BATCH, (batch + 1) * BATCH):
            picture, log_depth = render(SEED, index, textures)
            pixels = torch.from_numpy((picture / 255 - MEAN) / STD).float().permute(2, 0, 1)
            with torch.no_grad():
                tokens, small = features(pixels[None])
            target = cv2.resize(log_depth, OUTPUT[::-1], interpolation=cv2.INTER_AREA)
            rows.append((tokens[0].half(), small[0].half(), torch.from_numpy(target)))
        torch.save([torch.stack(column) for column in zip(*rows, strict=True)], path)
        print(f"rendered {(batch + 1) * BATCH} pictures", flush=True)


def errors(predicted: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The mean error in log depth once the scale is removed, and that of its differences."""
    known = target.isfinite()
    error = (predicted - target.nan_to_num()) * known
    error = (error - error.sum((1, 2), True) / known.sum((1, 2), True)) * known
    steps = [error.roll(step, axis) - error for step in (1, 4) for axis in (1, 2)]
    return error.abs().sum() / known.sum(), torch.stack([step.abs().mean() for step in steps]).sum()


def train(work: Path) -> Head:
    """Fits the head to all batches but the last, which it reports on."""
    torch.manual_seed(SEED)
    *batches, held_out = [torch.load(work / f"features-{n}.pt", mmap=True) for n in range(BATCHES)]
    sample = batches[0][0][:, ::5].float()
    head = Head(sample.mean((0, 1)), sample.std((0, 1)))
    if (work / "head.pt").exists():
        head.load_state_dict(torch.load(work / "head.pt"))
        return head.eval()
    steps = len(batches) * BATCH // STEP
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.2, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, EPOCHS * steps, pct_start=0.1)
    for epoch in range(EPOCHS):
        head.train()
        for chosen in torch.randperm(len(batches) * BATCH)[: steps * STEP].view(steps, -1).tolist():
            tokens, small, target = (
                torch.stack([batches[n // BATCH][part][n % BATCH] for n in chosen]).float()
                for part in range(3)
            )
            level, detail = errors(head(tokens, small), target)
            optimiser.zero_grad()
            (level + 0.5 * detail).backward()
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            tokens, small, target = held_out
            ours = errors(head.eval()(tokens.float(), small.float()), target)[0]
            plane = errors(torch.zeros_like(target), target)[0]
        print(f"epoch {epoch + 1}: held-out error {ours:.4f}, a plane's {plane:.4f}", flush=True)
    torch.save(head.state_dict(), work / "head.pt")
    return head


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for features and the trained head")
    work = parser.parse_args().work
    work.mkdir(parents=True, exist_ok=True)
    # One thread, so that sums are taken in the same order on every machine.
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    extract(work)
    network = Network(train(work)).eval()
    graph = trace(network, {"pixel_values": torch.zeros(1, 3, HEIGHT, WIDTH)}, ["log_depth"], {})
    save_weightless(graph, hub_file("model.safetensors"), MANIFEST.with_suffix(".onnx"))


if __name__ == "__main__":
    main()
