"""Seeded procedural endoscopic pictures with exact depth, which the built-in depth head learns from.

A scene is a stack of height fields in one z-buffer: a tilted bed of tissue, perhaps a far wall,
organs, tubes and instruments. It is lit from beside the lens and passed through a crude camera.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]

WIDTH, HEIGHT = 252, 224
TILE = 384
TILES = 12

# Colours as a display shows them, with how strongly each tissue has vessels and lobules.
TISSUES = [
    ((0.48, 0.22, 0.22), 0.15, 0.15),  # liver
    ((0.36, 0.17, 0.20), 0.10, 0.20),  # congested liver, spleen
    ((0.92, 0.68, 0.30), 0.35, 0.80),  # fat
    ((0.88, 0.72, 0.50), 0.40, 0.60),  # pale fat
    ((0.76, 0.74, 0.70), 0.80, 0.05),  # gallbladder, fascia
    ((0.86, 0.58, 0.56), 0.70, 0.10),  # bowel, stomach
    ((0.68, 0.40, 0.40), 0.70, 0.10),  # peritoneum
    ((0.66, 0.50, 0.56), 0.40, 0.10),  # kidney
    ((0.66, 0.26, 0.22), 0.30, 0.40),  # muscle, dissected tissue
    ((0.88, 0.76, 0.74), 0.50, 0.25),  # connective tissue
]
STAINS = [(0.42, 0.05, 0.07), (0.90, 0.70, 0.35), (0.88, 0.80, 0.78), (0.25, 0.17, 0.12)]


def noise(rng: np.random.Generator, falloff: float, lowest: float, stretch: float = 1) -> Map:
    """A tileable field of unit variance whose spectrum falls as frequency ** -falloff."""
    fy = np.fft.fftfreq(TILE)[:, None] * TILE * stretch
    fx = np.fft.rfftfreq(TILE)[None, :] * TILE
    amplitude = (fx**2 + fy**2 + lowest**2) ** (-falloff / 2)
    field = np.fft.irfft2(amplitude * np.exp(2j * np.pi * rng.random(amplitude.shape)))
    return ((field - field.mean()) / field.std()).astype(np.float32)


def vessels(rng: np.random.Generator) -> Map:
    """Branching trees, 1 on a vessel and 0 elsewhere."""
    canvas = np.zeros((2 * TILE, 2 * TILE), np.uint8)
    roots = int(rng.integers(5, 22))
    open_ends = [
        (rng.random(2) * 2 * TILE, rng.uniform(0, 6.3), rng.uniform(1.5, 5)) for _ in range(roots)
    ]
    while open_ends:
        at, heading, width = open_ends.pop()
        while width > 0.7:
            heading += rng.normal(0, 0.3)
            to = at + 9 * np.array([np.cos(heading), np.sin(heading)])
            ends = [(int(x), int(y)) for x, y in (at, to)]
            shade = int(min(255, 90 + 55 * width))
            cv2.line(canvas, ends[0], ends[1], (shade,), max(1, round(width)), cv2.LINE_AA)
            at, width = to % (2 * TILE), width * 0.965
            if rng.random() < 0.11:
                open_ends.append((at, heading + rng.choice([-0.9, 0.9]), width * 0.65))
    small = cv2.resize(canvas, (TILE, TILE), interpolation=cv2.INTER_AREA)
    return (small / 255).astype(np.float32)


def lobules(rng: np.random.Generator) -> Map:
    """Rounded cells of unit variance with creases between them."""
    seeds = (rng.random((TILE, TILE)) > rng.uniform(0.001, 0.008)).astype(np.uint8)
    cells = -(cv2.distanceTransform(seeds, cv2.DIST_L2, 5) ** 1.5)
    return ((cells - cells.mean()) / cells.std()).astype(np.float32)


class Textures:
    """Tiles that every picture samples at its own place, angle and scale."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.smooth = [noise(rng, rng.uniform(2.6, 3.6), 4) for _ in range(TILES)]
        self.detail = [
            np.dstack(
                [
                    noise(rng, rng.uniform(1.0, 1.9), 5, rng.choice([1, 1, 4])),
                    vessels(rng),
                    lobules(rng),
                    noise(rng, rng.uniform(1.6, 2.4), 3),
                ]
            )
            for _ in range(TILES)
        ]


@dataclass
class Material:
    colour: NDArray[np.float64]
    vessels: float = 0
    lobules: float = 0
    is_tissue: bool = True


class Scene:
    """A z-buffer of log depth, and the material that each pixel shows."""

    def __init__(self, rng: np.random.Generator, textures: Textures) -> None:
        self.rng, self.textures = rng, textures
        # Pictures of any shape are stretched to the network's size, so pixels are not square.
        aspect = float(np.exp(rng.uniform(np.log(0.85), np.log(1.8))))
        self.half_width = float(np.tan(np.radians(rng.uniform(50, 85)) / 2))
        self.half_height = self.half_width / aspect
        self.x, self.y = np.meshgrid(
            np.linspace(-self.half_width, self.half_width, WIDTH, dtype=np.float32),
            np.linspace(-self.half_height, self.half_height, HEIGHT, dtype=np.float32),
        )
        self.log_depth = np.full((HEIGHT, WIDTH), 9, np.float32)
        self.shows = np.zeros((HEIGHT, WIDTH), np.uint8)
        self.materials: list[Material] = []

    def turned(self, x: Map, y: Map, angle: float) -> tuple[Map, Map]:
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        return x * cos + y * sin, y * cos - x * sin

    def sample(self, tiles: list[Map], x: Map, y: Map, scale: float) -> Map:
        u, v = self.turned(x * scale, y * scale, self.rng.uniform(0, 6.3))
        left, top = (self.rng.random(2) * TILE).tolist()
        tile = tiles[self.rng.integers(len(tiles))]
        found = cv2.remap(tile, u + left, v + top, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return np.asarray(found, np.float32)

    def waves(self, scale: float) -> Map:
        """A smooth random field with about `scale` / 60 hills across the picture."""
        coarse = self.sample(self.textures.smooth, self.x[::4, ::4], self.y[::4, ::4], scale)
        field = cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
        return np.asarray(cv2.GaussianBlur(field, (0, 0), 1.5), np.float32)

    def tissue(self) -> Material:
        rng = self.rng
        if self.materials and rng.random() < 0.3:
            return self.materials[rng.integers(len(self.materials))]
        colour, veined, lobed = TISSUES[rng.integers(len(TISSUES))]
        tint = np.exp(rng.normal(0, 0.04, 3) + rng.normal(0, 0.1))
        return Material(tint * colour, veined * rng.uniform(0.2, 1.7), lobed * rng.uniform(0, 1.3))

    def add(
        self, log_depth: NDArray[Any], inside: NDArray[np.bool_] | bool, material: Material
    ) -> None:
        nearer = inside & (log_depth < self.log_depth)
        np.copyto(self.log_depth, log_depth, where=nearer)
        self.shows[nearer] = len(self.materials)
        self.materials.append(material)

    def somewhere(self, reach: float) -> tuple[float, float, float]:
        """A direction, perhaps outside the picture, and the log depth seen nearest to it."""
        across, down = self.rng.uniform(-reach, reach, 2).tolist()
        row = int(np.clip((down + 1) / 2, 0, 1) * (HEIGHT - 1))
        column = int(np.clip((across + 1) / 2, 0, 1) * (WIDTH - 1))
        return across * self.half_width, down * self.half_height, float(self.log_depth[row, column])

    def add_bed(self, relief: float, pitch: float) -> None:
        rng = self.rng
        x, y = self.turned(self.x, self.y, rng.normal(0, 0.35))
        facing = 1 + y * float(np.tan(pitch)) + x * rng.normal(0, 0.2)
        bowl = rng.normal(-0.08, 0.18) * (self.x**2 + self.y**2)
        hills = self.waves(rng.uniform(40, 130)) * relief
        folds = np.sqrt(self.waves(rng.uniform(40, 160)) ** 2 + rng.uniform(0.002, 0.1))
        folds *= relief * rng.uniform(-0.3, 1.2)
        self.add(-np.log(np.maximum(facing, 0.25)) + bowl + hills - folds, True, self.tissue())

    def add_wall(self) -> None:
        rng = self.rng
        dome = -rng.uniform(0.1, 0.7) * ((self.x - rng.normal(0, 0.3)) ** 2 + self.y**2)
        lean = self.y * rng.uniform(0, 0.8) + self.x * rng.normal(0, 0.25)
        wall = rng.uniform(0.25, 0.9) + dome + lean + 0.025 * self.waves(70)
        self.add(wall, True, self.tissue())

    def add_organ(self, relief: float, lift: float) -> None:
        rng = self.rng
        x, y, behind = self.somewhere(1.1)
        radius = self.half_width * float(np.exp(rng.uniform(np.log(0.25), np.log(1.2))))
        u, v = self.turned(self.x - x, self.y - y, rng.uniform(0, 6.3))
        narrow = radius * rng.uniform(0.4, 1)
        outline = self.waves(rng.uniform(40, 110))
        reach = (u / radius) ** 2 + (v / narrow) ** 2 + outline * rng.uniform(0.08, 0.35)
        # A low exponent makes a flat lobe with a rounded edge, a high one a mound.
        bulge = np.maximum(1 - reach, 1e-6) ** rng.choice([0.3, 0.5, 0.5, 0.8, 1.3])
        lean = (self.x - x) * rng.normal(0, 0.25) + (self.y - y) * rng.normal(-0.25, 0.3)
        surface = (
            behind - lift + lean - bulge * narrow * rng.uniform(0.25, 0.9) * min(1, 12 * relief)
        )
        surface += self.waves(rng.uniform(60, 170)) * relief * rng.uniform(0.05, 0.4)
        self.add(surface, reach < 1, self.tissue())

    def add_tube(self) -> None:
        rng = self.rng
        x, y, behind = self.somewhere(0.8)
        u, v = self.turned(self.x - x, self.y - y, rng.uniform(0, 6.3))
        radius = self.half_width * rng.uniform(0.03, 0.2)
        flare = 1 + rng.uniform(0, 5) * u**2
        offset = (v + rng.normal(0, 0.7) * u**2 + 0.025 * self.waves(70)) / (radius * flare)
        bulge = np.sqrt(np.maximum(1 - offset**2, 0)) * radius
        surface = behind - rng.uniform(0, 0.1) - bulge + u * rng.normal(0, 0.3) + 0.6 * u**2
        self.add(surface, np.abs(offset) < 1, self.tissue())

    def add_instrument(self) -> None:
        rng = self.rng
        x, y, behind = self.somewhere(0.7)
        u, v = self.turned(self.x - x, self.y - y, rng.uniform(0, 6.3))
        tip = behind - 0.02 - rng.exponential(0.15) * (rng.random() < 0.5)
        nearness = np.maximum(1 + u * rng.uniform(0.2, 2), 0.2)
        radius = float(np.clip(rng.uniform(0.02, 0.07) * np.exp(-tip), 0.012, 0.12))
        axis = tip - np.log(nearness)
        jaws = radius * rng.uniform(3, 8)
        grey = rng.choice([0.12, 0.2, 0.3, 0.6]) * np.exp(rng.normal(0, 0.04, 3))
        offset = v / (radius * nearness)
        bulge = np.sqrt(np.maximum(1 - offset**2, 0)) * radius * nearness
        self.add(axis - bulge, (np.abs(offset) < 1) & (u > jaws), Material(grey, is_tissue=False))
        opening = max(0, rng.normal(0.05, 0.25))
        offset = (np.abs(v) - opening * (jaws - u)) / (radius * (0.35 + 0.6 * np.abs(u) / jaws))
        bulge = np.sqrt(np.maximum(1 - offset**2, 0)) * radius * 0.7
        steel = Material(np.full(3, rng.uniform(0.3, 0.85)), lobules=1, is_tissue=False)
        self.add(axis - bulge, (np.abs(offset) < 1) & (u > 0) & (u <= jaws), steel)


def compose(rng: np.random.Generator, textures: Textures) -> Scene:
    """An overview of the cavity, or a close view of one site."""
    scene = Scene(rng, textures)
    overview = rng.random() < 0.4
    relief = rng.uniform(0.04, 0.11) if overview else rng.uniform(0.015, 0.08)
    # The scope comes in from above at a slant, so the bottom of the picture tends to be nearer.
    pitch = rng.normal(38, 14) if overview else rng.normal(16, 16)
    scene.add_bed(relief, np.radians(np.clip(pitch, -30, 62)))
    if overview:
        scene.add_wall()
    for _ in range(rng.integers(1, 7) if overview else rng.integers(0, 7)):
        scene.add_organ(relief, rng.exponential(relief) - 0.4 * relief)
    for _ in range(rng.choice([0, 0, 0, 1, 2])):
        scene.add_tube()
    for _ in range(rng.choice([0, 0, 1, 1, 2])):
        scene.add_instrument()
    return scene


def slope(field: Map, axis: int) -> Map:
    """The gentler of the two one-sided differences, so that an edge does not shade what is behind."""
    step = np.diff(field, axis=axis)
    before = np.concatenate([step.take([0], axis), step], axis)
    after = np.concatenate([step, step.take([-1], axis)], axis)
    return np.where(np.abs(before) < np.abs(after), before, after)


def paint(scene: Scene, depth: Map) -> tuple[Map, Map]:
    """Linear albedo, and the fine relief that breaks up highlights."""
    rng = scene.rng
    # Textures are fixed in space, so they shrink with distance and crowd on slopes.
    x = scene.x * depth + depth * rng.normal(0, 0.25)
    y = scene.y * depth - depth * rng.uniform(0, 0.6)
    albedo = np.zeros((HEIGHT, WIDTH, 3), np.float32)
    bumps = np.zeros((HEIGHT, WIDTH), np.float32)
    grain = float(np.exp(rng.uniform(np.log(70), np.log(260))))
    for index, material in enumerate(scene.materials):
        here = scene.shows == index
        if not here.any():
            continue
        scale = grain * rng.uniform(0.7, 1.4)
        found = scene.sample(scene.textures.detail, x, y, scale)[here]
        mottle, veins, cells, patches = found.T
        shade = np.exp(mottle * rng.uniform(0.01, 0.11) + cells * material.lobules * 0.04)
        colour = material.colour.astype(np.float32) * shade[:, None]
        if material.is_tissue:
            colour *= np.exp(patches[:, None] * (rng.normal(0, 0.03, 3) + rng.normal(0, 0.05)))
            edge = patches + mottle * rng.uniform(0, 0.6) - rng.uniform(0.2, 3)
            stain = np.clip(edge * rng.uniform(0.7, 5), 0, rng.uniform(0.4, 1))[:, None]
            colour += (np.array(STAINS[rng.integers(len(STAINS))], np.float32) - colour) * stain
            vessel = np.array([0.5, 0.1, rng.uniform(0.1, 0.35)], np.float32)
            colour += (vessel - colour) * np.minimum(veins * material.vessels, 1)[:, None]
        albedo[here] = colour * colour
        bumps[here] = (cells * material.lobules * 1.2 + mottle * rng.uniform(0.05, 0.5)) / scale
    return albedo, bumps


def light(scene: Scene) -> Map:
    """Linear radiance under a lamp beside the lens."""
    rng, x, y = scene.rng, scene.x, scene.y
    log_depth = scene.log_depth - np.median(scene.log_depth[::4, ::4])
    albedo, bumps = paint(scene, np.exp(log_depth))
    rough = log_depth - bumps * rng.uniform(0.2, 1.2)
    along_x = slope(rough, 1) * (WIDTH / 2 / scene.half_width)
    along_y = slope(rough, 0) * (HEIGHT / 2 / scene.half_height)
    normal_z = 1 + x * along_x + y * along_y
    ray = np.sqrt(1 + x * x + y * y)
    lamp_x, lamp_y = rng.normal(0, 0.06, 2).tolist()
    facing = (1 + along_x * lamp_x + along_y * lamp_y) / ray
    facing = np.clip(facing / np.sqrt(along_x**2 + along_y**2 + normal_z**2), 0, 1)
    # Cameras flatten the inverse square law by different amounts, and lamps differ in spread.
    beam = (x - rng.normal(0, 0.12)) ** 2 + (y - rng.normal(0, 0.12)) ** 2
    lamp = np.exp(-log_depth * rng.uniform(0.7, 2.2) - beam * rng.uniform(0, 1) ** 2 * 2)
    around = cv2.resize(cv2.GaussianBlur(log_depth[::4, ::4], (0, 0), 2), (WIDTH, HEIGHT))
    lamp *= np.exp(-np.clip(log_depth - around, 0, 0.15) * rng.uniform(0, 6))
    wrap = rng.uniform(0.05, 0.5)
    direct = albedo * (lamp * (wrap + (1 - wrap) * facing))[..., None]
    bounce = direct[::8, ::8].mean((0, 1)) * albedo * rng.uniform(0, 0.6)
    gloss = np.exp((facing - 1) * float(np.exp(rng.uniform(np.log(60), np.log(900)))))
    gloss = gloss * rng.uniform(0, 2.2) + facing**12 * rng.uniform(0, 0.04)
    return np.asarray(direct + bounce + (gloss * lamp)[..., None], np.float32)


def photograph(scene: Scene, radiance: Map) -> NDArray[np.uint8]:
    """Exposure, white balance, smoke, blur, noise, a round border and compression."""
    rng = scene.rng
    level = float(np.quantile(radiance[::4, ::4].max(2), 0.8))
    picture: NDArray[Any] = radiance * (
        np.exp(rng.normal(0, 0.07, 3)) * rng.uniform(0.22, 0.85) / level
    )
    if rng.random() < 0.15:
        picture += (np.exp(0.5 * scene.waves(60)) * rng.uniform(0, 0.07))[..., None]
    picture = cv2.GaussianBlur(picture.astype(np.float32), (0, 0), rng.uniform(0.4, 1))
    picture = cv2.pow(np.clip(picture, 0, 1), rng.uniform(0.42, 0.68))
    grey = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[..., None]
    picture = grey + (picture - grey) * rng.uniform(0.65, 1.25)
    picture = picture + (picture - cv2.GaussianBlur(picture, (0, 0), 1.2)) * rng.uniform(0, 1.2)
    picture = picture + rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 0.012)
    if rng.random() < 0.2:
        outside = np.hypot(scene.x, scene.y) > scene.half_width * rng.uniform(1, 1.2)
        picture[outside] = 0.02
        scene.log_depth[outside] = np.nan
    pixels = np.clip(picture * 255, 0, 255).astype(np.uint8)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 98))]
    stored = cv2.imencode(".jpg", pixels[..., ::-1], quality)[1]
    return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB), np.uint8)


def render(seed: int, index: int, textures: Textures) -> tuple[NDArray[np.uint8], Map]:
    """An RGB picture and its log depth, which is NaN on the black border."""
    scene = compose(np.random.default_rng([seed, index]), textures)
    picture = photograph(scene, light(scene))
    return picture, scene.log_depth
