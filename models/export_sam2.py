"""Exports SAM 2.1 tiny as graphs that point into Meta's model.safetensors.

    python models/export_sam2.py        rewrites models/sam2.1-tiny/*.onnx

They are compared with the original before they are saved.
"""

import copy
import os
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from quantise import halved, quantised
from sam2_parts import (
    CELLS,
    FOLDER,
    MANIFEST,
    SIDE,
    Decoder,
    Encoder,
    Memorise,
    Part,
    Recall,
    load_model,
)
from sam2_step import AREA, MEMORIES, POINTERS, Step
from torch import Tensor
from transformers import Sam2VideoModel
from transformers.models.sam2_video import modeling_sam2_video as video_parts
from weightless import save_weightless, trace


def of_every_cell(memory: Tensor, pointer: Tensor) -> list[Tensor]:
    """A step's inputs for two objects with one memory and one pointer, and no token a mean."""
    cells, first = torch.arange(AREA).float(), AREA * 5 // 16
    ages, offsets = torch.full((2, MEMORIES), -1.0), torch.full((2, POINTERS), -1.0)
    ages[:, 0], offsets[:, 0] = 0, 1
    memories = torch.stack((-memory, memory)).repeat(1, MEMORIES, 1, 1)
    tokens, places = (first + cells).repeat(2, 1), (first + cells).repeat(2, MEMORIES, 1)
    owners = torch.stack((cells, cells + AREA))
    return [tokens, owners, memories, places, ages, pointer.repeat(2, POINTERS, 1), offsets]


def compare_with_original(model: Sam2VideoModel, image: Tensor, points: Tensor) -> None:
    """Clicks on one frame and tracks into the next, with our parts and with the model."""
    session = video_parts.Sam2VideoInferenceSession(
        video=image.expand(16, -1, -1, -1), video_height=SIDE, video_width=SIDE, dtype=torch.float32
    )
    one, zero, labels = torch.ones(1), torch.zeros(1), torch.ones(1, 1)
    prompt = {"point_coords": points[None], "point_labels": labels[None].int()}
    session.add_point_inputs(session.obj_id_to_idx(1), 0, prompt)
    session.obj_with_new_inputs = [1]
    clicked, tracked = (model(session, frame_idx=frame).pred_masks[0, 0] for frame in (0, 1))

    fine, medium, coarse = Encoder(model)(image)
    masks, quality, pointers, _ = Decoder(model)(fine, medium, coarse, one, points, labels)
    best = 1 + int(quality[0, 1:].argmax())
    torch.testing.assert_close(masks[0, best], clicked, atol=1e-2, rtol=0)
    memory = Memorise(model)(coarse, masks[:, best : best + 1], one, one)
    pointer = pointers[:, best]
    recalled = Recall(model)(coarse, memory, zero, pointer, one)
    masks, quality, _, _ = Decoder(model)(fine, medium, recalled, zero, 0 * points, -labels)
    # The original rounds its memories to bfloat16.
    torch.testing.assert_close(masks[0, 1 + quality[0, 1:].argmax()], tracked, atol=0.2, rtol=0)

    given = [fine, medium, coarse, *of_every_cell(memory, pointer)]
    mask, _, _, remembered = Step(model, AREA)(*given)
    torch.testing.assert_close(mask[1, 0], tracked, atol=0.2, rtol=0)
    expected = Memorise(model)(coarse, mask[1:], zero, one)
    torch.testing.assert_close(remembered[1:], expected, atol=1e-2, rtol=0)
    halves = [it if n in (3, 4, 6) else it.half() for n, it in enumerate(given)]
    rounded = Step(copy.deepcopy(model), AREA).half()(*halves)[0]
    if ((rounded > 0) != (mask > 0)).sum() > 0.01 * (mask > 0).sum():
        raise ValueError("half floats change the mask")


def compare_with_graph(part: Part, graph: bytes, inputs: dict[str, Tensor]) -> None:
    """The exporter can write a graph that does not load, or that computes something else."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    feed = {name: tensor.numpy() for name, tensor in inputs.items()}
    found, expected = onnxruntime.InferenceSession(graph).run(None, feed), part(**inputs)
    for ours, theirs in zip(found, [expected] if len(found) == 1 else expected, strict=True):
        torch.testing.assert_close(torch.from_numpy(ours), theirs, atol=1e-2, rtol=0)


@torch.no_grad()
def main() -> None:
    torch.manual_seed(0)
    model = load_model()
    image = 0.1 * torch.randn(1, 3, SIDE, SIDE)
    image[:, 0, 100:300, 150:400] += 2
    compare_with_original(model, image, torch.tensor([[[250.0, 200.0]]]))

    fine, medium, coarse = Encoder(model)(image)
    one, rand = torch.ones(1), torch.rand
    decoded = {name: {0: "sets"} for name in MANIFEST["graphs"]["decoder"]["outputs"]}
    step, (queries, kept) = MANIFEST["graphs"]["step"], MANIFEST["settings"]["tokens"]
    stepped = of_every_cell(rand(1, AREA, 64), rand(1, 256))
    stepped[:2] = stepped[0][:, :queries], stepped[1] % queries
    stepped[2:4] = stepped[2][:, :, :kept], stepped[3][:, :, :kept]
    parts = {
        "encoder": (Encoder, [image], {}),
        "decoder": (
            Decoder,
            [fine, medium, coarse, one, rand(2, 3, 2), torch.ones(2, 3)],
            decoded | {name: {0: "sets", 1: "points"} for name in ("points", "labels")},
        ),
        "step": (
            Step,
            [fine, medium, coarse, *stepped],
            {name: {0: "batch"} for name in (*step["inputs"][3:], *step["outputs"])},
        ),
        "memorise": (Memorise, [coarse, rand(1, 1, SIDE // 4, SIDE // 4), one, one.clone()], {}),
        "recall": (
            Recall,
            [coarse, rand(2, CELLS * CELLS, 64), torch.ones(2), rand(3, 256), torch.ones(3)],
            {name: {0: "frames"} for name in ("memories", "ages")}
            | {name: {0: "pointed"} for name in ("pointers", "offsets")},
        ),
    }
    source = MANIFEST["source"]
    weights = hf_hub_download(
        source["repository"], "model.safetensors", revision=source["revision"]
    )
    for name, (part, examples, axes) in parts.items():
        entry = MANIFEST["graphs"][name]
        inputs = dict(zip(entry["inputs"], examples, strict=True))
        graph = trace(part(model), inputs, entry["outputs"], axes)
        compare_with_graph(part(model), graph.SerializeToString(), inputs)
        path = FOLDER / entry["file"]
        save_weightless(graph, Path(weights), path)
        if "cpu_file" in entry:
            (FOLDER / entry["cpu_file"]).write_bytes(quantised(graph).SerializeToString())
        if "batch" in entry:
            if any(node.op_type == "Shape" for node in graph.graph.node):
                raise ValueError(f"{name} reads a size, so a GPU could not replay it")
            path.write_bytes(halved(graph).SerializeToString())


if __name__ == "__main__":
    main()
