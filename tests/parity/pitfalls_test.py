"""Faults that users have met in other tools, and that show only through the C API or the build."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.library import CUSTOM_OP_FAILED, MORE, OK, Instance, Library
from tests.support.needs import runnable
from tests.support.numeric_rule import Expectation
from tests.tflite_ops.cases import FLOAT, Cases, Kind

UNITS, STEPS = 48, 200


def lstm(c, x, dtype, hidden, cell):
    weights = [c.weights((UNITS, depth), dtype) for depth in [x.shape[-1]] * 4 + [UNITS] * 4]
    biases = [c.bias(x, w, UNITS) for w in weights[:4]]
    state = [c.tensor((1, UNITS), kind, isVariable=True) for kind in (hidden, cell)]
    inputs = [x, *weights, None, None, None, *biases, None, None, *state]
    gates = [c.tensor((0,), Kind("int16", 2**-12)) for _ in range(4)] + [c.tensor((0,), hidden)]
    table = options("UnidirectionalSequenceLSTM", fusedActivationFunction=4)
    code = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    return c.node(code, inputs, [hidden], table, gates if dtype == "int8" else ())[0]


@pytest.fixture(scope="module")
def stateful(tmp_path_factory):
    """Two long LSTMs. The int8 one's state has a zero point."""
    c = Cases(runs=2)
    c.outputs.append(lstm(c, c.input((1, STEPS, 5)), "float32", FLOAT, FLOAT))
    x = c.input((1, STEPS, 5), c.kind("int8"))
    c.outputs.append(lstm(c, x, "int8", Kind("int8", 1 / 128, -21), Kind("int16", 2**-11)))
    library = Library(pack(c.model()), tmp_path_factory.mktemp("stateful") / "model")
    expected = c.expected()
    return lambda: Instance(library, [y[0] for y in expected]), list(c.inputs.values()), expected


def assert_same(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.needs("make")
def test_a_reset_starts_again_and_a_copy_restores(stateful):
    make, inputs, expected = stateful
    model = make()
    first = model.run(inputs)
    assert Expectation(expected[0]).judge(first[0]).passed
    assert_same(first[1:], expected[1:])
    saved = model.state.copy()
    second = model.run(inputs)
    assert not any(map(np.array_equal, first, second))
    model.reset()
    assert_same(model.run(inputs), first)
    model.state[:] = saved
    assert_same(model.run(inputs), second)


@pytest.mark.needs("make")
def test_old_arena_contents_do_not_matter_and_inputs_stay(stateful):
    make, inputs, _ = stateful
    given, results = [x[0].copy() for x in inputs], []
    for fill in (0x00, 0xFF):
        model = make()
        model.arena[:] = fill
        assert model.call("run", given) == OK
        results.append(model.outputs)
    assert_same(*results)
    assert_same(given, [x[0] for x in inputs])


@pytest.mark.needs("make")
def test_loops_run_in_steps_and_can_be_abandoned(stateful):
    make, inputs, _ = stateful
    whole, stepped, given = make(), make(), [x[0] for x in inputs]
    assert whole.call("run", given) == OK
    assert [stepped.call("step", given) for _ in range(4)] == [MORE] * 4
    stepped.cursor.value = 0
    while (status := stepped.call("step", given)) == MORE:
        pass
    assert status == OK
    assert_same([*stepped.outputs, stepped.state], [*whole.outputs, whole.state])


@pytest.mark.needs("make")
def test_two_instances_on_two_threads(stateful):
    make, inputs, _ = stateful
    sequences = [[np.concatenate([x[::step]] * 20) for x in inputs] for step in (1, -1)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda sequence: make().run(sequence), sequences))
    for results, sequence in zip(together, sequences, strict=True):
        assert_same(results, make().run(sequence))


@pytest.mark.needs("make")
def test_a_small_lstm_links_only_what_it_needs(tmp_path):
    c = Cases()
    x = c.input((1, 3, 5), c.kind("int8"))
    c.outputs.append(lstm(c, x, "int8", c.kind("int8", 1), Kind("int16", 2**-11)))
    library = Library(pack(c.model()), tmp_path / "model", ["--target", "scalar"])
    symbols = subprocess.check_output(["nm", "-C", library.path], text=True)
    assert "IntegerLstm" in symbols
    others = ("Int8Epilogue", "FloatEpilogue", "Winograd", "Depthwise", "xnn_")
    for unwanted in (*others, "printf", "alloc", "operator new"):
        assert unwanted not in symbols


@pytest.mark.parametrize("target", runnable("cortex-a76", "cortex-a55", "cortex-m4", "cortex-m55"))
def test_an_integer_lstm_runs_on_each_targets_own_engine(target, tmp_path):
    c = Cases()
    x = c.input((1, 3, 5), c.kind("int8"))
    c.outputs.append(lstm(c, x, "int8", c.kind("int8", 1), Kind("int16", 2**-11)))
    (tmp_path / "model.tflite").write_bytes(pack(c.model()))
    aotc.validate(tmp_path / "model.tflite", ["--target", target])


@pytest.mark.needs("make")
def test_large_weights_stay_out_of_the_source(tmp_path):
    c = Cases(runs=1)
    inputs = [c.input((1, 4096)), c.weights((4096, 4096)), None]
    c.case("FULLY_CONNECTED", inputs, options("FullyConnected"))
    model = pack(c.model())
    library = Library(model, tmp_path / "model", ["--target", "x86-64"])
    assert (tmp_path / "model/model.cc").stat().st_size < 10_000
    expected = c.inputs[inputs[0]] @ inputs[1].data.T
    [actual] = Instance(library, expected).run(list(c.inputs.values()))
    assert Expectation(expected).judge(actual).passed


@pytest.mark.needs("make")
def test_a_failing_custom_op_ends_the_run(tmp_path):
    source = tmp_path / "check.cc"
    source.write_text("""#include "model.h"
    int check(const aotc_custom_call* call) {
      const float x = *static_cast<float*>(call->inputs[0].data);
      *static_cast<float*>(call->outputs[0].data) = x;
      return x < 0;
    }""")
    c = Cases()
    c.case("NEG", [c.op("Check", [c.input((1,))], b"", c.tensor((1,)))])
    flags = ["--custom-op", "Check=check", "--target", "scalar"]
    model = Instance(
        Library(pack(c.model()), tmp_path / "model", flags, [source]), [np.float32([0])]
    )
    assert model.call("run", [np.float32([3])]) == OK
    for function in ("run", "step"):
        assert model.call(function, [np.float32([-5])]) == CUSTOM_OP_FAILED
        assert (model.outputs[0].item(), model.cursor.value) == (-3, 0)


@pytest.mark.parametrize(
    "flags", [[], ["--optimize", "ram"], ["--threads", "2"]], ids=["speed", "ram", "threads"]
)
def test_attention_never_holds_all_its_scores(flags, tmp_path):
    c = Cases(runs=1)
    query, key, value = (c.input((2, 3, 101, 7)) for _ in range(3))
    scores = c.op("BATCH_MATMUL", [query, key], options("BatchMatMul", adjY=True))
    scores = c.op("ADD", [scores, c.input((2, 1, 1, 101))], options("Add"))
    weights = c.op("SOFTMAX", [scores], options("Softmax", beta=1))
    c.case("BATCH_MATMUL", [weights, value], options("BatchMatMul"))
    assert Expectation(c.expected()[0]).judge(c.run(flags=flags)[0]).passed
    if "--threads" not in flags:
        (tmp_path / "model.tflite").write_bytes(pack(c.model()))
        aotc.compile_into(tmp_path / "model.tflite", tmp_path, flags)
        assert json.loads((tmp_path / "report.json").read_text())["arena_bytes"] < 4 * 101 * 101 * 3


def test_moves_that_change_the_scale_convert():
    c = Cases()
    a, b = c.input((2, 9), Kind("int8", 0.02, 3)), c.input((2, 9), Kind("int8", 0.1, -7), (-9, 9))
    c.case("CONCATENATION", [a, b], options("Concatenation"), Kind.of(b))
    c.case("SLICE", [a, c.constant([1, 2]), c.constant([1, 5])], result=Kind.of(b))
    real_a, real_b = (c.inputs[a] - 3.0) * 0.02, (c.inputs[b] + 7.0) * 0.1
    c.check([b.encode(np.concatenate([real_a, real_b], 1)), b.encode(real_a[:, 1:, 2:7])])


def test_padding_counts_in_an_average_only_if_explicit():
    c = Cases()
    x = c.input((1, 5, 5, 3))
    padded = c.op("PAD", [x, c.constant([[0, 0], [1, 1], [1, 1], [0, 0]])])
    for source, padding in ((x, 0), (padded, 1)):
        window = {"filterHeight": 3, "filterWidth": 3, "strideH": 1, "strideW": 1}
        c.case("AVERAGE_POOL_2D", [source], options("Pool2D", padding=padding, **window))
    same, explicit = aotc.run(pack(c.model()), [np.ones_like(c.inputs[x])], ["--target", "x86-64"])
    assert (same[0, 0, 0, 0, 0], explicit[0, 0, 0, 0, 0]) == pytest.approx((1, 4 / 9))
