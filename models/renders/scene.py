"""The lens, and what each pixel shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from .textures import TILE, Map, Random, Textures, floats, ramp, ratio

SIDE = 448


@dataclass
class Tissue:
    """A colour as a display shows it, and how strongly it has each kind of detail."""

    colour: tuple[float, float, float]
    vessels: float
    lobules: float
    fibres: float
    raw: float = 0
    """From an intact surface to a dissected, bleeding one."""
    weave: float = 0


def turned(x: Map, y: Map, angle: float) -> tuple[Map, Map]:
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    return x * cos + y * sin, y * cos - x * sin


class Scene:
    def __init__(self, rng: Random, textures: Textures) -> None:
        self.rng, self.textures = rng, textures
        # Pictures of any shape are stretched to a square, so pixels are not square.
        self.half_width = float(np.tan(np.radians(rng.uniform(50, 85)) / 2))
        self.half_height = self.half_width / ratio(rng, 0.95, 1.8)
        along = np.linspace(-1, 1, SIDE, dtype=np.float32)
        self.x, self.y = np.meshgrid(along * self.half_width, along * self.half_height)
        self.log_depth: Map = np.full((SIDE, SIDE), 9, np.float32)
        self.labels = np.zeros((SIDE, SIDE), np.uint8)
        self.radiance: Map = np.zeros((SIDE, SIDE, 3), np.float32)
        # The fields of `Tissue`, at half size since they change slowly.
        self.tissue: Map = np.zeros((SIDE // 2, SIDE // 2, 8), np.float32)
        # Where each pixel lies in the tiles of detail.
        self.u, self.v = np.zeros((2, SIDE, SIDE), np.float32)
        self.grain = ratio(rng, 130, 520)
        # Cameras flatten the inverse square law by different amounts, and lamps differ in spread.
        beam = (self.x - rng.normal(0, 0.12)) ** 2 + (self.y - rng.normal(0, 0.12)) ** 2
        self.beam = -beam * rng.uniform(0, 1) ** 2 * 3
        self.falloff = rng.triangular(0.2, 2, 2.4)

    def sample(self, tiles: list[Map], u: Map, v: Map) -> Map:
        left, top = (self.rng.random(2) * TILE).tolist()
        tile = tiles[self.rng.integers(len(tiles))]
        return cv2.remap(tile, u + left, v + top, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

    def waves(self, scale: float) -> Map:
        """A smooth random field with about `scale` / 60 hills across the picture."""
        u, v = turned(self.x[::8, ::8], self.y[::8, ::8], self.rng.uniform(0, 6.3))
        coarse = cv2.GaussianBlur(
            self.sample(self.textures.smooth, u * scale, v * scale), (3, 3), 0
        )
        return cv2.blur(cv2.resize(coarse, (SIDE, SIDE)), (9, 9))

    def rags(self, scale: float) -> Map:
        """The same, with detail down to the pixels."""
        u, v = turned(self.x, self.y, self.rng.uniform(0, 6.3))
        return self.sample(self.textures.ragged, u * scale, v * scale)

    def somewhere(self, reach: float) -> tuple[float, float, float]:
        """A direction, perhaps outside the picture, and the log depth seen nearest to it."""
        across, down = self.rng.uniform(-reach, reach, 2).tolist()
        x, y = across * self.half_width, down * self.half_height
        return x, y, self.log_depth_at(x, y)

    def to_pixel(self, x: Map | float, y: Map | float) -> Map:
        """The nearest column and row inside the picture."""
        shares = np.array([x / self.half_width, y / self.half_height]) / 2 + 0.5
        return np.asarray(np.clip(shares, 0, 1) * (SIDE - 1), int)

    def log_depth_at(self, x: float, y: float) -> float:
        column, row = self.to_pixel(x, y)
        return float(self.log_depth[row, column])

    def add(self, log_depth: Map, inside: Map, tissue: Tissue, along: tuple[Map, Map]) -> None:
        """A surface where `inside` is positive. Its fibres run along the first coordinate."""
        rng = self.rng
        ahead = np.where(inside > 0, self.log_depth - log_depth, 0)
        nearer = ahead > 0
        # Tissues grow into each other, and only an outline against something farther is sharp.
        blend = ratio(rng, 0.004, 0.08)
        share = ramp(ahead[::2, ::2], 0, blend)[..., None]
        fields = [*tissue.colour, tissue.vessels, tissue.lobules, tissue.fibres]
        self.tissue += share * (floats([*fields, tissue.raw, tissue.weave]) - self.tissue)
        self.log_depth -= np.maximum(ahead, 0) * ramp(ahead, -blend / 2, blend / 2)
        np.copyto(self.log_depth, log_depth, where=ahead > 5)
        scale = self.grain * ratio(rng, 0.6, 1.6)
        for buffer, coordinate in zip((self.u, self.v), along, strict=True):
            np.copyto(buffer, coordinate * scale + rng.uniform(0, TILE), where=nearer)
