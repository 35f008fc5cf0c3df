"""Saves the phantom in `p` again, as other programs would, in the current folder."""

import json
from pathlib import Path

import numpy as np
from PIL import Image

geometry, tracks = dict(np.load("p/geometry.npz")), dict(np.load("p/tracks.npz"))
depth, points, seen = geometry["depth"], tracks["tracks"], tracks["visibility"]
labels = np.stack([np.array(Image.open(it)) for it in sorted(Path("p/masks").glob("*.png"))])
classes = json.loads(Path("p/masks/classes.json").read_text())
frames, height, width = depth.shape


def folder(name, pictures, step=1, form="{:06}.png"):
    Path(name).mkdir(parents=True)
    for frame in range(0, frames, step):
        Image.fromarray(pictures[frame]).save(Path(name, form.format(frame)))


def masks(name, pictures, step=1, named=classes):
    folder(name, pictures.astype(np.uint8), step)
    Path(name, "classes.json").write_text(json.dumps(named))


def with_geometry(name, **changed):
    np.savez(name, **geometry | changed)


square = np.tile(np.eye(4, dtype=np.float32), (frames, 1, 1))
square[:, :3] = geometry["extrinsics"]
gl = np.diag(np.float32([1, -1, -1, 1]))
with_geometry("disparity", depth=1 / depth)
with_geometry("upside-down", depth=depth[:, ::-1])
with_geometry("poses", extrinsics=np.linalg.inv(square))
with_geometry("nerf", extrinsics=np.linalg.inv(square) @ gl)
with_geometry("millimetres", extrinsics=geometry["extrinsics"] * [1, 1, 1, 1000])
bar, lens = (width - height) // 2, geometry["intrinsics"].copy()
lens[:, 1, 2] += bar
with_geometry("padded", depth=np.pad(depth, [(0, 0), (bar, bar), (0, 0)]), intrinsics=lens)
np.savez(
    "vggt",
    depth_map=depth[None, ..., None],
    depth_conf=depth,
    world_points=depth,
    intrinsic=geometry["intrinsics"][None],
    extrinsic=geometry["extrinsics"][None],
    error=geometry["error"],
)
np.savez("unstated", **{key: it for key, it in geometry.items() if key != "error"})

whole = np.round(depth * 50_000).astype(np.uint16)
np.savez("plain", depth=whole.astype(np.float32))
np.save("one", np.asfortranarray(whole.astype(">f8")))
folder("pngs", whole, form="Depth_{}.PNG")
folder("viewing", (whole >> 8).astype(np.uint8))
Path("npys").mkdir()
for frame, values in enumerate(whole):
    np.save(f"npys/frame{frame + 1}", values)

np.savez("small", tracks=(points + 0.5) * 0.8 - 0.5, visibility=seen)
np.savez("barred", tracks=(points + 0.5 + [0, bar]) * 128 / width - 0.5, visibility=seen)
np.savez("swapped", tracks=points[..., ::-1], visibility=seen)
np.savez("hidden", tracks=points, visibility=~seen)

masks("classes", labels)
masks("fifths", labels, step=5)
masks("blank", labels * (np.arange(frames) % 5 == 0)[:, None, None])
masks("inverted", (labels != 31) * 255, named={"255": "Grasper"})
masks("mirrored", labels[..., ::-1])
traded = labels.copy()
traded[9:] = np.select([labels[9:] == 21, labels[9:] == 22], np.uint8([22, 21]), labels[9:])
masks("traded", traded)

colours = np.zeros((256, 3), np.uint8)
for place, value in enumerate(sorted(map(int, classes))):
    colours[value] = [40 * place + 10, 200, 90]
lines = ["# label:color_rgb:parts:actions", "background:0,0,0::"]
lines += [f"{name}:{','.join(map(str, colours[int(it)]))}::" for it, name in classes.items()]
for name, encoding in [("cvat", "utf-8"), ("resaved", "utf-16")]:
    folder(f"{name}/SegmentationClass", colours[labels], form="frame_{:06}.png")
    Path(name, "labelmap.txt").write_text("\r\n".join(lines), encoding, newline="")
for path in Path("resaved/SegmentationClass").iterdir():
    Image.open(path).convert("P", palette=Image.Palette.ADAPTIVE).save(path)

flickering = labels.copy()
flickering[1::2][labels[1::2] == 31] = 0
masks("flickering", flickering)
masks("first-only", (labels == 31) * 31 * (np.arange(frames) == 0)[:, None, None])
with_geometry("rescaled", depth=depth * np.random.default_rng(0).uniform(0.6, 1.5, (frames, 1, 1)))
np.savez("flipped", tracks=points * [1, -1] + [0, height - 1], visibility=seen)
np.savez("narrow", tracks=points * [0.75, 1], visibility=seen)
