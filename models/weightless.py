"""Exports ONNX graphs that hold no weights: they point into the publisher's safetensors file.

Users then download the weights from their publisher, and need no Python.
"""

import hashlib
import io
import json
import struct
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch

# Tensors this small stay in the graph: ONNX Runtime needs some of them to infer shapes.
INLINE_BYTES = 256


def trace(
    module: torch.nn.Module,
    inputs: Mapping[str, torch.Tensor],
    outputs: Sequence[str],
    dynamic_axes: Mapping[str, Mapping[int, str]] | None = None,
    opset: int = 17,
) -> onnx.ModelProto:
    """Exports without constant folding, which would transpose weights away from the file's."""
    buffer = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            module.eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_axes=dynamic_axes,
            opset_version=opset,
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def locate_tensors(weights: Path) -> dict[bytes, tuple[int, int]]:
    """Each tensor's offset and length in the file, by the digest of its bytes."""
    content = memoryview(weights.read_bytes())
    (header_length,) = struct.unpack("<Q", content[:8])
    start = 8 + header_length
    places = {}
    for name, entry in json.loads(bytes(content[8:start])).items():
        if name != "__metadata__":
            first, end = entry["data_offsets"]
            digest = hashlib.sha256(content[start + first : start + end]).digest()
            places[digest] = (start + first, end - first)
    return places


def save_weightless(
    graph: onnx.ModelProto, weights: Path, output: Path, location: str = "model.safetensors"
) -> None:
    """Saves `graph` with each initializer that is also in `weights` replaced by a reference.

    `location` is the weights' name in the model's manifest. Tensors are matched by content, so
    wrappers may rename them; those that match nothing, such as a head of our own, stay inside.
    """
    places = locate_tensors(weights)
    for tensor in graph.graph.initializer:
        place = places.get(hashlib.sha256(tensor.raw_data).digest())
        if place is None or len(tensor.raw_data) <= INLINE_BYTES:
            continue
        tensor.ClearField("raw_data")
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in (("location", location), ("offset", place[0]), ("length", place[1])):
            tensor.external_data.add(key=key, value=str(value))
    for node in graph.graph.node:
        # Stack traces would carry this machine's paths.
        node.ClearField("doc_string")
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(graph.SerializeToString())
    print(f"{output}: {output.stat().st_size / 1e6:.2f} MB")
