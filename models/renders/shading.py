"""Wet tissue under a lamp beside the lens."""

import cv2
import numpy as np

from .scene import SIDE, Scene
from .textures import Map, blurred, floats, ramp, ratio

BLOOD, CLOT, CHAR = (0.60, 0.08, 0.08), (0.28, 0.04, 0.07), (0.20, 0.14, 0.10)
FAT, FIBRIN, BILE = (0.88, 0.68, 0.34), (0.88, 0.80, 0.78), (0.55, 0.48, 0.15)


def slope(field: Map, axis: int) -> Map:
    """The gentler of the two one-sided differences, so that an edge does not shade what is behind."""
    step = np.diff(field, axis=axis)
    before = np.concatenate([step.take([0], axis), step], axis)
    after = np.concatenate([step, step.take([-1], axis)], axis)
    return np.where(np.abs(before) < np.abs(after), before, after)


def paint(scene: Scene) -> tuple[Map, Map, Map]:
    """Linear albedo, the relief that shades it, and the finer relief that breaks up highlights."""
    rng, u, v, textures = scene.rng, scene.u, scene.v, scene.textures
    planes = [cv2.resize(plane, (SIDE, SIDE)) for plane in np.moveaxis(scene.tissue, 2, 0).copy()]
    colour, (veined, lobed, fibrous, raw, woven) = np.stack(planes[:3]), planes[3:]
    mottle, veins, cells, fibres = cv2.split(scene.sample(textures.detail, u, v))
    busy = 0.25 + veined * 0.5 + raw

    def patches(scale: float) -> Map:
        return scene.sample(textures.ragged, u * scale, v * scale * rng.uniform(1, 2))

    def stain(tint: tuple[float, float, float], share: Map) -> None:
        colour[:] += (floats(tint)[:, None, None] - colour) * np.minimum(share, 1)

    tint = floats(rng.normal(0, 0.03, 3) + rng.normal(0, 0.06))[:, None, None]
    colour *= 1 + tint * patches(ratio(rng, 0.15, 0.6))
    for tone in (FAT, FIBRIN, BLOOD):
        edge = patches(ratio(rng, 0.15, 0.7)) + 0.3 * fibres * fibrous + 0.2 * mottle
        stain(tone, ramp(edge, rng.uniform(-0.3, 1.5), 2.2) * busy * rng.uniform(0, 0.9))
    stain(FIBRIN, ramp(fibres, 0.3, 2.5) * fibrous * rng.uniform(0, 0.4))
    stain((0.55, 0.1, rng.uniform(0.1, 0.3)), veins * veined)
    stain(BLOOD, ramp(cells, -0.5, -3) * lobed * rng.uniform(0, 0.7))
    for tone in (BLOOD, [CLOT, CHAR, CLOT, BILE][rng.integers(4)]):
        edge = patches(ratio(rng, 0.3, 1.2)) + raw * rng.uniform(1, 2.2) - rng.uniform(2, 3.5)
        stain(tone, ramp(edge + 0.2 * mottle, 0, ratio(rng, 0.3, 1.5)) * 0.9)
    threads = np.sin(u * 0.9 + fibres) * np.sin(v * 0.9 + cells) * woven
    colour *= 1 + mottle * rng.uniform(0.01, 0.06) + 0.25 * threads
    lumps = patches(ratio(rng, 0.4, 1)) * (raw + 0.08) * rng.uniform(1, 3.5)
    relief = cells * lobed * rng.uniform(1, 3) + fibres * fibrous * 0.6 + lumps + threads
    film = cv2.GaussianBlur(mottle, (0, 0), rng.uniform(0.7, 1.6)) * ratio(rng, 0.4, 2.2)
    return np.square(colour), relief / scene.grain, film / scene.grain


def facing(scene: Scene, log_depth: Map, lamp: list[float]) -> Map:
    """The cosine between the surface's normal and the way to the lamp."""
    x, y = scene.x, scene.y
    along_x = slope(log_depth, 1) * (SIDE / 2 / scene.half_width)
    along_y = slope(log_depth, 0) * (SIDE / 2 / scene.half_height)
    normal = along_x**2 + along_y**2 + (1 + x * along_x + y * along_y) ** 2
    ray = 1 + (x + lamp[0]) ** 2 + (y + lamp[1]) ** 2
    toward = 1 - along_x * lamp[0] - along_y * lamp[1]
    return np.asarray(np.clip(toward / np.sqrt(normal * ray), 0, 1))


def light(scene: Scene) -> None:
    """Sets the linear radiance, and makes the median depth 1."""
    rng = scene.rng
    albedo, relief, film = paint(scene)
    scene.log_depth -= np.median(scene.log_depth[::4, ::4]) + relief
    log_depth, place = scene.log_depth, rng.normal(0, 0.08, 2).tolist()
    lamp = np.exp(scene.beam - log_depth * scene.falloff)
    wrap, matt = rng.uniform(0, 0.25), facing(scene, log_depth, place)
    shade = lamp * (wrap + (1 - wrap) * matt)
    if rng.random() < 0.15:
        # What is nearest to the lamp burns out.
        shade *= 1 + 8 * ramp(float(np.quantile(log_depth[::8, ::8], 0.1)) - log_depth, 0, 0.1)
    hollow = sum(np.clip(log_depth - blurred(log_depth, reach), 0, 0.12) for reach in (4, 20))
    hollow *= rng.uniform(1, 9)
    # Red light travels farthest in flesh, so it softens shading and fills hollows.
    bands = [(rng.uniform(1.5, 4), 0.65), (1.2, 1.0), (0.9, 1.0)]
    direct = albedo * np.stack(
        [blurred(shade, reach) * np.exp(-hollow * loss) for reach, loss in bands]
    )
    direct += direct[:, ::8, ::8].mean((1, 2), keepdims=True) * albedo * rng.uniform(0, 0.5)
    wet = facing(scene, log_depth - film, place)
    glints = np.exp((wet - 1) * ratio(rng, 100, 900)) * ratio(rng, 0.6, 6)
    glints *= ramp(scene.waves(120), -1.5, 0.5)
    sheen = np.exp((wet - 1) * ratio(rng, 6, 40)) * ratio(rng, 0.003, 0.04)
    scene.radiance = cv2.merge(list((direct + (glints + sheen) * lamp).astype(np.float32)))
