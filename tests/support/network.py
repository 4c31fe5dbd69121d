"""Builds seeded networks of any numeric kind, layer by layer.

Each layer runs at once, in float, on sample inputs. That gives its shape, and the range from which
its scale is chosen, so quantized outputs use all their steps without saturating.
"""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
from ai_edge_litert import schema_py_generated as schema

from tests.support import litert
from tests.support.graph import Array, Graph, Operator, Shape, Tensor, options
from tests.support.quantizer import Kind, Range, convert

Pair = tuple[int, int]  # Height, width.

# The output scale and int8 zero point that LiteRT's kernels insist on.
_FIXED_OUTPUTS = {"LOGISTIC": (1 / 256, -128), "SOFTMAX": (1 / 256, -128), "TANH": (1 / 128, 0)}


class Network:
    """A network under construction. Its weights and samples follow from `name` and `seed`.

    `range_jitter` moves the ends of each range by up to that share of its length. Zero points then
    vary, and fused activations clamp inside the stored range, where forgetting them shows.
    """

    def __init__(
        self, name: str, kind: Kind, *, runs: int = 1, seed: int = 0, range_jitter: float = 0
    ) -> None:
        self.name = name
        self.kind = kind
        self.rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        self._runs = runs
        self._range_jitter = range_jitter
        self._graph = Graph()
        self._samples: dict[Tensor, Array] = {}
        self._ranges: dict[Tensor, Range] = {}

    def finish(self, *outputs: Tensor) -> Graph:
        """Returns the graph in the network's numeric kind. Call it once, last."""
        self._graph.outputs = list(outputs)
        convert(self._graph, self.kind, self._ranges)
        return self._graph

    def sample_inputs(self) -> list[Array]:
        """Returns the calibration inputs, each with a leading axis of runs."""
        return [tensor.encode(self._samples[tensor]) for tensor in self._graph.inputs]

    def input(
        self, shape: Shape, bounds: tuple[float, float] | None = None, dtype: Any = None
    ) -> Tensor:
        low, high = bounds or (-self.rng.uniform(1, 6), self.rng.uniform(1, 6))
        tensor = Tensor(f"{self.name}/input_{len(self._graph.inputs)}", shape)
        self._graph.inputs.append(tensor)
        self._samples[tensor] = self.rng.uniform(low, high, (self._runs, *shape)).astype(np.float32)
        self._cover(tensor, low, high, dtype)
        return tensor

    def literal(self, values: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> Tensor:
        """Returns a constant that is quantized only as a filter or a bias."""
        data = np.array(values, dtype)
        return Tensor(f"{self.name}/constant_{len(self._graph.operators)}", data.shape, dtype, data)

    def constant(self, values: npt.ArrayLike) -> Tensor:
        """Returns a constant operand that is quantized like an activation."""
        tensor = self.literal(values)
        self._cover(tensor, float(np.min(values)), float(np.max(values)))
        return tensor

    def indices(self, values: npt.ArrayLike) -> Tensor:
        return self.literal(values, np.int32)

    def pin(self, tensor: Tensor, scale: float, zero_point: int = 0) -> Tensor:
        """Overrides calibration. `zero_point` is for int8; uint8 adds 128."""
        low, high = scale * (-128 - zero_point), scale * (127 - zero_point)
        self._ranges[tensor] = Range(low, high, self.kind.activation_dtype, pinned=True)
        return tensor

    def op(
        self, code: str, inputs: Sequence[Tensor | None], table: Any = None, shape: Shape = (1,)
    ) -> Tensor:
        """Adds any builtin with one float output. LiteRT needs `shape` only for SLICE."""
        op = self._append(code, inputs, table)
        op.output.shape = shape
        samples = self._samples[op.output] = self._evaluate(op)
        op.output.shape = samples.shape[1:]
        self._calibrate(op.output)
        if code in _FIXED_OUTPUTS:
            self.pin(op.output, *_FIXED_OUTPUTS[code])
        return op.output

    def cast(self, x: Tensor, dtype: Any = None) -> Tensor:
        """Quantizes, requantizes to a scale of its own or, for float32, dequantizes."""
        y = self._append("DEQUANTIZE" if dtype is np.float32 else "QUANTIZE", [x]).output
        y.shape, self._samples[y] = x.shape, self._samples[x]
        self._calibrate(y, dtype)
        return y

    def conv(
        self,
        x: Tensor,
        channels: int,
        size: Pair = (1, 1),
        *,
        groups: int = 1,
        gains: Array | None = None,
        **window: Any,
    ) -> Tensor:
        """`window` takes stride, dilation, padding and activation. `gains` scale each filter."""
        weights = self._weights((channels, *size, x.shape[3] // groups), gains)
        table = options("Conv2D", **_convolution_fields(**window))
        return self.op("CONV_2D", [x, weights, self._bias(channels)], table)

    def depthwise(self, x: Tensor, size: Pair, *, multiplier: int = 1, **window: Any) -> Tensor:
        channels = x.shape[3] * multiplier
        weights = self._weights((channels, *size, 1))
        assert weights.data is not None
        weights = self.literal(weights.data.swapaxes(0, 3))
        fields = _convolution_fields(**window)
        table = options("DepthwiseConv2D", depthMultiplier=multiplier, **fields)
        return self.op("DEPTHWISE_CONV_2D", [x, weights, self._bias(channels)], table)

    def transposed_conv(
        self, x: Tensor, output_shape: Shape, size: Pair, *, bias: bool = True, **window: Any
    ) -> Tensor:
        weights = self._weights((output_shape[3], *size, x.shape[3]))
        inputs = [self.indices(output_shape), weights, x]
        if bias:
            inputs.append(self._bias(output_shape[3]))
        table = options("TransposeConv", **_window_fields(**window))
        return self.op("TRANSPOSE_CONV", inputs, table)

    def dense(
        self,
        x: Tensor,
        channels: int,
        *,
        bias: bool = True,
        keep_dims: bool = False,
        activation: str = "NONE",
        gains: Array | None = None,
    ) -> Tensor:
        weights = self._weights((channels, x.shape[-1]), gains)
        table = options("FullyConnected", keepNumDims=keep_dims, **_fused(activation))
        inputs = [x, weights, self._bias(channels) if bias else None]
        return self.op("FULLY_CONNECTED", inputs, table)

    def pool(self, reduction: str, x: Tensor, size: Pair, **window: Any) -> Tensor:
        """`reduction` is "MAX" or "AVERAGE"."""
        fields = _window_fields(**window)
        table = options("Pool2D", filterHeight=size[0], filterWidth=size[1], **fields)
        return self.op(f"{reduction}_POOL_2D", [x], table)

    def binary(self, code: str, a: Tensor, b: Tensor, activation: str = "NONE") -> Tensor:
        return self.op(code, [a, b], options(code.title(), **_fused(activation)))

    def mean(self, x: Tensor, axes: Sequence[int], keep_dims: bool = False) -> Tensor:
        return self.op("MEAN", [x, self.indices(axes)], options("Reducer", keepDims=keep_dims))

    def softmax(self, x: Tensor, beta: float = 1) -> Tensor:
        return self.op("SOFTMAX", [x], options("Softmax", beta=beta))

    def pad(self, x: Tensor, amounts: npt.ArrayLike, value: float | None = None) -> Tensor:
        if value is None:
            return self.op("PAD", [x, self.indices(amounts)])
        return self.op("PADV2", [x, self.indices(amounts), self.constant(value)])

    def concat(self, parts: Sequence[Tensor], axis: int = -1) -> Tensor:
        return self.op("CONCATENATION", parts, options("Concatenation", axis=axis))

    def reshape(self, x: Tensor, shape: Shape) -> Tensor:
        return self.op("RESHAPE", [x, self.indices(shape)])

    def transpose(self, x: Tensor, permutation: npt.ArrayLike) -> Tensor:
        return self.op("TRANSPOSE", [x, self.indices(permutation)])

    def slice(self, x: Tensor, axis: int, begin: int, end: int, step: int = 1) -> Tensor:
        bounds = np.array([[0] * len(x.shape), x.shape, [1] * len(x.shape)])
        bounds[:, axis] = begin, end, step
        return self.op("STRIDED_SLICE", [x, *map(self.indices, bounds)], options("StridedSlice"))

    def resize(self, method: str, x: Tensor, size: Pair, **conventions: bool) -> Tensor:
        """`method` is "BILINEAR" or "NEAREST_NEIGHBOR"; `conventions` are the options' fields."""
        table = options("Resize" + method.title().replace("_", ""), **conventions)
        return self.op(f"RESIZE_{method}", [x, self.indices(size)], table)

    def _append(self, code: str, inputs: Sequence[Tensor | None], table: Any = None) -> Operator:
        output = Tensor(f"{self.name}/{code.lower()}_{len(self._graph.operators)}", ())
        self._graph.operators.append(Operator(code, list(inputs), output, table))
        return self._graph.operators[-1]

    def _evaluate(self, op: Operator) -> Array:
        inputs = [t for t in dict.fromkeys(op.inputs) if t is not None and t.data is None]
        model = Graph(inputs, [op.output], [op]).serialize()
        return litert.run(model, [self._samples[t] for t in inputs], litert.Kernels.OPTIMIZED)[0]

    def _calibrate(self, tensor: Tensor, dtype: Any = None) -> None:
        low, high = float(self._samples[tensor].min()), float(self._samples[tensor].max())
        below, above = self.rng.uniform(-0.25, 1, 2) * self._range_jitter * (high - low)
        self._cover(tensor, low - below, high + above, dtype)

    def _cover(self, tensor: Tensor, low: float, high: float, dtype: Any = None) -> None:
        if dtype is not np.float32:
            self._ranges[tensor] = Range(low, high, dtype or self.kind.activation_dtype)

    def _weights(self, shape: Shape, gains: Array | None = None) -> Tensor:
        """Draws filters, one per index of axis 0, that keep a signal's size through a ReLU."""
        fan_in = math.prod(shape[1:])
        if gains is None:
            gains = self.rng.uniform(0.5, 1.4, shape[0])
        filters = self.rng.uniform(-1, 1, (shape[0], fan_in)) * math.sqrt(6 / fan_in)
        return self.literal((filters * gains[:, None]).reshape(shape))

    def _bias(self, channels: int) -> Tensor:
        return self.literal(self.rng.uniform(-0.5, 0.5, channels))


def _fused(activation: str) -> dict[str, int]:
    return {"fusedActivationFunction": getattr(schema.ActivationFunctionType, activation)}


def _window_fields(
    stride: Pair = (1, 1), padding: str = "SAME", activation: str = "NONE"
) -> dict[str, int]:
    return {
        "strideH": stride[0],
        "strideW": stride[1],
        "padding": getattr(schema.Padding, padding),
        **_fused(activation),
    }


def _convolution_fields(dilation: Pair = (1, 1), **window: Any) -> dict[str, int]:
    return {
        "dilationHFactor": dilation[0],
        "dilationWFactor": dilation[1],
        **_window_fields(**window),
    }
