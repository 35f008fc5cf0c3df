"""The cavity and what lies in it: organs, fat, stretched sheets, ducts, gauze and bags."""

import numpy as np

from .scene import Scene, Tissue, turned
from .textures import Map, Random, floats, ramp, ratio

LIVERS = [
    Tissue((0.50, 0.24, 0.25), 0.05, 0.03, 0.05),
    Tissue((0.36, 0.19, 0.21), 0.05, 0.05, 0.05),
    Tissue((0.42, 0.30, 0.26), 0.05, 0.05, 0.05),
    Tissue((0.66, 0.30, 0.32), 0.10, 0.05, 0.05),
]
FATS = [
    Tissue((0.92, 0.62, 0.26), 0.6, 0.9, 0.1),
    Tissue((0.85, 0.68, 0.42), 0.5, 0.6, 0.2),
    Tissue((0.88, 0.55, 0.36), 0.7, 0.5, 0.3, raw=0.3),
]
MEMBRANES = [
    Tissue((0.76, 0.74, 0.70), 0.8, 0.05, 0.5),  # gallbladder
    Tissue((0.56, 0.58, 0.64), 0.8, 0.05, 0.4),  # a thin one, full of bile
    Tissue((0.86, 0.80, 0.64), 0.5, 0.15, 0.6),  # a fatty one
    Tissue((0.88, 0.78, 0.76), 0.5, 0.15, 1.0, raw=0.3),  # connective tissue
    Tissue((0.68, 0.52, 0.58), 0.8, 0.10, 0.7, raw=0.4),  # an inflamed sheet
    Tissue((0.86, 0.58, 0.56), 0.8, 0.05, 0.2),  # bowel, stomach
    Tissue((0.70, 0.46, 0.42), 0.9, 0.05, 0.5),  # peritoneum
    Tissue((0.70, 0.30, 0.26), 0.4, 0.30, 0.9, raw=0.8),  # muscle
]
GAUZE = Tissue((0.88, 0.76, 0.76), 0, 0.8, 0.4, raw=0.3, weave=1)
BAG = Tissue((0.80, 0.77, 0.77), 0, 0.3, 1.5)


def pick(rng: Random, kinds: list[Tissue]) -> Tissue:
    kind = kinds[rng.integers(len(kinds))]
    tint = np.exp(rng.normal(0, 0.03, 3) + rng.normal(0, 0.16))
    # A few odd colours stand for stains, drapes and the pads of a training bench.
    red, green, blue = rng.uniform(0.1, 0.8, 3) if rng.random() < 0.01 else tint * kind.colour
    vessels, lobules, fibres = rng.uniform(0.2, 1.6, 3) * (kind.vessels, kind.lobules, kind.fibres)
    raw = kind.raw * rng.uniform(0, 1.5)
    return Tissue((red, green, blue), vessels, lobules, fibres, raw, kind.weave)


def fixed(scene: Scene, log_depth: Map, angle: float) -> tuple[Map, Map]:
    """Coordinates on a surface, so that its detail shrinks with distance and crowds on slopes."""
    depth = np.exp(np.clip(log_depth, -1.5, 1.5))
    x = (scene.x + scene.rng.normal(0, 0.25)) * depth
    return turned(x, (scene.y - scene.rng.uniform(0, 0.6)) * depth, angle)


def add_bed(scene: Scene, relief: float, pitch: float) -> None:
    rng = scene.rng
    x, y = turned(scene.x, scene.y, rng.normal(0, 0.35))
    facing = 1 + y * float(np.tan(pitch)) + x * rng.normal(0, 0.2)
    bowl = rng.normal(-0.2, 0.25) * (x**2 + y**2)
    hills = scene.waves(rng.uniform(40, 130)) * relief
    folds = np.sqrt(scene.waves(rng.uniform(40, 160)) ** 2 + rng.uniform(0.002, 0.1))
    folds *= relief * rng.uniform(-0.3, 1.2)
    surface = -np.log(np.maximum(facing, 0.25)) + bowl + hills - folds
    along = fixed(scene, surface, rng.uniform(0, 6.3))
    scene.add(surface, np.ones_like(x), pick(rng, LIVERS + FATS + MEMBRANES[2:]), along)


def add_wall(scene: Scene) -> None:
    rng, x, y = scene.rng, scene.x, scene.y
    dome = -rng.uniform(0.1, 0.9) * ((x - rng.normal(0, 0.3)) ** 2 + y**2)
    lean = y * rng.uniform(-0.1, 0.7) + x * rng.normal(0, 0.25)
    wall = rng.uniform(0.1, 0.8) + dome + lean + 0.03 * scene.waves(80)
    scene.add(wall, np.ones_like(x), pick(rng, MEMBRANES[4:]), fixed(scene, wall, rng.normal()))


def add_organ(scene: Scene, relief: float, tissue: Tissue, lift: float = 0) -> None:
    rng = scene.rng
    x, y, behind = scene.somewhere(1.1)
    radius, angle = scene.half_width * ratio(rng, 0.3, 1.4), rng.uniform(0, 6.3)
    u, v = turned(scene.x - x, scene.y - y, angle)
    narrow = radius * rng.uniform(0.4, 1)
    lumps = scene.rags(ratio(rng, 60, 200)) * min(1, tissue.lobules + tissue.raw)
    outline = scene.waves(rng.uniform(40, 110)) * rng.uniform(0.08, 0.35) + 0.15 * lumps
    inside = 1 - (u / radius) ** 2 - (v / narrow) ** 2 + outline
    # A low exponent makes a flat lobe with a rounded edge, a high one a mound.
    bulge = np.maximum(inside, 1e-6) ** float(rng.choice([0.3, 0.5, 0.5, 0.8, 1.3]))
    bulge *= narrow * rng.uniform(0.25, 0.9) * min(1, 10 * relief)
    lean = (scene.x - x) * rng.normal(0, 0.25) + (scene.y - y) * rng.normal(-0.25, 0.3)
    surface = behind - lift - rng.exponential(relief) + relief + lean - bulge
    surface += scene.waves(rng.uniform(60, 170)) * relief * rng.uniform(0.05, 0.4)
    scene.add(surface, inside, tissue, fixed(scene, surface, angle))


def add_sheet(scene: Scene) -> None:
    """A ligament, or an organ that is pulled up into a tent. Its edges are nearly straight."""
    rng = scene.rng
    x, y, behind = scene.somewhere(0.9)
    u, v = turned(scene.x - x, scene.y - y, rng.uniform(0, 6.3))
    width = rng.uniform(0.02, 0.15) + np.abs(u) * floats(
        np.where(u > 0, rng.random(), rng.random())
    )
    width += rng.uniform(0, 1) * u**2
    tissue = pick(rng, MEMBRANES + FATS[1:])
    v = v + rng.normal(0, 0.3) * u**2 + rng.uniform(0.005, 0.03) * scene.waves(100)
    offset = (v + scene.rags(200) * rng.uniform(0, 0.02) * (0.2 + tissue.raw)) / width
    pleats = scene.sample(scene.textures.smooth, u * 30, offset * rng.uniform(20, 70))
    bulge = np.sqrt(np.maximum(1 - offset**2, 0)) * rng.uniform(0.1, 0.7) + 0.04 * pleats
    surface = behind - rng.uniform(0.02, 0.25) - bulge * np.minimum(width, 0.3)
    surface += u * rng.normal(0, 0.3) + v * rng.normal(0, 0.4) + rng.uniform(0, 0.8) * u**2
    scene.add(surface, 1 - offset**2, tissue, (u * 0.7, v / np.sqrt(width) * 0.5))


def add_duct(scene: Scene) -> None:
    """Thin or thick, bent or straight: the thing that is likeliest to pass for a shaft."""
    rng = scene.rng
    x, y, behind = scene.somewhere(0.8)
    u, v = turned(scene.x - x, scene.y - y, rng.uniform(0, 6.3))
    radius = scene.half_width * ratio(rng, 0.02, 0.22)
    v = v + rng.normal(0, 0.5) * u**2 + rng.uniform(0.003, 0.03) * scene.waves(90)
    width = radius * (1 + rng.uniform(0, 6) * u**2 + 0.1 * np.tanh(scene.rags(150)))
    bulge = np.sqrt(np.maximum(1 - (v / width) ** 2, 0)) * radius
    surface = behind - rng.uniform(0, 0.1) - bulge + u * rng.normal(0, 0.3) + 0.6 * u**2
    scene.add(surface, width - np.abs(v), pick(rng, MEMBRANES + FATS[1:]), (u, v))


def dissect(scene: Scene) -> None:
    """Opens the tissue around one place, with windows into the dark behind it."""
    rng = scene.rng
    x, y, _ = scene.somewhere(0.6)
    u, v = turned(scene.x - x, scene.y - y, rng.uniform(0, 6.3))
    radius = scene.half_width * rng.uniform(0.25, 0.9)
    site = ramp(np.hypot(u, v * rng.uniform(1, 2)) / radius + 0.2 * scene.rags(90), 1, 0.7)
    scale = ratio(rng, 70, 200)
    strands = scene.sample(scene.textures.ragged, u * scale / rng.uniform(1, 3), v * scale)
    holes = ramp(strands - rng.uniform(0.5, 1.5), 0, 0.3) * site
    scene.log_depth += holes * rng.uniform(0.03, 0.25) + site * strands * rng.uniform(0.003, 0.012)
    for share, kinds in ((site * rng.uniform(0.3, 1), MEMBRANES + FATS), (holes * 0.8, LIVERS)):
        tissue = pick(rng, kinds)
        fields = floats([*tissue.colour, 0.5, 0.4, 1, rng.uniform(0.5, 1.3), 0])
        scene.tissue += share[::2, ::2, None] * (fields - scene.tissue)


def compose(scene: Scene) -> None:
    """An overview of the cavity, or a close view of one site."""
    rng = scene.rng
    overview = rng.random() < 0.45
    relief = rng.uniform(0.03, 0.09) if overview else rng.uniform(0.015, 0.07)
    # The scope comes in from above at a slant, so the bottom of the picture tends to be nearer.
    pitch = rng.normal(36, 14) if overview else rng.normal(18, 15)
    add_bed(scene, relief, np.radians(np.clip(pitch, -30, 62)))
    if overview:
        add_wall(scene)
    for _ in range(rng.integers(1, 6)):
        add_organ(scene, relief, pick(rng, [LIVERS, FATS, MEMBRANES][rng.integers(3)]))
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        add_sheet(scene)
    for _ in range(rng.choice([0, 1, 1, 2]) * (not overview)):
        dissect(scene)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        add_duct(scene)
    if rng.random() < 0.12:
        add_organ(scene, relief, pick(rng, [GAUZE, BAG]))
    if rng.random() < 0.2:
        # Something hangs before the lens, burns out, and leaves the rest in the dark.
        add_organ(scene, relief, pick(rng, FATS + MEMBRANES), rng.uniform(0.3, 0.8))
