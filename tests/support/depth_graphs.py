"""Writes tiny graphs with the signatures of real depth models, and a clip for them, into the
current folder.

Each graph reads the scene's depth from the red channel, and from the green one how far the clip has got.
Like the real models, each gives its answer in a scale, and a world, that change from run to run.
"""

import json
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'


def channels(axis: int) -> str:
    """`scene` is 2 + red / 2, and `time` is the mean of green."""
    return f"""
        red, green, blue = Split <axis = {axis}> (pixel_values)
        half = Constant <value_float = 0.5> ()
        two = Constant <value_float = 2.0> ()
        colours = Constant <value_ints = [{axis}]> ()
        relief = Mul (red, half)
        raised = Add (relief, two)
        scene = Squeeze (raised, colours)
        mean = ReduceMean <axes = [-1, -2]> (green)
        time = Squeeze (mean, colours)
    """


def one_view(body: str, name: str = "pixel_values") -> str:
    graph = f"""depth (float[B, 3, H, W] pixel_values) => (float[B, H, W] predicted_depth) {{
        {channels(1)} {body}
    }}"""
    return graph.replace("pixel_values", name)


def several_views(depth: str, views: str = "N") -> str:
    """The camera moves along x with `time`, from the batch's first view on."""
    return f"""depth (float[B, {views}, 3, H, W] pixel_values) => (
        float[B, N, H, W] predicted_depth, float[B, N, H, W] confidence,
        float[B, N, 3, 4] extrinsics, float[B, N, 3, 3] intrinsics
    ) {{
        {channels(2)}
        zero = Constant <value_ints = [0]> ()
        start = Gather <axis = 1> (time, zero)
        scale = Exp (start)
        {depth}
        confidence = Abs (scene)
        since = Sub (time, start)
        travel = Mul (since, scale)
        along_x = Constant <value = float[3, 4] {{0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0}}> ()
        rest = Constant <value = float[3, 4] {{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0}}> ()
        shift = Mul (travel, along_x)
        extrinsics = Add (rest, shift)
        lens = Constant <value = float[3, 3] {{100, 0, 28, 0, 100, 21, 0, 0, 1}}> ()
        nothing = Sub (time, time)
        intrinsics = Add (lens, nothing)
    }}"""


SCALED = "predicted_depth = Mul (scene, scale)"
# The phantom's fat and gallbladder are brighter in green than its liver, and nearer.
BY_GREEN = """
    slope = Constant <value_float = %s> ()
    tilted = Mul (green, slope)
    shaded = Exp (tilted)
    predicted_depth = Squeeze (shaded, colours)
"""
GRAPHS = {
    "views": several_views(SCALED),
    "five-views": several_views(SCALED, views="5"),
    "sound": several_views(BY_GREEN % -0.05),
    "inverted": several_views(BY_GREEN % 0.05),
    "metric": one_view(
        """rate = Constant <value_float = 40.0> ()
        phase = Mul (time, rate)
        wave = Sin (phase)
        share = Constant <value_float = 0.05> ()
        flicker = Mul (wave, share)
        scale = Exp (flicker)
        predicted_depth = Mul (scene, scale)"""
    ),
    "disparity": one_view(
        """inverse = Reciprocal (scene)
        scale = Exp (time)
        scaled = Mul (inverse, scale)
        predicted_depth = Add (scaled, time)""",
        name="image",
    ),
    "nothing": one_view("zero = Sub (scene, scene) predicted_depth = Div (zero, zero)"),
    "classifier": "f (float[1, 10] features) => (float[1, 10] logits) { logits = Relu (features) }",
}

SETTINGS = {
    "views": {"views": 4},
    "five-views": {"output": "depth", "mm_per_unit": 10},
    "metric": {"output": "depth", "mm_per_unit": 30},
    "disparity": {"output": "affine-disparity"},
}
# Long enough for several windows.
FRAMES, WIDTH, HEIGHT = 200, 56, 42

for stem, text in GRAPHS.items():
    onnx.save(onnx.parser.parse_model(HEADER + text), Path(f"{stem}.onnx"))
for stem, settings in SETTINGS.items():
    manifest = {
        "format": 1,
        "name": stem,
        "task": "depth",
        "graphs": {"main": {"file": f"{stem}.onnx"}},
        "settings": settings | {"longest_side": WIDTH},
    }
    Path(f"{stem}.json").write_text(json.dumps(manifest))

rows, columns = np.mgrid[:HEIGHT, :WIDTH]
red = 85 + 2 * rows + columns // 2
green = 25 + np.arange(FRAMES)
blue = np.random.default_rng(0).integers(30, 250, red.shape)
Path("frames").mkdir()
for frame, level in enumerate(green):
    picture = np.dstack([red, np.full_like(red, level), blue]).astype(np.uint8)
    Image.fromarray(picture).save(f"frames/{frame}.png")
scene = 2 + (red / 255 - 0.485) / 0.229 / 2
np.savez("truth.npz", depth=np.tile(scene, (FRAMES, 1, 1)), time=(green / 255 - 0.456) / 0.224)
