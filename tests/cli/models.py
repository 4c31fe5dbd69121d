"""Small models, written to the working directory."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.support.graph import Graph, Operator, Quantization, Shape, Tensor, options, pack
from tests.support.network import Network
from tests.support.quantizer import Kind


def save(graph: Graph, path: str) -> str:
    Path(path).write_bytes(graph.serialize())
    return path


def identity(shape: Shape, dtype: npt.DTypeLike = np.float32, scale: float | None = None) -> str:
    """Gives back its input, flattened. A quantized one has zero point 3."""
    quantization = Quantization(np.array([scale]), 3) if scale else None
    x = Tensor("x", shape, dtype, quantization=quantization)
    y = Tensor("y", (int(np.prod(shape)),), dtype, quantization=quantization)
    flat = Tensor("shape", (1,), np.int32, np.array(y.shape, np.int32))
    return save(Graph([x], [y], [Operator("RESHAPE", [x, flat], y)]), "identity.tflite")


def difference(shape: Shape) -> str:
    a, b, y = (Tensor(name, shape) for name in "aby")
    return save(Graph([a, b], [y], [Operator("SUB", [a, b], y, options("Sub"))]), "sub.tflite")


def convnet(kind: Kind = Kind.FP32, seed: int = 0) -> Graph:
    net = Network("net", kind, seed=seed)
    x = net.conv(net.input((1, 6, 6, 8)), 16, (3, 3), activation="RELU")
    x = net.mean(net.depthwise(x, (3, 3)), [1, 2])
    return net.finish(net.softmax(net.dense(x, 5)))


def local_rms() -> Graph:
    net = Network("rms", Kind.FP32)
    squares = net.op("SQUARE", [net.input((1, 24, 24, 16))])
    operands = [squares, net.literal(np.full((16, 3, 3, 16), 1 / 144)), net.literal(np.zeros(16))]
    return net.finish(
        net.op("SQRT", [net.op("CONV_2D", operands, options("Conv2D", strideH=1, strideW=1))])
    )


def normalized_sensor() -> Graph:
    net = Network("sensor", Kind.FP32)
    centered = net.binary("SUB", net.input((4, 3)), net.constant([101325, 99000, 98000]))
    return net.finish(net.dense(centered, 5))


def accumulator(shape: Shape, input_shape: Shape | None = None) -> str:
    """Gives the sum of its inputs since the last reset, or of that corner of them."""
    x, handle, before, total = (Tensor(name, shape) for name in ("x", "handle", "before", "total"))
    operators = [
        Operator("VAR_HANDLE", [], handle, options("VarHandle", sharedName="total")),
        Operator("READ_VARIABLE", [handle], before),
        Operator("ADD", [before, x], total, options("Add")),
        Operator("ASSIGN_VARIABLE", [handle, total], total),
    ]
    if input_shape:
        corner, x = x, Tensor("whole", input_shape)
        bounds = [
            Tensor(name, (len(shape),), np.int32, np.array(values, np.int32))
            for name, values in [("begin", [0] * len(shape)), ("size", shape)]
        ]
        operators.insert(1, Operator("SLICE", [x, *bounds], corner))
    # Graph has no resource tensors, and no operators without an output.
    model = schema.ModelT.InitFromPackedBuf(Graph([x], [total], operators).serialize())
    subgraph = model.subgraphs[0]
    resource = subgraph.tensors[subgraph.operators[0].outputs[0]]
    resource.type, resource.shape = schema.TensorType.RESOURCE, []
    subgraph.operators[-1].outputs = []
    Path("accumulator.tflite").write_bytes(pack(model))
    return "accumulator.tflite"


def chain(names: Sequence[str]) -> str:
    """A softmax for each name, one after another."""
    tensors = [Tensor(name, (1, 8)) for name in ("x", *names)]
    operators = [
        Operator("SOFTMAX", [x], y, options("Softmax", beta=1)) for x, y in pairwise(tensors)
    ]
    return save(Graph(tensors[:1], tensors[-1:], operators), "chain.tflite")


def coarse_rounding() -> str:
    """Quantizes to whole numbers, and dequantizes."""
    x, y = Tensor("x", (16,)), Tensor("y", (16,))
    whole = Tensor("whole", (16,), np.int8, quantization=Quantization(np.array([1.0])))
    operators = [Operator("QUANTIZE", [x], whole), Operator("DEQUANTIZE", [whole], y)]
    return save(Graph([x], [y], operators), "rounding.tflite")
