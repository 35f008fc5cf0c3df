"""Traces and shades things made of cones: steel, insulation and ceramic."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from .scene import SIDE, Scene
from .textures import Map, blurred, ramp, ratio

NEAREST = 0.06


@dataclass
class Finish:
    colour: Map
    """As a display shows it."""
    metal: float = 0
    gloss: float = 0.1
    sharpness: float = 20
    marks: Map | None = None
    """Print, grooves or holes, along the rod and around it: from -1 for black to 1 for white."""
    marked_length: float = 1


@dataclass
class Rod:
    """In the camera's axes. It runs from the working end toward the port."""

    start: Map
    end: Map
    radii: tuple[float, float]
    finish: Finish
    is_rounded: bool = False
    flat: Map = field(default_factory=lambda: np.zeros(3))
    """The longer it is, the more the rod shades as a flat face with this normal."""


def window(scene: Scene, rod: Rod) -> tuple[slice, slice]:
    """The pixels that may show the rod."""
    x, y, z = np.linspace(rod.start, rod.end, 40).T
    z = np.maximum(z, NEAREST)
    reach = 2 * max(rod.radii) / z
    left, top = scene.to_pixel(x / z - reach, y / z - reach).min(1)
    right, bottom = scene.to_pixel(x / z + reach, y / z + reach).max(1)
    return slice(top, bottom + 1), slice(left, right + 1)


def trace(rod: Rod, x: Map, y: Map) -> tuple[Map, Map]:
    """Each ray's depth on the rod, infinite if it misses, and how far along the rod that is."""
    length = float(np.linalg.norm(rod.end - rod.start))
    axis, start = ((rod.end - rod.start) / length).tolist(), rod.start.tolist()
    flare, offset = float(rod.radii[1] - rod.radii[0]) / length, float(rod.start @ axis)
    along, to_start = (x * way[0] + y * way[1] + way[2] for way in (axis, start))
    ray, base, span = x * x + y * y + 1, float(rod.radii[0]), float(rod.start @ rod.start)
    radius = base - flare * offset
    a = ray - along**2 * (1 + flare**2)
    b = to_start - along * (offset - flare * radius)
    with np.errstate(invalid="ignore", divide="ignore"):
        depth = (b - np.sqrt(b * b - a * (span - offset**2 - radius**2))) / a
        ball = (to_start - np.sqrt(to_start**2 - ray * (span - base**2))) / ray
        behind = depth * along - offset
    on_side = (behind >= 0) & (behind <= length) & (depth > NEAREST)
    depth = np.where(on_side, depth, np.where(rod.is_rounded & (ball > NEAREST), ball, np.inf))
    return depth, np.where(on_side, behind, 0)


def dot(a: Map, b: Map) -> Map:
    return np.asarray(np.einsum("ij,ij->i", a, b))


def unit(vectors: Map) -> Map:
    return np.asarray(vectors / (np.sqrt(np.square(vectors).sum(-1, keepdims=True)) + 1e-9))


def shade(
    scene: Scene, rod: Rod, points: Map, behind: Map, dirt: Map, room: Map
) -> tuple[Map, Map]:
    """What the points give back of the lamp's light, and of that from the `room` around them."""
    rng, finish, axis = scene.rng, rod.finish, unit(rod.end - rod.start)
    outward, eye = unit(points - rod.start - behind[:, None] * axis), -unit(points)
    side = unit(np.cross(axis, rod.start))
    around = np.arcsin(np.clip(outward @ side, -1, 1)) / np.pi + 0.5
    flare = (rod.radii[1] - rod.radii[0]) / np.linalg.norm(rod.end - rod.start)
    normal = unit(outward - flare * axis + rod.flat * np.sign(outward @ rod.flat)[:, None])
    facing = np.clip(dot(normal, eye), 0, 1)

    albedo = np.tile(finish.colour**2, (len(points), 1))
    shine = np.ones(len(points))
    if finish.marks is not None:
        rows, columns = finish.marks.shape
        column = np.minimum(behind / finish.marked_length * columns, columns - 1).astype(int)
        marks = finish.marks[(around * (rows - 1)).astype(int), column]
        shine = 1 + np.minimum(marks, 0)
        albedo = (albedo + np.maximum(marks, 0)[:, None] * 0.8) * shine[:, None]
    # Drawn and brushed tubes have streaks along them, and one long highlight.
    streaks = scene.textures.ragged[0][(around * 150).astype(int) + rng.integers(300), :]
    streaks = streaks[np.arange(len(points)), (behind * 40).astype(int) % streaks.shape[1]]
    stripe = np.exp(-(((around - rng.normal(0.5, 0.06)) * finish.sharpness**0.5 * 2.2) ** 2))
    highlight = np.exp((facing - 1) * finish.sharpness) * 2 + stripe * rng.uniform(0.05, 0.5)
    highlight *= finish.gloss * shine * np.exp(0.3 * streaks * finish.metal)
    matt = (0.25 + 0.75 * facing) * (1 - 0.85 * finish.metal) * (1 + 0.15 * streaks * finish.metal)
    soil = dirt[:, None] * np.array([0.55, 0.9, 0.92])
    lit = (albedo * matt[:, None] + highlight[:, None]) * (1 - soil) + dirt[:, None] * [0.04, 0, 0]

    mirrored = 2 * facing[:, None] * normal - eye
    ahead = np.maximum(mirrored[:, 2], 0.4)
    column, row = scene.to_pixel(mirrored[:, 0] / ahead, mirrored[:, 1] / ahead)
    # There is no light behind the scope.
    seen = room[row, column] * ramp(mirrored[:, 2:], -0.3, 0.9)
    mirror = (finish.metal * rng.uniform(0.2, 0.7) + 0.35 * (1 - facing) ** 4) * shine
    return lit, seen * mirror[:, None] + room[::16, ::16].mean((0, 1)) * albedo * 0.3


def draw(scene: Scene, rods: list[Rod], label: int, is_clear: bool = False) -> None:
    """Adds one thing to the lit scene. If it `is_clear`, no organ hides its first rod."""
    rng = scene.rng
    room = blurred(scene.radiance, ratio(rng, 3, 25))
    layer: Map = np.zeros((SIDE, SIDE, 4), np.float32)
    depths = np.full((SIDE, SIDE), np.inf, np.float32)
    tissue = np.exp(scene.log_depth)
    smears = scene.rags(ratio(rng, 150, 500)) - rng.uniform(0.8, 5)
    for index, rod in enumerate(rods):
        box = window(scene, rod)
        depth, behind = trace(rod, scene.x[box], scene.y[box])
        is_lifted = (is_clear and index == 0) & (scene.labels[box] == 0)
        hit = (depth < depths[box]) & ((depth < tissue[box]) | is_lifted)
        if not hit.any():
            continue
        z = depths[box][hit] = depth[hit]
        points = np.stack([scene.x[box][hit] * z, scene.y[box][hit] * z, z], 1)
        dirt = ramp(smears[box][hit] + (index > 0), 0, 1) * 0.9
        lit, mirrored = shade(scene, rod, points, behind[hit], dirt, room)
        # A shaft beside the lens is outside the lamp's beam.
        lamp = np.exp(scene.beam[box][hit]) * np.maximum(z, 0.4) ** -scene.falloff
        layer[box][hit] = np.c_[lit * lamp[:, None] + mirrored, np.ones(len(z))]
    covered = layer[..., 3] > 0
    scene.labels[covered] = label
    scene.log_depth[covered] = np.log(np.minimum(depths, tissue)[covered])
    # It is out of focus, or it moves.
    layer = cv2.GaussianBlur(layer, (0, 0), ratio(rng, 0.4, 1.4))
    if rng.random() < 0.15:
        layer = cv2.blur(layer, (int(rng.integers(1, 7)) * 2 - 1, int(rng.integers(1, 7)) * 2 - 1))
    shadow = blurred(np.roll(layer[..., 3], rng.integers(-6, 7, 2), (0, 1)), 5) * rng.uniform(
        0, 0.5
    )
    scene.radiance = (
        scene.radiance * ((1 - layer[..., 3]) * (1 - shadow))[..., None] + layer[..., :3]
    )
