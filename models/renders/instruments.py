"""Instruments and what they leave behind, as rods. Lengths are in radii of the shaft."""

import string
from dataclasses import replace

import cv2
import numpy as np

from .rods import Finish, Rod, unit
from .scene import Scene
from .textures import Map, Random, ratio

PLASTICS = [
    (0.2, 0.35, 0.8),
    (0.3, 0.5, 0.45),
    (0.75, 0.65, 0.4),
    (0.5, 0.3, 0.15),
    (0.6, 0.6, 0.6),
]


def tinted(rng: Random, grey: float) -> Map:
    return grey * np.exp(rng.normal(0, 0.025, 3) + rng.normal(0, 0.04) * np.array([1, 0, -1]))


def steel(rng: Random) -> Finish:
    metal, gloss = rng.uniform(0.5, 1), ratio(rng, 0.03, 0.7)
    return Finish(tinted(rng, rng.uniform(0.25, 0.7)), metal, gloss, ratio(rng, 4, 60))


def insulation(rng: Random) -> Finish:
    return Finish(tinted(rng, ratio(rng, 0.07, 0.4)), 0, ratio(rng, 0.004, 0.1), ratio(rng, 3, 50))


def ceramic(rng: Random) -> Finish:
    return Finish(tinted(rng, rng.uniform(0.65, 1.1)) * (1, 0.98, rng.uniform(0.85, 1)), 0, 0.05)


def plastic(rng: Random) -> Finish:
    return Finish(tinted(rng, rng.uniform(0.6, 1.1)) * PLASTICS[rng.integers(len(PLASTICS))])


def printed(rng: Random, finish: Finish, length: float) -> Finish:
    """With a maker's name, rings or holes."""
    marks = np.zeros((48, 480), np.uint8)
    kind = rng.integers(3)
    if kind == 0:
        name = "".join(
            rng.choice(list(string.ascii_uppercase * 2 + string.ascii_letters + " "), 14)
        )
        place, size = (int(rng.integers(10, 150)), int(rng.integers(22, 44))), rng.uniform(0.4, 1)
        cv2.putText(marks, name, place, cv2.FONT_HERSHEY_SIMPLEX, size, (255,), 2)
    step = int(rng.integers(12, 90))
    for at in range(step, step * int(rng.integers(2, 6)), step) if kind else ():
        if kind == 1:
            marks[:, at : at + step // 8] = 255
        else:
            cv2.circle(marks, (at // 2, 24), 4, (255,), -1)
    is_white = kind < 2 and rng.random() < (0.3 if finish.metal else 0.9)
    shade = rng.uniform(0.3, 1) if is_white else -0.85
    return replace(finish, marks=marks / 255 * shade, marked_length=length)


def machined(rng: Random, finish: Finish, length: float, has_teeth: bool) -> Finish:
    """With the slots and rivets of a hinge, or with teeth."""
    marks = np.zeros((32, 96), np.float32)
    for _ in range(rng.integers(0, 3) if has_teeth else rng.integers(2, 7)):
        x, y, shade = int(rng.integers(90)), int(rng.integers(6, 26)), rng.choice([-0.9, -0.9, 0.8])
        if rng.random() < 0.5:
            cv2.circle(marks, (x, y), int(rng.integers(2, 6)), (shade,), int(rng.choice([-1, 1])))
        else:
            marks[y : y + rng.integers(1, 5), x // 2 : x + rng.integers(5, 60)] = shade
    if has_teeth:
        edge = int(rng.integers(8, 32))
        marks[:edge] += np.sin(np.arange(96) * rng.uniform(0.5, 1.2)) * rng.uniform(0, 0.8)
    return replace(finish, marks=np.clip(marks, -1, 1), marked_length=length)


class Assembly:
    """Built from the shaft's end forward. `axes` holds the way ahead, and two ways across."""

    def __init__(self, rng: Random, heading: Map, radius: float) -> None:
        self.rng, self.radius = rng, radius
        side = unit(np.cross(heading, rng.normal(0, 1, 3)))
        self.axes = np.array([heading, side, np.cross(heading, side)])
        self.at = np.zeros(3)
        self.rods: list[Rod] = []

    def point(self, ahead: float, across: float = 0, up: float = 0) -> Map:
        return np.asarray(self.at + self.radius * np.array([ahead, across, up]) @ self.axes)

    def chain(self, points: list[Map], radii: list[float], finish: Finish, flat: float = 0) -> None:
        for n in range(len(points) - 1):
            ends = (radii[n + 1] * self.radius, radii[n] * self.radius)
            self.rods.append(Rod(points[n + 1], points[n], ends, finish, True, flat * self.axes[1]))

    def extend(self, length: float, radii: tuple[float, float], finish: Finish) -> None:
        ends = (radii[1] * self.radius, radii[0] * self.radius)
        self.rods.append(Rod(self.point(length), self.point(-0.4), ends, finish))
        self.at = self.point(length)

    def hook(self) -> None:
        rng, neck = self.rng, self.rng.uniform(0.25, 0.6)
        sleeve = [ceramic, ceramic, ceramic, insulation, plastic][rng.integers(5)](rng)
        self.extend(rng.uniform(1.5, 5.5), (rng.uniform(0.8, 1.05), neck), sleeve)
        self.extend(rng.uniform(0.2, 2.5), (neck, neck * 0.8), sleeve)
        reach = rng.uniform(1, 3)
        points = [self.at, self.point(reach), self.point(reach + 0.3, rng.uniform(0.8, 1.8))]
        self.chain(points, [rng.uniform(0.12, 0.25)] * 3, steel(rng))
        self.at = points[1]

    def wrist(self) -> None:
        rng = self.rng
        for _ in range(2):
            length = rng.uniform(1.5, 2.8)
            self.extend(
                length, (0.98, 0.85), machined(rng, steel(rng), length * self.radius, False)
            )
            self.rods[-1].is_rounded = True
            heading = unit(self.axes[0] + rng.normal(0, 0.45) * self.axes[2])
            self.axes = np.array([heading, np.cross(heading, self.axes[1]), self.axes[1]])

    def jaws(self) -> None:
        """Solid or fenestrated, straight or curved, shut or open."""
        rng, metal = self.rng, steel(self.rng)
        hinge = rng.uniform(1, 5)
        radii = (rng.uniform(0.85, 1), rng.uniform(0.7, 0.95))
        self.extend(hinge, radii, machined(rng, metal, hinge * self.radius, False))
        length, curve = rng.uniform(4, 10), rng.choice([0, 0, 1.5]) * rng.normal()
        opening, is_window = rng.choice([0, 0, 0.1, 0.5]) * rng.random(), rng.random() < 0.45
        last = rng.uniform(0.15, 0.5)
        radii_along = [0.34, 0.26, 0.24, 0.24] if is_window else [0.6, 0.5, 0.25 + last / 2, last]
        coat = (
            [plastic, insulation, ceramic][rng.integers(3)](rng) if rng.random() < 0.15 else metal
        )
        for side in (-1, 1):
            for rail in (-1, 1) if is_window else (0,):
                points = [
                    self.point(
                        share * length - 0.5,
                        side * (radius * 0.8 + opening * share * length),
                        rail * apart + curve * share**2,
                    )
                    for share, radius, apart in zip(
                        (0, 0.4, 0.88, 1), radii_along, (0.35, 0.55, 0.55, 0.15), strict=True
                    )
                ]
                toothed = machined(rng, metal, 0.5 * length * self.radius, True)
                self.chain(points[:2], radii_along[:2], coat, rng.uniform(0, 1))
                self.chain(points[1:], radii_along[1:], toothed, rng.uniform(0, 1))
        self.at = self.point(length - 1)


def instrument(scene: Scene, is_far: bool) -> list[Rod]:
    """One that `is_far` works in the dark at the back, and comes from behind the organs."""
    rng = scene.rng
    x, y, behind = scene.somewhere(0.75)
    angle = rng.uniform(0, 2 * np.pi)
    way = np.array([np.cos(angle), np.sin(angle)])
    if is_far:
        x, y, behind = max((scene.somewhere(0.7) for _ in range(4)), key=lambda place: place[2])
    elif rng.random() < 0.3:
        # Only the working end is in view.
        x, y = way * (scene.half_width, scene.half_height) * rng.uniform(0.55, 0.95)
        behind = scene.log_depth_at(x, y)
    gap = rng.exponential(0.18) if rng.random() < 0.45 else rng.normal(0.03, 0.03)
    tip = np.array([x, y, 1]) * np.exp(behind - min(gap, 0.6))
    # Most ports lie about level with the scope.
    port = np.array([*(way * rng.uniform(0.4, 1.4)), rng.uniform(-0.4, 0.6)]) * tip[2]
    port[:2] += tip[:2] / 2
    radius = ratio(rng, 0.024, 0.11) * tip[2] ** 0.5
    if is_far:
        tip *= 0.9
        port[2], radius = tip[2] * rng.uniform(0.4, 0.8), ratio(rng, 0.015, 0.04) * tip[2]
    heading = unit(tip - port)

    built, kind = Assembly(rng, heading, radius), rng.random()
    finishes = [insulation] * 6 + [steel] * (1 if kind < 0.3 else 6) + [plastic]
    shaft = finishes[rng.integers(len(finishes))](rng)
    if rng.random() < 0.3:
        shaft = printed(rng, shaft, radius * 30)
    built.rods.append(Rod(built.at, built.at - 6 * heading, (radius, radius), shaft))
    if kind < 0.3:
        built.hook()
    elif kind < 0.4:
        built.extend(rng.uniform(1, 4), (1, 0.95), printed(rng, steel(rng), radius * 15))
    else:
        if kind < 0.5:
            built.wrist()
        elif kind < 0.62:
            built.extend(rng.uniform(0.5, 4), (1, 0.95), [ceramic, steel][rng.integers(2)](rng))
        built.jaws()
    shift = tip - built.at
    return [replace(rod, start=rod.start + shift, end=rod.end + shift) for rod in built.rods]


def litter(scene: Scene) -> list[list[Rod]]:
    """Man-made things that are no instruments: clips, a thread, a trocar's mouth."""
    rng, things = scene.rng, []

    def beside_tissue(reach: float, radius: float) -> Assembly:
        x, y, behind = scene.somewhere(reach)
        built = Assembly(rng, unit(rng.normal(0, 1, 3) * (1, 1, 0.2)), radius)
        built.at = np.array([x, y, 1]) * np.exp(behind - 0.03)
        return built

    if rng.random() < 0.15:
        clips = beside_tissue(0.6, ratio(rng, 0.006, 0.016))
        finish = [steel, steel, ceramic, plastic][rng.integers(4)](rng)
        for n in range(rng.integers(1, 5)):
            clips.chain(
                [clips.point(0, 5 * n), clips.point(11, 5 * n + rng.normal())], [1, 1], finish
            )
        things.append(clips.rods)
    if rng.random() < 0.05:
        thread, bend = beside_tissue(0.8, 0.003), rng.normal(0, 3)
        points = [thread.point(25 * n, bend * n * n) for n in range(-5, 6)]
        thread.chain(points, [1] * len(points), [plastic, ceramic][rng.integers(2)](rng))
        things.append(thread.rods)
    if rng.random() < 0.03:
        trocar = beside_tissue(0.9, ratio(rng, 0.05, 0.1))
        trocar.at[2] -= trocar.radius
        trocar.extend(rng.uniform(1, 3), (1, 1), printed(rng, plastic(rng), 10 * trocar.radius))
        things.append(trocar.rods)
    return things
