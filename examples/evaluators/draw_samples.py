"""Draws the cartoon that the evaluators' samples ask about. Needs NumPy, Pillow and ffmpeg."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

HERE = Path(__file__).parent
SIZE = (192, 144)
FPS = 5
SAMPLES = 63
OUT_OF_VIEW = 52


def picture(time_s: float) -> Image.Image:
    """A grasper comes from the left, grips at 3 s, pulls up until 7 s, lets go and slips out."""
    image = Image.new("RGB", SIZE, (120, 45, 45))
    draw = ImageDraw.Draw(image)
    times = [0, 3, 7, 8, 10.2, 10.4, 10.6, 12.6]
    x = float(np.interp(time_s, times, [20, 96, 96, 80, 6, -20, 6, 40]))
    y = float(np.interp(time_s, times, [50, 84, 44, 44, 50, 50, 50, 50]))
    is_gripping = 3 <= time_s <= 7
    draw.ellipse((50, 82, 150, 136), fill=(150, 175, 110))
    if is_gripping:
        draw.polygon([(68, 96), (x, y), (128, 96)], fill=(150, 175, 110))
    draw.line((x - 130, y - 30, x - 14, y - 3), fill=(50, 52, 58), width=9)
    for side in (-1, 1):
        opening = side * (1 if is_gripping else 7)
        draw.line((x - 14, y - 3, x, y + opening), fill=(205, 210, 215), width=3)
    return image


def main() -> None:
    frames = b"".join(picture(index / FPS).tobytes() for index in range(SAMPLES))
    source = f"-f rawvideo -pix_fmt rgb24 -s {SIZE[0]}x{SIZE[1]} -r {FPS} -i -"
    encoding = "-pix_fmt yuv420p -crf 24 -bitexact"
    command = f"ffmpeg -v error -y {source} {encoding}".split()
    subprocess.run([*command, str(HERE / "demo.mp4")], input=frames, check=True)

    for index, time_s in [(1, 2.0), (2, 6.0)]:
        picture(time_s).save(HERE / "m3cot" / "images" / f"{index}.png", optimize=True)
    picture(9.0).save(HERE / "m3cot" / "images" / "3.png", optimize=True)
    picture(6.0).save(HERE / "surgraw" / "pull.png", optimize=True)

    labels = {
        "feature": np.zeros((SAMPLES, 1), np.float32),
        "error_GT": (np.arange(SAMPLES) == OUT_OF_VIEW).astype(np.int64),
        "image_name": np.array([f"{12 * index:09}.png" for index in range(SAMPLES)]),
    }
    (HERE / "errors" / "demo.pkl").write_bytes(pickle.dumps(labels, protocol=4))


if __name__ == "__main__":
    main()
