"""A folder of renders, which `lap4d learn` reads."""

import json
from functools import cache, partial
from multiprocessing import Pool
from pathlib import Path

import cv2
import numpy as np

from . import Render, Textures, render
from .scene import SIDE
from .textures import Map, Random, blurred, ratio

SEED = 0
FOR_HEAD, FOR_CUES = range(500), range(500, 650)


@cache
def textures() -> Textures:
    return Textures(np.random.default_rng(SEED))


def a_moment_later(made: Render, rng: Random) -> Map:
    """The scope drifts, tissue breathes or is pulled, and most instruments go their own way."""
    y, x = np.indices((SIDE, SIDE), np.float32)
    drift = rng.normal(0, ratio(rng, 0.2, 4), 2)
    strain = cv2.resize(rng.normal(0, ratio(rng, 0.3, 4), (4, 4, 2)), (SIDE, SIDE))
    flow = (blurred(strain, 20) + drift).astype(np.float32)
    covered = cv2.dilate(made.instruments, np.ones((5, 5), np.uint8))
    bare = cv2.inpaint(made.picture, covered, 2, cv2.INPAINT_TELEA)
    later = cv2.remap(bare, x - flow[..., 0], y - flow[..., 1], 1, borderMode=cv2.BORDER_REFLECT)
    for number in np.unique(made.instruments)[1:]:
        shift = drift + rng.normal(0, ratio(rng, 0.3, 10), 2)
        across, down = x - float(shift[0]), y - float(shift[1])
        moved, mask = (
            cv2.remap(layer, across, down, order, borderMode=cv2.BORDER_REPLICATE)
            for layer, order in ((made.picture, cv2.INTER_LINEAR), (covered, cv2.INTER_NEAREST))
        )
        later[mask == number] = moved[mask == number]
    return np.where(np.isnan(made.log_depth)[..., None], made.picture, later)


def save(folder: Path, moving: bool, index: int) -> None:
    cv2.setNumThreads(1)
    made = render(SEED, index, textures())
    cv2.imwrite(str(folder / f"images/{index}.png"), made.picture[..., ::-1])
    if moving:
        later = a_moment_later(made, np.random.default_rng(index))
        cv2.imwrite(str(folder / f"later/{index}.png"), later[..., ::-1])
    cv2.imwrite(str(folder / f"masks/{index}.png"), made.instruments)


def stock(folder: Path, indices: range, moving: bool = False) -> Path:
    """Renders what the folder lacks. With `moving`, each picture gets a second one in `later`."""
    for part in ("images", "masks", "later"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    classes = {str(number): "instrument" for number in (1, 2, 3)}
    (folder / "masks/classes.json").write_text(json.dumps(classes))
    missing = [index for index in indices if not (folder / f"masks/{index}.png").exists()]
    with Pool() as pool:
        pool.map(partial(save, folder, moving), missing, chunksize=10)
    return folder
