"""Makes the 8-bit twin of a weight-free graph for the CPU, and its 16-bit twin for a GPU.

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


def rounded_product(node: NodeProto, weights: str) -> list[NodeProto]:
    """A MatMul or Gemm with one scale for the whole input, and one per row of `weights`.

    The runtime holds every result of these steps until it has loaded, so none is a large float.
    """
    values, _, *bias = node.input
    steps = ("top", "bottom", "depth", "size", "scale", "rows", "whole")
    top, bottom, depth, size, scale, rows, whole = (f"{node.output[0]}/{step}" for step in steps)
    inputs = [values, whole, scale, "", *bias]
    return [
        helper.make_node("ReduceMax", [weights], [top], axes=[1], keepdims=0),
        helper.make_node("ReduceMin", [weights], [bottom], axes=[1], keepdims=0),
        helper.make_node("Neg", [bottom], [depth]),
        helper.make_node("Max", [top, depth], [size]),
        helper.make_node("Div", [size, "levels"], [scale]),
        helper.make_node("Mul", [size, "zero"], [f"{size}/zeros"]),
        helper.make_node("Cast", [f"{size}/zeros"], [f"{size}/middle"], to=onnx.TensorProto.INT8),
        helper.make_node("QuantizeLinear", [weights, scale, f"{size}/middle"], [rows], axis=0),
        helper.make_node("Transpose", [rows], [whole]),
        helper.make_node("DynamicQuantizeMatMul", inputs, node.output, domain="com.microsoft"),
    ]


def constants(graph: onnx.GraphProto) -> set[str]:
    """The values that do not depend on the inputs. The runtime works them out as it loads."""
    fixed = {tensor.name for tensor in graph.initializer} | {""}
    for node in graph.node:
        if fixed.issuperset(node.input):
            fixed.update(node.output)
    return fixed


def quantised(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy in which every large linear layer of PyTorch multiplies 8-bit numbers."""
    twin = onnx.ModelProto.FromString(model.SerializeToString())
    graph, fixed = twin.graph, constants(twin.graph)
    large = {
        tensor.name
        for tensor in graph.initializer
        if len(tensor.dims) == 2 and tensor.dims[0] * tensor.dims[1] >= LEAST_WEIGHTS
    }
    nodes: list[NodeProto] = []
    turned: dict[str, str] = {}
    for node in graph.node:
        if node.op_type in ("Gather", "Split") and node.input[0] in large:
            large.update(node.output)
        if node.op_type == "Transpose" and node.input[0] in large:
            turned[node.output[0]] = node.input[0]
            continue
        last = nodes[-1] if nodes else node
        # PyTorch writes a linear layer as a product and, at once, its bias plus that.
        is_bias = (
            node.op_type == "Add" and node.input[1] == last.output[0] and node.input[0] in fixed
        )
        if is_bias and last.op_type == "DynamicQuantizeMatMul" and len(last.input) == 4:
            last.input.append(node.input[0])
            last.output[0] = node.output[0]
        elif node.op_type == "MatMul" and node.input[1] in turned:
            nodes += rounded_product(node, turned[node.input[1]])
        elif node.op_type == "Gemm" and node.input[1] in large:
            nodes += rounded_product(node, node.input[1])
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    for name, number in (("levels", LEVELS), ("zero", 0.0)):
        graph.initializer.append(helper.make_tensor(name, onnx.TensorProto.FLOAT, [], [number]))
    twin.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return twin


def halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """A copy that computes in half floats whatever depends on its inputs. Its ports stay single."""
    twin = onnx.shape_inference.infer_shapes(model)
    graph, single, half = twin.graph, onnx.TensorProto.FLOAT, onnx.TensorProto.FLOAT16
    described = (*graph.input, *graph.value_info, *graph.output)
    floats = {it.name for it in described if it.type.tensor_type.elem_type == single}
    floats |= {it.name for it in graph.initializer if it.data_type == single}
    fixed, halves, nodes = constants(graph), set(), []
    for node in graph.node:
        if node.output[0] not in fixed:
            # A cast reads indices, which a half float cannot hold, and a resize its scales.
            for place, name in enumerate(node.input[: 1 if node.op_type == "Resize" else None]):
                if name in floats and (name in halves or node.op_type != "Cast"):
                    if name not in halves:
                        nodes.append(helper.make_node("Cast", [name], [f"{name}/half"], to=half))
                    halves.add(name)
                    node.input[place] = f"{name}/half"
            if node.op_type == "Cast" and node.attribute[0].i == single:
                node.attribute[0].i = half
            halves.update(floats.intersection(node.output))
            node.output[:] = [f"{name}/half" if name in floats else name for name in node.output]
        nodes.append(node)
    nodes += [
        helper.make_node("Cast", [f"{it.name}/half"], [it.name], to=single) for it in graph.output
    ]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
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
