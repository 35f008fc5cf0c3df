"""From radiance to a stored picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from .scene import Scene
from .textures import Map, blurred, floats, ramp, ratio


def photograph(scene: Scene) -> NDArray[np.uint8]:
    """Exposure, white balance, glare, smoke, blur, a round border, noise and compression."""
    rng = scene.rng
    level = float(np.quantile(scene.radiance[::4, ::4].max(2), rng.uniform(0.8, 0.97)))
    balance = rng.normal(0, 0.05, 3) + rng.normal(0.08, 0.12) * np.array([1, -0.6, 0])
    picture: Map = scene.radiance * floats(np.exp(balance) * ratio(rng, 0.25, 1.1) / level)
    picture += blurred(np.minimum(picture, 3), ratio(rng, 4, 40)) * ratio(rng, 0.01, 0.2)
    if rng.random() < 0.2:
        smoke = np.exp(0.6 * scene.waves(ratio(rng, 40, 200))) * ratio(rng, 0.005, 0.06)
        picture += smoke[..., None]
    picture = floats(cv2.GaussianBlur(picture, (0, 0), ratio(rng, 0.4, 1)))
    # Near things, and all things behind a smeared lens, are out of focus.
    soft = ramp(-scene.log_depth + 0.1 * scene.waves(50) + rng.normal(0, 0.2), 0.3, 0.9)
    picture += (blurred(picture, rng.uniform(1.5, 3.5)) - picture) * soft[..., None]
    if rng.random() < 0.55:
        x, y = scene.x - rng.normal(0, 0.02), scene.y - rng.normal(0, 0.03)
        radius = np.hypot(x, y) / scene.half_width / rng.uniform(1, 1.15)
        picture *= ramp(radius, 1, 1 - ratio(rng, 0.005, 0.05))[..., None]
        scene.log_depth[radius > 1] = np.nan
        scene.labels[radius > 1] = 0
    picture = floats(cv2.pow(np.clip(picture, 0, 1), rng.uniform(0.45, 0.7)))
    grey = floats(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))[..., None]
    picture = grey + (picture - grey) * rng.uniform(0.65, 1.25)
    picture += (grey - cv2.GaussianBlur(grey, (0, 0), 1.3)[..., None]) * rng.uniform(0, 1.5)
    picture += rng.standard_normal(grey.shape, np.float32) * rng.uniform(0, 0.012)
    # Recorders lift the blacks, or crush them.
    picture += floats(rng.exponential(0.012, 3) - rng.exponential(0.02))
    pixels = np.clip(picture * 255, 0, 255).astype(np.uint8)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 98))]
    stored = cv2.imencode(".jpg", pixels[..., ::-1], quality)[1]
    return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR_RGB), np.uint8)
