"""ONNX's own node tests, in the form that a compiler of static shapes can take."""

import functools
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tests.support.graph import Array

# The inputs, by position, that decide the shape of an op's result.
_PARAMETERS = {
    **dict.fromkeys(["Reshape", "Expand", "Tile", "Squeeze", "Unsqueeze", "Split"], (1,)),
    **dict.fromkeys(["Upsample", "TopK", "OneHot", "CumSum", "AffineGrid"], (1,)),
    **dict.fromkeys(["ConstantOfShape", "Loop"], (0,)),
    **dict.fromkeys(["HannWindow", "HammingWindow", "BlackmanWindow"], (0,)),
    **{"Slice": (1, 2, 3, 4), "Pad": (1, 3), "Resize": (1, 2, 3), "Range": (0, 1, 2)},
    **{"DFT": (1, 2), "STFT": (1, 3), "Col2Im": (1, 2)},
}
_DATA_SIZED = {"NonZero", "NonMaxSuppression", "Compress"}


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list[Array]
    outputs: list[Array]
    rtol: float
    atol: float

    @property
    def ops(self) -> set[str]:
        return {node.op_type for node in self.model.graph.node}

    @property
    def padded(self) -> bool:
        return bool(self.ops & _DATA_SIZED)

    def check(self, found: list[Array]) -> None:
        """Outputs past the case's own are the counts of padded results."""
        for ours, theirs in zip(found, self.outputs, strict=len(found) < len(self.outputs)):
            if ours.shape != theirs.shape and len(found) > len(self.outputs):
                axis = int(np.argmax(np.not_equal(ours.shape, theirs.shape)))
                ours = ours.take(range(found[-1]), axis)
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), self.name
            rtol, atol = (self.rtol, self.atol) if theirs.dtype.kind == "f" else (0, 0)
            if self.ops & {"DFT", "STFT"}:  # The zeros come from float64.
                atol = 1e-6 * np.abs(theirs).max()
            if theirs.dtype == np.float16:  # aotc does not round between ops.
                rtol = max(rtol, 2**-8)
            np.testing.assert_allclose(ours, theirs, rtol, atol, err_msg=self.name)


def _parameters(graph: onnx.GraphProto) -> set[str]:
    needed: set[str] = set()
    for node in reversed(graph.node):
        positions = (1,) if node.op_type.startswith("Reduce") else _PARAMETERS.get(node.op_type, ())
        needed.update(node.input[i] for i in positions if i < len(node.input))
        if node.op_type not in ("Shape", "Size") and needed & set(node.output):
            needed.update(node.input[:1] if node.op_type == "CastLike" else node.input)
        needed.discard("")
    return needed


@functools.cache
def cases() -> list[Case]:
    """Those whose inputs and outputs a .npy file can hold. Parameters become initializers."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        collected = collect_testcases()
    result = []
    for case in collected:
        inputs, outputs = (
            [numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in side]
            for side in case.data_sets[0]
        )
        arrays = [*inputs, *outputs]
        if not all(hasattr(x, "dtype") and x.dtype.kind in "biuf" for x in arrays):
            continue
        if any(x.dtype.isbuiltin == 2 for x in arrays):  # Such as float8.
            continue
        graph, fed = case.model.graph, []
        frozen = _parameters(graph)
        for port, value in zip(graph.input, inputs, strict=True):
            if port.name in frozen:
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
            else:
                fed.append(np.asarray(value))
        expected = [np.asarray(y) for y in outputs]
        result.append(Case(case.name, case.model, fed, expected, case.rtol, case.atol))
    return result


def joined(some: list[Case]) -> onnx.ModelProto:
    """One model that calls each case as a function, which keeps the case's own opset."""
    functions, calls, inputs, outputs = [], [], [], []
    for case in some:
        graph = case.model.graph
        frozen = {tensor.name: tensor for tensor in graph.initializer}
        body = [helper.make_node("Constant", [], [name], value=x) for name, x in frozen.items()]
        sides = [[x for x in graph.input if x.name not in frozen], list(graph.output)]
        names = [[port.name for port in side] for side in sides]
        opsets = case.model.opset_import
        functions.append(
            helper.make_function("cases", case.name, *names, [*body, *graph.node], opsets)
        )
        outer = [[f"{case.name}/{name}" for name in side] for side in names]
        calls.append(helper.make_node(case.name, *outer, domain="cases"))
        for ports, side, renamed in zip((inputs, outputs), sides, outer, strict=True):
            ports += map(helper.make_value_info, renamed, (port.type for port in side))
    return helper.make_model(helper.make_graph(calls, "g", inputs, outputs), functions=functions)
