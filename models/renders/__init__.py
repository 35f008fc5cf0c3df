"""Seeded procedural endoscopic pictures with exact depth and instrument masks.

The built-in instrument finder learns from these and from nothing else. Tissue is a stack of
height fields, instruments are traced cones, and a crude camera sees both.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .anatomy import compose
from .camera import photograph
from .instruments import instrument, litter
from .rods import draw
from .scene import Scene
from .shading import light
from .textures import Map, Textures

__all__ = ["Render", "Textures", "render"]


@dataclass
class Render:
    picture: NDArray[np.uint8]
    """RGB, stretched to a square as the networks see it."""
    log_depth: Map
    """NaN on the black border."""
    instruments: NDArray[np.uint8]
    """Each instrument's number, and 0 elsewhere."""


def render(seed: int, index: int, textures: Textures) -> Render:
    scene = Scene(np.random.default_rng([seed, index]), textures)
    compose(scene)
    light(scene)
    for rods in litter(scene):
        draw(scene, rods, 0)
    for number in range(scene.rng.choice([0, 1, 1, 2, 2, 2, 3])):
        is_far = scene.rng.random() < 0.2
        # Surgeons keep a shaft clear of the organs, but now and then one lies in front of it.
        is_clear = not is_far and scene.rng.random() < 0.9
        draw(scene, instrument(scene, is_far), number + 1, is_clear)
    return Render(photograph(scene), scene.log_depth, scene.labels)
