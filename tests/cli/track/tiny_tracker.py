"""Writes a tiny graph with CoTracker3's signature: tiny_tracker.py OUT.onnx FRAMES POINTS.

Every point moves as the centre of the bright red pixels does, and is visible while any pixel is
bright green. FRAMES and POINTS are numbers, or names for axes of any length.
"""

import sys

import onnx.parser

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
tiny (float[1, FRAMES, 3, 48, 64] video, float[1, POINTS, 3] queries)
    => (float[1, FRAMES, POINTS, 2] tracks, float[1, FRAMES, POINTS] visibility,
        float[1, FRAMES, POINTS] confidence)
<int64 red = {0}, int64 green = {1}, int64[2] xy = {1, 2}, int64[3] flat = {1, 0, -1},
 int64[1] second = {1}, int64[1] third = {2}, float bright = {128}, float white = {255},
 float nothing = {0}, float[3072, 2] pixels = {PIXELS}>
{
    reds = Gather <axis = 2> (video, red)
    excess = Sub (reds, bright)
    glow = Relu (excess)
    weights = Reshape (glow, flat)
    moments = MatMul (weights, pixels)
    mass = ReduceSum (weights, third)
    centres = Div (moments, mass)
    times = Gather <axis = 2> (queries, red)
    frames = Cast <to = 7> (times)
    starts = Gather <axis = 1> (centres, frames)
    given = Gather <axis = 2> (queries, xy)
    offsets = Sub (given, starts)
    moving = Unsqueeze (centres, third)
    tracks = Add (moving, offsets)
    greens = Gather <axis = 2> (video, green)
    rows = Reshape (greens, flat)
    greenest = ReduceMax <axes = [2]> (rows)
    share = Div (greenest, white)
    zeros = Mul (times, nothing)
    per_point = Unsqueeze (zeros, second)
    visibility = Add (share, per_point)
    confidence = Identity (visibility)
}
"""

path, frames, points = sys.argv[1:]
pixels = ", ".join(f"{x}, {y}" for y in range(48) for x in range(64))
text = GRAPH.replace("FRAMES", frames).replace("POINTS", points).replace("PIXELS", pixels)
onnx.save(onnx.parser.parse_model(text), path)
