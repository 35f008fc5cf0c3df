"""Writes tiny graphs with the signatures of SAM 2 and of a class segmenter into the current folder.

The stand-in for SAM 2 takes an object to be every cell of one colour: the colour under the first
click, or the mean colour under a mask. The class segmenters call a pixel by its strongest channel.
"""

import json
from pathlib import Path

import onnx

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'
PLAIN = {"mean": [0, 0, 0], "std": [1, 1, 1]}


def ints(**lists):
    return "\n".join(f"{name} = Constant <value_ints = {v}> ()" for name, v in lists.items())


def floats(**numbers):
    return "\n".join(f"{name} = Constant <value_float = {v}> ()" for name, v in numbers.items())


def padded(result, source, axes, count):
    """`source` with `count` zeros after its own channels, which are the second of its axes."""
    pads = [0] * (axes + 1) + [count] + [0] * (axes - 2)
    return f"{ints(**{result + '_pads': pads})} {result} = Pad ({source}, {result}_pads)"


def channels(result, source, count):
    bounds = ints(**{result + "_from": [0], result + "_to": [count], result + "_axis": [1]})
    return f"{bounds} {result} = Slice ({source}, {result}_from, {result}_to, {result}_axis)"


FEATURES = "float[1,32,32,32] fine, float[1,64,16,16] medium, float[1,256,8,8] coarse"
SAM = {
    "encoder": f"""(float[1,3,128,128] image) => ({FEATURES}) {{
        cells = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (image)
        halved = SpaceToDepth <blocksize = 2> (cells)
        folded = SpaceToDepth <blocksize = 4> (cells)
        {padded("fine", "cells", 4, 29)} {padded("medium", "halved", 4, 52)}
        {padded("coarse", "folded", 4, 208)}
    }}""",
    "memorise": f"""(float[1,256,8,8] coarse, float[1,1,32,32] mask, float[1] sure, float[1] present)
        => (float[1,64,64] memory) {{
        {channels("folded", "coarse", 48)} {floats(tiny=1e-6)} {ints(row=[1, 64], all=[1, 64, 64])}
        cells = DepthToSpace <blocksize = 4> (folded)
        weights = Relu (mask)
        weighted = Mul (cells, weights)
        total = GlobalAveragePool (weighted)
        share = GlobalAveragePool (weights)
        safe = Add (share, tiny)
        colour = Div (total, safe)
        {padded("wide", "colour", 4, 61)}
        flat = Reshape (wide, row)
        memory = Expand (flat, all)
    }}""",
    "recall": f"""(float[1,256,8,8] coarse, float[M,64,64] memories, float[M] ages,
        float[P,256] pointers, float[P] offsets) => (float[1,256,8,8] recalled) {{
        {ints(start=[0, 0], end=[1, 1], column=[1, 64, 1, 1], all=[1, 256, 8, 8])}
        first = Slice (memories, start, end)
        colour = Reshape (first, column)
        {padded("wide", "colour", 4, 192)}
        recalled = Expand (wide, all)
    }}""",
    "decoder": f"""({FEATURES}, float[1] fresh, float[1,N,2] points, float[1,N] labels)
        => (float[1,4,32,32] masks, float[1,4] quality, float[1,4,256] pointers, float[1] presence) {{
        {channels("cells", "fine", 3)} {channels("told", "coarse", 3)} {channels("click", "points", 1)}
        {floats(half=63.5, reach=0.3, gain=30.0, good=0.95, zero=0.0)}
        {ints(spot=[1, 1, 1, 2], four=[1, 4, 32, 32], row=[1, 4], rows=[1, 4, 256], one=[1])}
        shifted = Sub (click, half)
        scaled = Div (shifted, half)
        grid = Reshape (scaled, spot)
        clicked = GridSample <padding_mode = "border"> (cells, grid)
        remembered = GlobalAveragePool (told)
        is_fresh = Greater (fresh, zero)
        colour = Where (is_fresh, clicked, remembered)
        gaps = Sub (cells, colour)
        gap = ReduceL1 <axes = [1]> (gaps)
        margin = Sub (reach, gap)
        logits = Mul (margin, gain)
        masks = Expand (logits, four)
        quality = Expand (good, row)
        pointers = Expand (zero, rows)
        best = ReduceMax (logits)
        presence = Reshape (best, one)
    }}""",
}
PICTURE = "(float[1,3,96,96] picture)"
CLASS_SEGMENTERS = {
    "scores": f"{PICTURE} => (float[1,3,96,96] found) {{ found = Identity (picture) }}",
    "numbers": """(float[1,3,H,W] picture) => (int64[1,H,W] found) {
        found = ArgMax <axis = 1, keepdims = 0> (picture)
    }""",
    "video": "(float[1,8,3,96,96] clip) => (float[1,8,3,96,96] found) { found = Identity (clip) }",
}


def save(name, text):
    onnx.save(onnx.parser.parse_model(f"{HEADER} graph {text}"), f"{name}.onnx")
    return {"file": f"{name}.onnx"}


def describe(name, task, graphs, **settings):
    manifest = {"format": 1, "name": name, "task": task, "graphs": graphs}
    manifest["settings"] = settings | {"normalisation": PLAIN}
    Path(f"{name}.json").write_text(json.dumps(manifest))


describe("toy", "video-segmentation", {n: save(n, text) for n, text in SAM.items()}, side=128)
for name, text in CLASS_SEGMENTERS.items():
    graphs, classes = {"main": save(name, text)}, [None, "Grasper", "Liver"]
    describe(name, "class-segmentation", graphs, classes=classes, size=[64, 64])
