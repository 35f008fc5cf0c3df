"""Tiles of noise, vessels and lobules, which every picture samples at its own place and scale."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Map = NDArray[Any]
Random = np.random.Generator

TILE = 512
TILES = 10


def floats(values: Any) -> Map:
    """Single precision, which halves the time of all that follows."""
    return np.asarray(values, np.float32)


def ratio(rng: Random, low: float, high: float) -> float:
    """Each factor between the two is as likely as any other."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ramp(values: Map, none: float, full: float) -> Map:
    return np.clip((values - none) / (full - none), 0, 1)


def blurred(values: Map, sigma: float) -> Map:
    """A wide blur is done on a small copy."""
    step = max(1, int(sigma / 2))
    small = cv2.resize(values, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), values.shape[1::-1])


def standard(field: Map) -> Map:
    return np.asarray((field - field.mean()) / field.std(), np.float32)


def noise(rng: Random, falloff: float, lowest: float, stretch: float = 1) -> Map:
    """A tileable field of unit variance whose spectrum falls as frequency ** -falloff."""
    fy = np.fft.fftfreq(TILE)[:, None] * TILE
    fx = np.fft.rfftfreq(TILE)[None, :] * TILE * stretch
    amplitude = (fx**2 + fy**2 + lowest**2) ** (-falloff / 2)
    return standard(np.fft.irfft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape))))


def warped(rng: Random, field: Map, reach: float) -> Map:
    """Nothing in a body is straight or round."""
    places = np.indices((TILE, TILE), np.float32)
    y, x = (place + reach * noise(rng, 2.2, 10) for place in places)
    return cv2.remap(field, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)


def vessels(rng: Random) -> Map:
    """Branching trees, 1 on a vessel and 0 elsewhere."""
    canvas = np.zeros((2 * TILE, 2 * TILE), np.uint8)
    open_ends = [
        (rng.random(2) * 2 * TILE, rng.uniform(0, 6.3), ratio(rng, 1.5, 7))
        for _ in range(rng.integers(10, 40))
    ]
    while open_ends:
        at, heading, width = open_ends.pop()
        while width > 0.7:
            heading += rng.normal(0, 0.25)
            to = at + 9 * np.array([np.cos(heading), np.sin(heading)])
            ends = [(int(x), int(y)) for x, y in (at, to)]
            shade = int(min(255, 60 + 55 * width))
            cv2.line(canvas, ends[0], ends[1], (shade,), max(1, round(width)), cv2.LINE_AA)
            at, width = to % (2 * TILE), width * 0.965
            if rng.random() < 0.12:
                open_ends.append((at, heading + rng.choice([-0.8, 0.8]), width * 0.65))
    small = cv2.resize(canvas, (TILE, TILE), interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    deep = ramp(noise(rng, 2, 6), -1, 1)
    return warped(rng, small * (1 - deep) + 1.3 * blurred(small, 1.8) * deep, 2)


def lobules(rng: Random, count: int) -> Map:
    """Rounded cells of unit variance with creases between them."""
    seeds = np.tile(rng.random((TILE, TILE)) > count / TILE**2, (2, 2)).astype(np.uint8)
    middle = slice(TILE // 2, -TILE // 2)
    reach = cv2.distanceTransform(seeds, cv2.DIST_L2, 5)[middle, middle]
    return standard(warped(rng, blurred(-(reach**2), 1), 0.2 * TILE / count**0.5))


class Textures:
    def __init__(self, rng: Random) -> None:
        self.smooth = [noise(rng, rng.uniform(2.6, 3.6), 5) for _ in range(TILES)]
        self.ragged = [warped(rng, noise(rng, rng.uniform(1.7, 2.3), 7), 6) for _ in range(TILES)]
        # Mottle, vessels, lobules and fibres.
        self.detail = [
            np.dstack(
                [
                    noise(rng, rng.uniform(1.0, 1.7), 8),
                    vessels(rng),
                    standard(lobules(rng, 120) + rng.uniform(0.2, 0.7) * lobules(rng, 900)),
                    warped(rng, noise(rng, rng.uniform(1.3, 2), 12, rng.uniform(4, 12)), 3),
                ]
            )
            for _ in range(TILES)
        ]
