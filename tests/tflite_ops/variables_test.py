"""Where variables start, and those whose values the compiled model could not know."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import aotc
from tests.support.graph import options, pack
from tests.tflite_ops.cases import FLOAT, Cases, Kind
from tests.tflite_ops.state_test import add_while, below, call_once, handle, plus_one


def read(graph, name):
    return graph.op("READ_VARIABLE", [handle(graph, name)], result=graph.tensor((2,)))


def assign(graph, name, value):
    graph.node("ASSIGN_VARIABLE", [handle(graph, name), value], [])


def accumulate(graph):
    graph.case("ADD", [graph.input((2,)), read(graph, "total")])
    assign(graph, "total", graph.outputs[-1])


def accumulate_in_a_loop(c):
    def body(graph, i, x):
        assign(graph, "total", graph.op("ADD", [x, read(graph, "total")]))
        return [plus_one(graph, i), x]

    c.outputs += add_while(c, [c.constant(0), c.input((2,))], below(9), body)[1:]


def score(graph):
    graph.case("MUL", [graph.input((2,)), read(graph, "total")])


def reset(graph):
    assign(graph, "total", graph.constant([0, 0], FLOAT))
    graph.case("NEG", [graph.input((2,))])


def signatures(first, second):
    """Returns the first signature's cases, and the model with both."""
    c = Cases(runs=3)
    other, index = c.subgraph()
    call_once(c, {"total": ([1, 2], FLOAT)})
    first(c)
    second(other)
    model = c.model()
    model.signatureDefs = [
        schema.SignatureDefT(inputs=[], outputs=[], signatureKey=key, subgraphIndex=subgraph)
        for key, subgraph in (("first", 0), ("second", index))
    ]
    return c, pack(model)


def test_only_an_int8_variable_starts_at_its_zero_point():
    c = Cases(runs=1)
    c.case("NEG", [c.input((1,))])  # A model needs an input.
    for dtype in ("int8", "uint8", "int16"):
        c.case("DEQUANTIZE", [c.tensor((2,), Kind(dtype, 0.5, 7), isVariable=True)], result=FLOAT)
    c.check_bits([-c.inputs[next(iter(c.inputs))], [0, 0], [-3.5, -3.5], [-3.5, -3.5]])


def test_a_variable_that_nothing_assigns_is_refused():
    c = Cases()
    call_once(c, {"kernel": ([1, 2], FLOAT)})
    c.case("ADD", [c.op("MUL", [c.input((2,)), read(c, "kernel")]), read(c, "bias")])
    with pytest.raises(aotc.RefusedError, match=r'1 node:\n.*"bias" is read but never assigned'):
        c.run(engine="evaluator")


def test_state_with_no_initial_value_starts_at_zero():
    c = Cases(runs=3)
    accumulate(c)
    [x] = c.inputs.values()
    c.check([np.cumsum(x, axis=0)])


@pytest.mark.parametrize(
    ("first", "second"), [(score, accumulate), (score, reset), (accumulate, accumulate)]
)
def test_state_that_another_signature_assigns_is_refused(first, second):
    c, model = signatures(first, second)
    with pytest.raises(aotc.RefusedError, match='"total" is state that signature "second" assigns'):
        c.run(model, engine="evaluator")


def test_state_that_a_loop_assigns_is_refused_until_it_is_an_input():
    c, model = signatures(accumulate_in_a_loop, score)
    flags = ["--reference", "--signature", "second"]
    x, total = c.rng.random((2, 1, 2), np.float32)
    with pytest.raises(aotc.RefusedError, match=r'node "t2".*signature "first" assigns.*--inputs'):
        aotc.run(model, [x], flags)
    np.testing.assert_array_equal(
        aotc.run(model, [x, total], [*flags, "--inputs", "t0,t2"]), [x * total]
    )


@pytest.mark.parametrize("second", [score, reset])
def test_a_signature_that_keeps_its_own_state_compiles(second):
    c, model = signatures(accumulate, second)
    [x] = c.inputs.values()
    [totals] = c.run(model, engine="evaluator")
    np.testing.assert_allclose(totals, np.cumsum(x, axis=0) + np.float32([1, 2]), atol=1e-6)


def test_state_that_a_cut_would_freeze_is_refused():
    c = Cases()
    call_once(c, {"total": ([1, 2], FLOAT)})
    x = c.input((2,))
    middle = c.op("NEG", [x])
    c.case("ADD", [middle, read(c, "total")], options("Add"))
    assign(c, "total", x)
    flags = ["--inputs", middle.name, "--input-shape", f"{middle.name}=2"]
    with pytest.raises(aotc.RefusedError, match="the part that --inputs cuts off assigns"):
        c.run(flags=flags, engine="evaluator")
