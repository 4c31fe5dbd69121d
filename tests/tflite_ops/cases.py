"""Builds one model out of many independent cases, and compares aotc's results with LiteRT's.

The cases run on the reference evaluator and as generated code.
AOTC_SEED draws another set of cases.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.support import aotc, litert
from tests.support.graph import Array, Graph, Quantization, Shape, Tensor, pack
from tests.support.numeric_rule import Expectation

ENGINES = {"evaluator": ["--reference"], "generated": []}
QUANTIZED = ("int8", "uint8", "int16")


@dataclass(frozen=True)
class Kind:
    """An element type."""

    dtype: str = "float32"
    scale: float | None = None
    zero_point: int = 0

    @staticmethod
    def of(tensor: Tensor) -> "Kind":
        name, quantization = np.dtype(tensor.dtype).name, tensor.quantization
        if quantization is None:
            return Kind(name)
        return Kind(name, float(quantization.scales[0]), quantization.zero_point)

    def quantization(self) -> Quantization | None:
        if self.scale is None:
            return None
        return Quantization(np.array([self.scale], np.float32), self.zero_point)


FLOAT, INT32, INT64, BOOL = Kind(), Kind("int32"), Kind("int64"), Kind("bool")


@dataclass
class _Operator:
    code: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Any
    intermediates: Sequence[Tensor]


@dataclass
class Cases:
    """A subgraph. Results are declared without shapes, so both sides must infer them."""

    runs: int = 2
    rng: np.random.Generator = field(
        default_factory=lambda: np.random.default_rng(int(os.environ.get("AOTC_SEED", "0")))
    )
    inputs: dict[Tensor, Array] = field(default_factory=dict)
    outputs: list[Tensor] = field(default_factory=list)
    operators: list[_Operator] = field(default_factory=list)
    children: list["Cases"] = field(default_factory=list)
    # TensorT fields that Tensor lacks. The key "data" replaces the bytes.
    overrides: dict[Tensor, dict[str, Any]] = field(default_factory=dict)

    def between(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high + 1))

    def pick(self, *choices: Any) -> Any:
        return choices[self.between(0, len(choices) - 1)]

    def flip(self) -> bool:
        return bool(self.between(0, 1))

    def shape(self, low_rank: int = 1, high_rank: int = 4) -> Shape:
        return tuple(self.between(1, 6) for _ in range(self.between(low_rank, high_rank)))

    def kind(self, dtype: str, reach: float = 2) -> Kind:
        """Returns a type that holds values up to about `reach`."""
        if dtype not in QUANTIZED:
            return Kind(dtype)
        limits = np.iinfo(dtype)
        scale = reach * self.rng.uniform(1.6, 2.8) / (limits.max - limits.min)
        middle = (limits.min + limits.max + 1) // 2
        return Kind(dtype, scale, 0 if dtype == "int16" else middle + self.between(-30, 30))

    def tensor(self, shape: Shape = (), kind: Kind = FLOAT, **overrides: Any) -> Tensor:
        tensor = Tensor(f"t{len(self.overrides)}", shape, kind.dtype, None, kind.quantization())
        self.overrides[tensor] = overrides
        return tensor

    def index(self, tensor: Tensor) -> int:
        return list(self.overrides).index(tensor)

    def input(self, shape: Shape, kind: Kind = FLOAT, span: Sequence[float] = (-2, 2)) -> Tensor:
        real = self.rng.uniform(span[0], span[1], (self.runs, *shape))
        tensor = self.tensor(shape, kind)
        if kind == BOOL:
            real = real > np.mean(span)
        self.inputs[tensor] = tensor.encode(np.floor(real) if kind in (INT32, INT64) else real)
        return tensor

    def given(self, stored: npt.ArrayLike, kind: Kind = FLOAT) -> Tensor:
        """Returns an input that has these stored values in every run."""
        values = np.array(stored, kind.dtype)
        tensor = self.tensor(values.shape, kind)
        self.inputs[tensor] = np.stack([values] * self.runs)
        return tensor

    def constant(self, real: npt.ArrayLike, kind: Kind = INT32) -> Tensor:
        tensor = self.tensor(np.shape(real), kind)
        tensor.data = tensor.encode(np.asarray(real))
        return tensor

    def weights(self, shape: Shape, dtype: str = "float32", axis: int | None = None) -> Tensor:
        """Returns a random filter, with a scale for each index of `axis` if there is one."""
        real = self.rng.uniform(-1, 1, shape) * 1.5 / np.sqrt(np.prod(shape[1:]) or 1)
        if dtype not in QUANTIZED:
            return self.constant(real, Kind(dtype))
        steps = 32767 if dtype == "int16" else 127 if dtype == "int8" else 100
        tensor = self.tensor(shape, Kind(dtype))
        scales = self.rng.uniform(1, 3, 1 if axis is None else shape[axis])
        tensor.quantization = Quantization(
            (scales * np.abs(real).max() / steps).astype(np.float32),
            self.between(105, 150) if dtype == "uint8" else 0,
            axis or 0,
        )
        tensor.data = tensor.encode(real)
        return tensor

    def bias(self, x: Tensor, weights: Tensor, channels: int) -> Tensor:
        real = self.rng.uniform(-0.5, 0.5, channels)
        if x.quantization is None or weights.quantization is None:
            return self.constant(real, FLOAT)
        tensor = self.tensor((channels,), INT64 if x.dtype == "int16" else INT32)
        tensor.quantization = Quantization(x.quantization.scales * weights.quantization.scales)
        tensor.data = tensor.encode(real)
        return tensor

    def node(
        self,
        code: str,
        inputs: Sequence[Tensor | None],
        results: Sequence[Kind | Tensor],
        options: Any = None,
        intermediates: Sequence[Tensor] = (),
    ) -> list[Tensor]:
        """Adds a builtin op, or a custom one if `options` is bytes."""
        outputs = [self.tensor((), r) if isinstance(r, Kind) else r for r in results]
        self.operators.append(_Operator(code, inputs, outputs, options, intermediates))
        return outputs

    def op(
        self,
        code: str,
        inputs: Sequence[Tensor | None],
        options: Any = None,
        result: Kind | Tensor | None = None,
    ) -> Tensor:
        """Adds an op with one result, by default of the first input's type."""
        if result is None:
            assert inputs[0] is not None
            result = Kind.of(inputs[0])
        return self.node(code, inputs, [result], options)[0]

    def case(self, *arguments: Any, **keywords: Any) -> None:
        self.outputs.append(self.op(*arguments, **keywords))

    def subgraph(self) -> tuple["Cases", int]:
        """Returns a new subgraph of this model, and its index."""
        self.children.append(Cases(self.runs, self.rng))
        return self.children[-1], len(self.children)

    def model(self) -> schema.ModelT:
        model = schema.ModelT(version=3, operatorCodes=[], buffers=[schema.BufferT()])
        model.subgraphs = [graph._table(model) for graph in (self, *self.children)]
        return model

    def run(
        self, model: bytes | None = None, flags: Sequence[str] = (), engine: str = "generated"
    ) -> list[Array]:
        inputs = list(self.inputs.values())
        return aotc.run(model or pack(self.model()), inputs, [*ENGINES[engine], *flags])

    def expected(
        self, kernels: litert.Kernels = litert.Kernels.REFERENCE, model: bytes | None = None
    ) -> list[Array]:
        return litert.run(model or pack(self.model()), list(self.inputs.values()), kernels)

    def check(self, expected: Sequence[Array] | None = None, with_peer: bool = False) -> None:
        """Applies the numeric rule: for single ops, or `with_peer` as for whole models."""
        assert self.outputs
        model = pack(self.model())
        expected = expected or self.expected(model=model)
        peers = self.expected(litert.Kernels.XNNPACK) if with_peer else [None] * len(expected)
        failures = []
        for engine in ENGINES:
            results = self.run(model, engine=engine)
            for tensor, ours, theirs, peer in zip(
                self.outputs, results, expected, peers, strict=True
            ):
                verdict = Expectation(theirs, peer, 1 if tensor.quantization else None).judge(ours)
                if not verdict.passed:
                    failures.append(f"{engine}: {self._describe(tensor)}: {verdict}")
        assert not failures, "\n".join(failures)

    def check_bits(self, expected: Sequence[npt.ArrayLike] | None = None) -> None:
        """Allows no difference at all. What is `expected` may leave out the axis of runs."""
        for engine in ENGINES:
            results = self.run(engine=engine)
            for tensor, ours, theirs in zip(
                self.outputs, results, expected or self.expected(), strict=True
            ):
                wanted = np.broadcast_to(np.asarray(theirs, ours.dtype), ours.shape)
                np.testing.assert_array_equal(ours, wanted, f"{engine}: {self._describe(tensor)}")

    def _describe(self, result: Tensor) -> str:
        op = next(op for op in self.operators if result in op.outputs)
        operands = [
            t and (t.data.tolist() if t.data is not None and t.data.size < 9 else t.shape)
            for t in op.inputs
        ]
        attributes = getattr(op.options, "__dict__", "")
        return f"{op.code} {operands} {attributes} to {Kind.of(result)}"

    def _table(self, model: schema.ModelT) -> schema.SubGraphT:
        index = {tensor: i for i, tensor in enumerate(self.overrides)}
        written = schema.ModelT.InitFromPackedBuf(Graph(inputs=list(index)).serialize(), 0)
        tensors = written.subgraphs[0].tensors
        for table, overrides in zip(tensors, self.overrides.values(), strict=True):
            data = overrides.get("data", written.buffers[table.buffer].data)
            if data is not None:
                table.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT(data=np.frombuffer(data, np.uint8)))
            vars(table).update(overrides)
        return schema.SubGraphT(
            tensors=tensors,
            inputs=[index[tensor] for tensor in self.inputs],
            outputs=[index[tensor] for tensor in self.outputs],
            operators=[_operator_table(op, index, model) for op in self.operators],
        )


def _operator_table(
    op: _Operator, index: dict[Tensor, int], model: schema.ModelT
) -> schema.OperatorT:
    table = schema.OperatorT(
        opcodeIndex=len(model.operatorCodes),
        inputs=[-1 if tensor is None else index[tensor] for tensor in op.inputs],
        outputs=[index[tensor] for tensor in op.outputs],
        intermediates=[index[tensor] for tensor in op.intermediates],
    )
    custom = isinstance(op.options, bytes)
    code = getattr(schema.BuiltinOperator, "CUSTOM" if custom else op.code)
    model.operatorCodes.append(
        schema.OperatorCodeT(
            builtinCode=code,
            deprecatedBuiltinCode=min(code, 127),
            customCode=op.code if custom else None,
            version=2 if op.code == "BROADCAST_TO" else 1,  # It has no version 1.
        )
    )
    member = type(op.options).__name__.removesuffix("T")
    if custom:
        table.customOptions = np.frombuffer(op.options, np.uint8)
    elif hasattr(schema.BuiltinOptions2, member):
        table.builtinOptions2 = op.options
        table.builtinOptions2Type = getattr(schema.BuiltinOptions2, member)
    elif op.options is not None:
        table.builtinOptions = op.options
        table.builtinOptionsType = getattr(schema.BuiltinOptions, member)
    return table
