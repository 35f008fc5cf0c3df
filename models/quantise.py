"""Makes the 8-bit twin of a weight-free graph, for the CPU.

    python models/quantise.py GRAPH.onnx TWIN.onnx

The twin holds no weights either: it says how to round them, and ONNX Runtime does so when it loads.
"""

import argparse
from pathlib import Path

import onnx
from onnx import NodeProto, helper

# Without VNNI, x86 adds two products in 16 bits, which 8-bit weights would overflow.
LEVELS = 63.0
# Smaller matrices gain less than rounding their input costs.
LEAST_WEIGHTS = 96 * 192


def rounded_product(node: NodeProto) -> list[NodeProto]:
    """A MatMul or Gemm with one scale per column of the weights, and one for the whole input."""
    values, weights, *bias = node.input
    steps = ("matrix", "size", "top", "scale", "exact", "near", "whole")
    matrix, size, top, scale, exact, near, whole = (f"{node.output[0]}/{step}" for step in steps)
    is_turned = any(setting.name == "transB" and setting.i for setting in node.attribute)
    inputs = [values, whole, scale, "", *bias]
    return [
        helper.make_node("Transpose" if is_turned else "Identity", [weights], [matrix]),
        helper.make_node("Abs", [matrix], [size]),
        helper.make_node("ReduceMax", [size], [top], axes=[0], keepdims=0),
        helper.make_node("Div", [top, "levels"], [scale]),
        helper.make_node("Div", [matrix, scale], [exact]),
        helper.make_node("Round", [exact], [near]),
        helper.make_node("Cast", [near], [whole], to=onnx.TensorProto.INT8),
        helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain="com.microsoft"),
    ]


def quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy in which every large linear layer multiplies 8-bit numbers."""
    twin = onnx.ModelProto.FromString(model.SerializeToString())
    graph = twin.graph
    large = {
        tensor.name
        for tensor in graph.initializer
        if len(tensor.dims) == 2 and tensor.dims[0] * tensor.dims[1] >= LEAST_WEIGHTS
    }
    nodes: list[NodeProto] = []
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] in large:
            large.add(node.output[0])
        is_linear = node.op_type in ("MatMul", "Gemm") and node.input[1] in large
        nodes += rounded_product(node) if is_linear else [node]
    del graph.node[:]
    graph.node.extend(nodes)
    graph.initializer.append(helper.make_tensor("levels", onnx.TensorProto.FLOAT, [], [LEVELS]))
    twin.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return twin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path)
    parser.add_argument("twin", type=Path)
    args = parser.parse_args()
    twin = quantised(onnx.load(args.graph, load_external_data=False))
    args.twin.write_bytes(twin.SerializeToString())


if __name__ == "__main__":
    main()
