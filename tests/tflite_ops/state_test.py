"""Recurrent ops, variables and control flow, over several consecutive runs."""

import itertools
import math

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support.graph import options
from tests.tflite_ops.cases import BOOL, ENGINES, FLOAT, INT32, Cases, Kind

RELU, RELU6, TANH = 1, 3, 4
BATCH, DEPTH, UNITS = 2, 7, 6


def variable(c, width, kind=FLOAT):
    return c.tensor((BATCH, width), kind, isVariable=True)


def sequence(c, steps, time_major, kind=FLOAT):
    return c.input((steps, BATCH, DEPTH) if time_major else (BATCH, steps, DEPTH), kind)


def lstm_weights(c, x, dtype="float32", coupled=False, peephole=False, projection=None):
    """Returns operands 1 to 17."""

    def gates(make):
        return [None if coupled else make(), make(), make(), make()]

    filters = gates(lambda: c.weights((UNITS, DEPTH), dtype))
    recurrent = gates(lambda: c.weights((UNITS, projection or UNITS), dtype))
    peepholes = gates(lambda: c.weights((UNITS,), dtype))[:3] if peephole else [None] * 3
    biases = [w and c.bias(x, w, UNITS) for w in filters]
    last = [None, None]
    if projection:
        w = c.weights((projection, UNITS), dtype)
        last = [w, c.pick(None, c.bias(x, w, projection))]
    return filters + recurrent + peepholes + biases + last


def test_float_lstm():
    c = Cases(runs=4)
    for coupled, peephole, projection, normalize in itertools.product(
        (0, 1), (0, 1), (0, 4), (0, 1)
    ):
        steps, time_major = c.pick(0, 1, 3, 12), c.flip()
        x = sequence(c, steps, time_major) if steps else c.input((BATCH, DEPTH))
        inputs = [x, *lstm_weights(c, x, "float32", coupled, peephole, projection)]
        inputs += [variable(c, projection or UNITS), variable(c, UNITS)]
        if normalize:
            inputs += [None if coupled and i == 0 else c.weights((UNITS,)) for i in range(4)]
        attributes = {
            "fusedActivationFunction": c.pick(TANH, TANH, RELU6),
            "cellClip": c.pick(0, 0.6),
            "projClip": c.pick(0, 0.2),
        }
        if steps:
            table = options("UnidirectionalSequenceLSTM", timeMajor=time_major, **attributes)
            c.case("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, table)
        else:
            c.case("LSTM", inputs, options("LSTM", **attributes))
    c.check()


def test_integer_lstm_is_exact():
    c = Cases(runs=20)
    for exponent, coupled in itertools.product(range(-15, -8), (False, True)):
        time_major, hidden = c.flip(), c.kind("int8", 1)
        x = sequence(c, c.pick(1, 9), time_major, c.kind("int8", 9))
        c.inputs[x] = c.rng.integers(-128, 128, c.inputs[x].shape).astype(np.int8)
        inputs = [x, *lstm_weights(c, x, "int8", coupled)]
        inputs += [variable(c, UNITS, hidden), variable(c, UNITS, Kind("int16", 2.0**exponent))]
        table = options(
            "UnidirectionalSequenceLSTM",
            timeMajor=time_major,
            fusedActivationFunction=TANH,
            cellClip=c.pick(0, 0.7, 10),
        )
        intermediates = [c.tensor((0,)) for _ in range(4)] + [c.tensor((0,), hidden)]
        c.outputs += c.node("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [hidden], table, intermediates)
    for ours, theirs in zip(c.run(), c.expected(), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_integer_lstm_variants_are_exact():
    c = Cases(runs=20)
    # With a projection of another width, LiteRT applies the peepholes to the wrong cells.
    for peephole, projection, normalize in [(1, 0, 0), (0, 4, 0), (0, 4, 1), (1, UNITS, 1)]:
        coupled, hidden = c.flip(), c.kind("int8", 1)
        x = sequence(c, c.pick(1, 6), False, c.kind("int8"))
        inputs = [x, *lstm_weights(c, x, "int8", coupled, projection=projection)]
        if peephole:
            inputs[9:12] = [
                None if coupled and i == 0 else c.weights((UNITS,), "int16") for i in range(3)
            ]
        result = c.kind("int8", 1) if projection else hidden
        cell = Kind("int16", 2.0 ** c.between(-14, -11))
        inputs += [variable(c, projection or UNITS, result), variable(c, UNITS, cell)]
        if normalize:
            inputs += [
                None if coupled and i == 0 else c.weights((UNITS,), "int16") for i in range(4)
            ]
        table = options(
            "UnidirectionalSequenceLSTM",
            fusedActivationFunction=TANH,
            cellClip=c.pick(0, 0.7),
            projClip=c.pick(0, 0.4),
        )
        # The coarsest scale leaves the sums hardly any variance.
        intermediates = [c.tensor((0,), c.kind("int16", c.pick(1, 8, 9999))) for _ in range(4)]
        intermediates.append(c.tensor((0,), hidden))
        c.outputs += c.node("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [result], table, intermediates)
    for ours, theirs in zip(c.run(), c.expected(), strict=True):
        assert len(np.unique(theirs)) > 20
        np.testing.assert_array_equal(ours, theirs)


def on_every_int16(code, exponents):
    c = Cases(runs=1)
    for exponent in exponents:
        x = c.input((65536,), Kind("int16", 2.0**exponent))
        c.inputs[x] = np.arange(-32768, 32768, dtype=np.int16)[np.newaxis]
        c.case(code, [x], result=Kind("int16", 2**-15))
    return c


def int16_curve(code, exponent):
    """Returns LiteRT's function of stored values."""
    table = on_every_int16(code, [exponent]).expected()[0][0].astype(np.int64)
    return lambda stored: table[stored + 32768]


def int16_lstm(sequences, operands, cell_clip):
    """tflite-micro's arithmetic, on [steps, batch, depth]. LiteRT has no such kernel."""

    def scale(tensor):
        return tensor.quantization.scales[0]

    def saturate(x):
        return np.clip(x, -32768, 32767)

    def fixed_point(factor):
        fraction, exponent = math.frexp(factor)
        return int(fraction * 2**31 + 0.5), exponent

    def product(values, source, weights, bias=0):
        multiplier, exponent = fixed_point(float(scale(source) * scale(weights)) * 4096)
        centered = values.astype(np.int64) - source.quantization.zero_point
        sums = (centered @ weights.data.T + bias) * min((multiplier + 2**15) >> 16, 32767)
        return saturate(((sums >> (14 - exponent)) + 1) >> 1)

    def multiply(a, b, factor, zero_point=0):
        multiplier, exponent = fixed_point(factor)
        high = (a * b * multiplier + 2**30) >> 31
        return saturate(np.sign(high) * (((abs(high) >> (-exponent - 1)) + 1) >> 1) + zero_point)

    x, hidden, cell = operands[0], *operands[18:20]
    sigmoid, tanh = int16_curve("LOGISTIC", -12), int16_curve("TANH", -12)
    cell_tanh = int16_curve("TANH", math.log2(scale(cell)))
    zero_point, limit = hidden.quantization.zero_point, min(int(cell_clip / scale(cell)), 32767)
    h, state, results = np.full(hidden.shape, zero_point), 0, []
    for item in sequences:
        i, f, g, o = (
            saturate(
                product(item, x, operands[1 + k], operands[12 + k].data)
                + product(h, hidden, operands[5 + k])
            )
            for k in range(4)
        )
        admitted = multiply(sigmoid(i), tanh(g), 2**-30 / float(scale(cell)))
        state = saturate(multiply(sigmoid(f), state, 2**-15) + admitted)
        state = np.clip(state, -limit, limit) if cell_clip else state
        h = multiply(sigmoid(o), cell_tanh(state), 2**-30 / float(scale(hidden)), zero_point)
        results.append(h)
    return np.array(results, np.int16)


def int16_lstm_cases():
    c, expected = Cases(runs=8), []
    for exponent in range(-15, -8):
        time_major, clip = c.flip(), c.pick(0, 0.7, 10)
        reach, hidden = c.pick(2, 30), c.kind("int16", c.pick(0.5, 1))
        x = sequence(c, (1, 9)[exponent % 2], time_major, c.kind("int16", reach))
        c.inputs[x] = c.rng.integers(-32768, 32768, c.inputs[x].shape).astype(np.int16)
        inputs = [x, *lstm_weights(c, x, "int8")]
        inputs += [variable(c, UNITS, hidden), variable(c, UNITS, Kind("int16", 2.0**exponent))]
        table = options(
            "UnidirectionalSequenceLSTM",
            timeMajor=time_major,
            fusedActivationFunction=TANH,
            cellClip=clip,
        )
        result = c.tensor((*x.shape[:2], UNITS), hidden)
        c.case("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs + [None] * 4, table, result)
        steps = c.inputs[x] if time_major else c.inputs[x].swapaxes(1, 2)
        y = int16_lstm(steps.reshape(-1, BATCH, DEPTH), inputs, clip).reshape(
            c.runs, -1, BATCH, UNITS
        )
        expected.append(y if time_major else y.swapaxes(1, 2))
    return c, expected


@pytest.mark.parametrize("engine", ENGINES)
def test_int16_lstm_is_exact(engine):
    c, expected = int16_lstm_cases()
    for ours, theirs in zip(c.run(engine=engine), expected, strict=True):
        assert len(np.unique(theirs)) > 20
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("code", ["LOGISTIC", "TANH"])
def test_int16_gate_functions_are_exact(code):
    c = on_every_int16(code, (-15, -12, -12.0008, -11, -10.9992, -9.3, -13.7))
    np.testing.assert_array_equal(c.run(engine="evaluator"), c.expected())


def rnn_weights(c, x, dtype="float32"):
    w = c.weights((UNITS, DEPTH), dtype)
    return [w, c.weights((UNITS, UNITS), dtype), c.bias(x, w, UNITS), variable(c, UNITS)]


def test_a_recurrence_runs_where_only_its_state_is_read():
    c = Cases(runs=3)
    x = c.input((BATCH, DEPTH))
    *weights, state = rnn_weights(c, x)
    c.op("RNN", [x, *weights, state], options("RNN", fusedActivationFunction=TANH))
    c.case("NEG", [state])
    c.check()


def test_rnn():
    c = Cases(runs=4)
    for activation in (0, RELU, TANH):
        x = c.input((BATCH, DEPTH))
        c.case("RNN", [x, *rnn_weights(c, x)], options("RNN", fusedActivationFunction=activation))
        for steps, time_major in itertools.product((2, 9), (False, True)):
            x = sequence(c, steps, time_major)
            table = options("SequenceRNN", timeMajor=time_major, fusedActivationFunction=activation)
            c.case("UNIDIRECTIONAL_SEQUENCE_RNN", [x, *rnn_weights(c, x)], table)
    c.check()


def test_bidirectional():
    c = Cases(runs=3)
    for merge, time_major in itertools.product((False, True), (False, True)):
        x, results = sequence(c, c.pick(2, 9), time_major), [FLOAT] * (1 if merge else 2)
        attributes = {
            "mergeOutputs": merge,
            "timeMajor": time_major,
            "fusedActivationFunction": TANH,
        }
        inputs = [x, *rnn_weights(c, x), *rnn_weights(c, x), None, None, None]
        table = options("BidirectionalSequenceRNN", **attributes)
        c.outputs += c.node("BIDIRECTIONAL_SEQUENCE_RNN", inputs, results, table)
        if merge and not time_major:
            continue  # LiteRT leaves part of this LSTM's result unwritten.
        inputs = [x, *lstm_weights(c, x), *lstm_weights(c, x, peephole=True)]
        inputs += [variable(c, UNITS) for _ in range(4)] + [None] * 9
        table = options("BidirectionalSequenceLSTM", cellClip=0.8, **attributes)
        c.outputs += c.node("BIDIRECTIONAL_SEQUENCE_LSTM", inputs, results, table)
    c.check()


@pytest.mark.parametrize("asymmetric", [False, True])
def test_dynamic_range(asymmetric):
    c = Cases(runs=3)
    attributes = {"asymmetricQuantizeInputs": asymmetric, "fusedActivationFunction": TANH}
    x = sequence(c, 3, time_major=True)
    inputs = [x, *lstm_weights(c, x, "int8"), variable(c, UNITS), variable(c, UNITS)]
    table = options("UnidirectionalSequenceLSTM", timeMajor=True, **attributes)
    c.case("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, table)
    x = c.input((BATCH, DEPTH))
    c.case("RNN", [x, *rnn_weights(c, x, "int8")], options("RNN", **attributes))
    filters = [c.weights((UNITS, width), "int8") for width in (DEPTH, 3)]
    c.case(
        "SVDF", [x, *filters, None, variable(c, UNITS * 3)], options("SVDF", rank=2, **attributes)
    )
    c.check()


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_svdf(dtype):
    c = Cases(runs=12)
    wide = "int16" if dtype == "int8" else dtype
    for rank, memory in itertools.product((1, 2, 3), (1, 5)):
        x, state = (
            c.input((BATCH, DEPTH), c.kind(dtype)),
            variable(c, UNITS * memory, c.kind(wide, 99)),
        )
        feature, time = c.weights((UNITS, DEPTH), dtype), c.weights((UNITS, memory), wide)
        bias = c.bias(state, time, UNITS // rank)
        if dtype == "int8":
            bias.dtype, bias.data = "int32", bias.data.astype(np.int32)
        activation = RELU if dtype == "int8" else c.pick(0, RELU, TANH)
        table = options("SVDF", rank=rank, fusedActivationFunction=activation)
        c.case("SVDF", [x, feature, time, bias, state], table, c.kind(dtype))
    c.check()


def test_integer_svdf_sums_wrap():
    c = Cases(runs=12)
    x, state = c.input((BATCH, DEPTH), c.kind("int8")), variable(c, UNITS * 9, Kind("int16", 1e-6))
    time = c.constant(c.rng.uniform(-1, 1, (UNITS, 9)), Kind("int16", 2**-15))
    inputs = [x, c.weights((UNITS, DEPTH), "int8"), time, c.constant([2**31 - 9] * UNITS), state]
    c.case(
        "SVDF", inputs, options("SVDF", rank=1, fusedActivationFunction=RELU), Kind("int8", 1e-3)
    )
    c.check()


def test_integer_svdf_is_exact_where_a_step_of_its_state_is_large():
    c = Cases(runs=40)
    x, state = c.input((BATCH, DEPTH), c.kind("int8")), variable(c, UNITS * 8, Kind("int16", 1e-3))
    time = c.constant(c.rng.uniform(-1, 1, (UNITS, 8)), Kind("int16", 2**-15))
    inputs = [x, c.weights((UNITS, DEPTH), "int8"), time, c.constant([0] * UNITS), state]
    table = options("SVDF", rank=1, fusedActivationFunction=RELU)
    c.case("SVDF", inputs, table, Kind("int8", 2e-3))
    np.testing.assert_array_equal(c.run()[0], c.expected()[0])


def handle(graph, name):
    result = graph.tensor(type=schema.TensorType.RESOURCE)
    return graph.op("VAR_HANDLE", [], options("VarHandle", container="", sharedName=name), result)


def call_once(c, values):
    start, index = c.subgraph()
    for name, (value, kind) in values.items():
        start.node("ASSIGN_VARIABLE", [handle(start, name), start.constant(value, kind)], [])
    c.node("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=index))


def test_resource_variables():
    c = Cases(runs=5)
    kinds = {"a": FLOAT, "b": c.kind("int8")}
    call_once(
        c, {name: ([1, -1, 0.5], kind) for name, kind in kinds.items()} | {"fixed": (3, FLOAT)}
    )
    for name, kind in kinds.items():
        old = c.op("READ_VARIABLE", [handle(c, name)], result=kind)
        joined = c.op("CONCATENATION", [old, c.input((1,), kind)], options("Concatenation"))
        newest = c.op("SLICE", [joined, c.constant([1]), c.constant([3])])
        c.node("ASSIGN_VARIABLE", [handle(c, name), newest], [])
        c.outputs += [old, c.op("READ_VARIABLE", [handle(c, name)], result=kind)]
    c.case("MUL", [c.input((2,)), c.op("READ_VARIABLE", [handle(c, "fixed")], result=FLOAT)])
    c.check()


def add_while(c, initial, condition, body):
    """The functions take a subgraph and its inputs, and return its outputs."""
    indices = []
    for function in (condition, body):
        graph, index = c.subgraph()
        graph.outputs = function(graph, *(graph.input(t.shape, Kind.of(t)) for t in initial))
        indices.append(index)
    table = options("While", condSubgraphIndex=indices[0], bodySubgraphIndex=indices[1])
    return c.node("WHILE", initial, [c.tensor(t.shape, Kind.of(t)) for t in initial], table)


def below(limit):
    return lambda g, i, *_: [g.op("LESS", [i, g.constant(limit)], result=BOOL)]


def plus_one(g, i):
    return g.op("ADD", [i, g.constant(1)])


@pytest.mark.parametrize("trips", [0, 1, 3, 20])
def test_counted_loops(trips):
    c = Cases()

    def swap(g, i, a, b, w):
        dense = g.op("FULLY_CONNECTED", [a, w, None], options("FullyConnected"))
        return [plus_one(g, i), g.op("ADD", [b, g.op("TANH", [dense])]), g.op("NEG", [a]), w]

    def set_item(g, i, items, total, xs):
        """This is how converters spell a tensor list."""
        total, after = g.op("ADD", [total, g.op("GATHER", [xs, i])]), plus_one(g, i)

        def then(index, rest):
            head = g.op("RESHAPE", [index, g.constant([1])])
            return g.op("CONCATENATION", [head, g.constant([rest])], options("Concatenation"))

        parts = [
            g.op("SLICE", [items, g.constant([0, 0]), then(i, -1)]),
            g.op("EXPAND_DIMS", [total, g.constant(0)]),
            g.op("SLICE", [items, then(after, 0), g.constant([-1, -1])]),
        ]
        return [after, g.op("CONCATENATION", parts, options("Concatenation")), total, xs]

    def sum_of_prefix(g, i, total, xs):
        """Its shapes are known only once the loop is unrolled."""
        size = g.op("RESHAPE", [plus_one(g, i), g.constant([1])])
        prefix = g.op("SLICE", [xs, g.constant([0]), size])
        prefix_sum = g.op("SUM", [prefix, g.constant([0])], options("Reducer"))
        return [plus_one(g, i), g.op("ADD", [total, prefix_sum]), xs]

    zero = c.constant(0)
    for body, initial in (
        (swap, [c.input((2, 4)), c.input((2, 4)), c.weights((4, 4))]),
        (set_item, [c.input((21, 3)), c.input((3,)), c.input((21, 3))]),
        (sum_of_prefix, [c.input(()), c.input((21,))]),
    ):
        c.outputs += add_while(c, [zero, *initial], below(trips), body)[:3]
    c.check()


def test_a_loop_replaces_its_values_all_at_once():
    """LiteRT copies them one by one, and so cannot swap two."""
    c = Cases()
    x, y = c.input((3,)), c.input((3,))
    c.outputs += add_while(
        c, [c.constant(0), x, y], below(9), lambda g, i, a, b: [plus_one(g, i), b, a]
    )[1:]
    c.check([c.inputs[y], c.inputs[x]])


def test_loop_that_depends_on_data():
    c = Cases(runs=8)
    call_once(c, {"trips": (0, INT32)})

    def body(g, i, x):
        count = g.op("READ_VARIABLE", [handle(g, "trips")], result=INT32)
        g.node("ASSIGN_VARIABLE", [handle(g, "trips"), plus_one(g, count)], [])
        return [plus_one(g, i), g.op("SIN", [x])]

    c.outputs += add_while(c, [c.input((), INT32, (0, 9)), c.input((5,))], below(6), body)
    c.case("READ_VARIABLE", [handle(c, "trips")], result=INT32)
    c.check()


def binary_subgraph(c, code):
    graph, index = c.subgraph()
    graph.case(code, [graph.input((2, 3)), graph.input((3,))], result=graph.tensor((2, 3)))
    return index


def test_a_branch_scales_its_arguments_in_its_own_way():
    c = Cases()
    branch, index = c.subgraph()
    branch.case("DEQUANTIZE", [branch.input((3,), Kind("int8", 0.5, -20))], result=FLOAT)
    inputs = [c.given([True], BOOL), c.given([0, 10, -20], Kind("int8", 0.05, 3))]
    c.case("IF", inputs, options("If", thenSubgraphIndex=index, elseSubgraphIndex=index), FLOAT)
    c.check_bits([[10, 15, 0]])


def test_branches_and_composites():
    c = Cases(runs=8)
    add, mul = binary_subgraph(c, "ADD"), binary_subgraph(c, "MUL")
    table = options("If", thenSubgraphIndex=add, elseSubgraphIndex=mul)
    for condition in (c.input((1,), BOOL), c.constant(True, BOOL), c.constant([False], BOOL)):
        c.case("IF", [condition, c.input((2, 3)), c.weights((3,))], table, FLOAT)
    table = options(
        "StableHLOComposite",
        name="test.subtract",
        decompositionSubgraphIndex=binary_subgraph(c, "SUB"),
        compositeAttributes=[0],
    )
    c.case("STABLEHLO_COMPOSITE", [c.input((2, 3)), c.input((3,))], table)
    c.check()
