"""A .tflite graph as plain objects, and its serialization."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

Array = npt.NDArray[Any]
Shape = tuple[int, ...]

_SCHEMA_VERSION = 3


@dataclass(frozen=True)
class Quantization:
    """real = scale * (stored - zero_point), with one scale or one for each index of `axis`."""

    scales: Array
    zero_point: int = 0
    axis: int = 0


@dataclass(eq=False)
class Tensor:
    name: str
    shape: Shape
    dtype: npt.DTypeLike = np.float32
    data: Array | None = None
    quantization: Quantization | None = None

    def encode(self, real: Array) -> Array:
        """Returns real values as this tensor stores them."""
        if self.quantization is None:
            return real.astype(self.dtype)
        trailing_axes = (1,) * (len(self.shape) - 1 - self.quantization.axis)
        scales = self.quantization.scales.astype(np.float64).reshape(-1, *trailing_axes)
        steps = np.rint(real / scales).reshape(real.shape) + self.quantization.zero_point
        limits = np.iinfo(np.dtype(self.dtype).name)
        return np.asarray(np.clip(steps, limits.min, limits.max), self.dtype)


@dataclass
class Operator:
    code: str  # A name from schema.BuiltinOperator.
    inputs: list[Tensor | None]  # None leaves an optional input out.
    output: Tensor
    options: Any = None


@dataclass
class Graph:
    inputs: list[Tensor] = field(default_factory=list)
    outputs: list[Tensor] = field(default_factory=list)
    operators: list[Operator] = field(default_factory=list)

    def tensors(self) -> list[Tensor]:
        used = [t for op in self.operators for t in (*op.inputs, op.output) if t is not None]
        return list(dict.fromkeys(self.inputs + used))

    def serialize(self) -> bytes:
        index = {tensor: i for i, tensor in enumerate(self.tensors())}
        codes = sorted({op.code for op in self.operators})
        buffers = [schema.BufferT()]  # Buffer 0 stands for "no data".
        subgraph = schema.SubGraphT(
            tensors=[_tensor_table(tensor, buffers) for tensor in index],
            inputs=[index[tensor] for tensor in self.inputs],
            outputs=[index[tensor] for tensor in self.outputs],
            operators=[_operator_table(op, codes.index(op.code), index) for op in self.operators],
        )
        return pack(
            schema.ModelT(
                version=_SCHEMA_VERSION,
                operatorCodes=[_code_table(code) for code in codes],
                subgraphs=[subgraph],
                buffers=buffers,
            )
        )


def side_by_side(graphs: Sequence[Graph]) -> Graph:
    """Joins independent graphs into one, so that one build serves them all."""
    return Graph(
        [tensor for graph in graphs for tensor in graph.inputs],
        [tensor for graph in graphs for tensor in graph.outputs],
        [op for graph in graphs for op in graph.operators],
    )


def options(table: str, **fields: Any) -> Any:
    """Returns an operator's options: options("Softmax", beta=1) is a SoftmaxOptions table."""
    return getattr(schema, f"{table}OptionsT")(**fields)


def pack(model: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def _code_table(name: str) -> schema.OperatorCodeT:
    code = getattr(schema.BuiltinOperator, name)
    byte_code = min(code, schema.BuiltinOperator.PLACEHOLDER_FOR_GREATER_OP_CODES)
    return schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=byte_code)


def _tensor_table(tensor: Tensor, buffers: list[schema.BufferT]) -> schema.TensorT:
    table = schema.TensorT(
        name=tensor.name,
        shape=list(tensor.shape),
        type=getattr(schema.TensorType, np.dtype(tensor.dtype).name.upper()),
    )
    if tensor.data is not None:
        table.buffer = len(buffers)
        buffers.append(schema.BufferT(data=np.frombuffer(tensor.data.tobytes(), np.uint8)))
    if quantization := tensor.quantization:
        table.quantization = schema.QuantizationParametersT(
            scale=quantization.scales.astype(np.float32),
            zeroPoint=np.full(quantization.scales.size, quantization.zero_point, np.int64),
            quantizedDimension=quantization.axis,
        )
    return table


def _operator_table(op: Operator, code_index: int, index: dict[Tensor, int]) -> schema.OperatorT:
    table = schema.OperatorT(
        opcodeIndex=code_index,
        inputs=[-1 if tensor is None else index[tensor] for tensor in op.inputs],
        outputs=[index[op.output]],
    )
    if op.options is not None:
        table.builtinOptions = op.options
        union_member = type(op.options).__name__.removesuffix("T")
        table.builtinOptionsType = getattr(schema.BuiltinOptions, union_member)
    return table
