"""Whatever the inputs hold, generated code stays inside its buffers."""

import numpy as np
import pytest

from tests.robustness.hostile_data import with_hostile_runs
from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import runnable
from tests.tflite_ops.cases import FLOAT, INT32, INT64, Cases


def test_indices_and_floats_out_of_range():
    c = Cases(runs=1)
    table, row = c.input((5, 7)), c.input((3, 40))
    for kind in (INT32, INT64):
        c.case("GATHER", [table, c.input((9,), kind, (0, 5))], options("Gather"))
        c.case("GATHER_ND", [table, c.input((9, 2), kind, (0, 5))])
    start = c.input((2,), INT32, (0, 2))
    c.case("SLICE", [table, start, c.constant([2, 3])])
    c.case("DYNAMIC_UPDATE_SLICE", [table, c.input((2, 3)), start])
    from_floats = c.op("CAST", [c.input((9,), span=(0, 5))], result=INT32)
    c.case("GATHER", [c.weights((5, 7)), from_floats], options("Gather"))
    largest = c.op("ARG_MAX", [row, c.constant(1)], options("ArgMax", outputType=2), INT32)
    c.case("GATHER", [c.weights((40, 2)), largest], options("Gather"))
    c.outputs += c.node("TOPK_V2", [row, c.constant(6)], [FLOAT, INT32])
    c.case("SOFTMAX", [row], options("Softmax", beta=1))
    c.case("TANH", [c.op("QUANTIZE", [row], result=c.kind("int8"))])

    outputs = aotc.run(pack(c.model()), with_hostile_runs(list(c.inputs.values())))
    ranked = outputs[-3]
    assert ranked.min() >= 0
    assert ranked.max() < row.shape[1]
    for ours, theirs in zip(outputs[:-1], c.run(flags=["--reference"]), strict=False):
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-6)


@pytest.mark.parametrize("target", runnable("x86-64", "aarch64"))
def test_kernels_that_read_ahead_are_kept_off_the_callers_buffers(target):
    c = Cases(runs=1)
    for kind in (FLOAT, c.kind("int8")):
        x, y = c.input((1, 3, 3, 5), kind), c.input((1, 3, 3, 5), kind)
        weights = c.weights((3, 5), kind.dtype)
        c.case("FULLY_CONNECTED", [x, weights, c.bias(x, weights, 3)], options("FullyConnected"))
        c.case("ADD", [x, y])
        c.case("ABS", [x])
    inputs = with_hostile_runs(list(c.inputs.values()))
    outputs = aotc.run(pack(c.model()), inputs, ["--kernels=xnnpack", "--target", target])
    for ours, theirs in zip(outputs, c.run(engine="evaluator"), strict=True):
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-5)


def test_the_weights_and_the_state_end_with_room_to_read_ahead(tmp_path):
    c = Cases(runs=1)
    weights = c.constant(np.arange(64), FLOAT)
    state = c.tensor((1, 64), isVariable=True)
    inputs = [c.input((1, 1)), c.weights((64, 1)), c.weights((64, 64)), weights, state]
    c.case("RNN", inputs, options("RNN"))
    (tmp_path / "model.tflite").write_bytes(pack(c.model()))
    report = aotc.compile_model(tmp_path / "model.tflite", ["--target=x86-64"])
    assert report["state_bytes"] >= 4 * 64 + 16
    assert report["weight_bytes"] >= sum(layer["weight_bytes"] for layer in report["layers"]) + 16
