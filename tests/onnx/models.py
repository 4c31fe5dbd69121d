"""Builds small ONNX models, and runs them with aotc and with ONNX Runtime."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from tests.support import aotc
from tests.support.graph import Array

_IR_VERSION = 10


class Model:
    """A graph under construction. A tensor is its name, and an array becomes an initializer."""

    def __init__(self, opset: int = 21, seed: int = 0, prefix: str = "t") -> None:
        self.opset = opset
        self.rng = np.random.default_rng(seed)
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.inputs: list[onnx.ValueInfoProto] = []
        self.outputs: list[onnx.ValueInfoProto] = []
        self.feeds: dict[str, Array] = {}
        self._names = (f"{prefix}{i}" for i in range(1 << 30))

    def normal(self, *shape: int, scale: float = 1) -> Array:
        return np.asarray(self.rng.standard_normal(shape) * scale, np.float32)

    def input(self, value: Any, name: str = "", shape: Sequence[Any] | None = None) -> str:
        """Takes the value to feed, or the shape of a random one."""
        value = self.normal(*value) if isinstance(value, tuple) else np.asarray(value)
        name = name or next(self._names)
        element = helper.np_dtype_to_tensor_dtype(value.dtype)
        self.inputs.append(helper.make_tensor_value_info(name, element, shape or value.shape))
        self.feeds[name] = value
        return name

    def constant(self, value: Any) -> str:
        if isinstance(value, str):
            return value
        array = np.asarray(value, np.float32 if isinstance(value, float) else None)
        self.initializers.append(numpy_helper.from_array(array, next(self._names)))
        return self.initializers[-1].name

    def ops(self, op: str, results: int, *inputs: Any, **attributes: Any) -> list[str]:
        domain, _, op = op.rpartition(".")
        outputs = [next(self._names) for _ in range(results)]
        names = [self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(op, names, outputs, domain=domain, **attributes))
        return outputs

    def op(self, op: str, *inputs: Any, **attributes: Any) -> str:
        return self.ops(op, 1, *inputs, **attributes)[0]

    def output(self, *names: str) -> "Model":
        self.outputs += [onnx.ValueInfoProto(name=name) for name in names]
        return self

    def nested(self) -> "Model":
        return Model(self.opset, int(self.rng.integers(1 << 30)), f"{next(self._names)}_")

    def graph(self) -> onnx.GraphProto:
        return helper.make_graph(self.nodes, "g", self.inputs, self.outputs, self.initializers)

    def proto(self) -> onnx.ModelProto:
        versions = {"": self.opset, "com.microsoft": 1, "ai.onnx.ml": 1}
        opsets = [helper.make_opsetid(*pair) for pair in versions.items()]
        return helper.make_model(self.graph(), opset_imports=opsets, ir_version=_IR_VERSION)


@contextmanager
def saved(model: onnx.ModelProto) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, Path(folder, "model.onnx"))
        yield Path(folder, "model.onnx")


def run(model: onnx.ModelProto, inputs: Sequence[Array], flags: Sequence[str] = ()) -> list[Array]:
    """One run of aotc's code, or with --reference, of its evaluator."""
    with saved(model) as path:
        outputs = aotc.run(path, [np.asarray(x)[None] for x in inputs], flags)
    return [y[0] for y in outputs] if len(inputs) else outputs


def session(model: onnx.ModelProto | Path) -> Any:
    """ONNX Runtime without its rewrites, so that each op means what it says."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    proto = onnx.load(model, load_external_data=False) if isinstance(model, Path) else model
    if any(node.op_type in ("QLinearConv", "QLinearMatMul", "QGemm") for node in proto.graph.node):
        # Without VNNI, its products of uint8 and int8 saturate unless a rewrite makes both uint8.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
        options.add_session_config_entry("session.x64quantprecision", "1")
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    source = str(model) if isinstance(model, Path) else model.SerializeToString()
    return onnxruntime.InferenceSession(source, options)


def assert_close(found: Array, expected: Array, name: str = "", steps: int = 0) -> None:
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), name
    if np.issubdtype(expected.dtype, np.floating):
        size = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5 * size, err_msg=name)
    else:
        np.testing.assert_allclose(found.astype(int), expected, rtol=0, atol=steps, err_msg=name)


def check(model: Model, flags: Sequence[str] = (), steps: int = 0) -> None:
    """Compares with ONNX Runtime."""
    proto = model.proto()
    expected = session(proto).run(None, model.feeds)
    found = run(proto, list(model.feeds.values()), flags)
    for output, ours, theirs in zip(model.outputs, found, expected, strict=True):
        op = next((node.op_type for node in model.nodes if output.name in node.output), "")
        assert_close(ours, theirs, f"{output.name} ({op})", steps)
