"""A limit or a goal never costs RAM, and a limit that is met already costs nothing."""

import re

import numpy as np
import pytest

from tests.splitting import networks
from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.quantizer import Kind
from tests.tflite_ops.cases import FLOAT, Cases


def gates(net):
    """An unrolled recurrence, which takes less RAM with its parallel layers combined."""
    state = net.dense(net.input((1, 16)), 16)
    steps = [net.input((1, 16)) for _ in range(12)]
    for parts in [[net.dense(x, 16) for _ in range(4)] for x in steps]:
        for part in parts:
            state = net.binary("ADD", part, net.dense(state, 16))
    return [state]


def stateful():
    c = Cases(runs=1)
    state = c.tensor((1, 64), isVariable=True)
    weights = [c.weights((64, 8)), c.weights((64, 64)), c.constant(np.ones(64), FLOAT)]
    c.case("RNN", [c.op("TANH", [c.input((1, 8))]), *weights, state], options("RNN"))
    return networks.Model(pack(c.model()), [])


MODELS = {
    "gates": lambda: networks.build(Kind.FP32, [gates]),
    "bottlenecks": lambda: networks.build(Kind.INT8_PER_CHANNEL, [networks.bottlenecks]),
    "hourglass": lambda: networks.build(Kind.FP32, [networks.hourglass]),
    "stateful": stateful,
}


def ram(report):
    return report["arena_bytes"] + report["state_bytes"]


@pytest.mark.parametrize("flags", ["", "--target cortex-m4", "--threads 2", "--optimize size"])
@pytest.mark.parametrize("name", MODELS)
def test_limits(name, flags):
    model = MODELS[name]()

    def within(limit):
        return model.report(*flags.split(), "--ram-limit", str(limit))

    usual = model.report(*flags.split())
    assert within(ram(usual)) == within("1G") == usual

    least = ram(model.report(*flags.replace("--optimize size", "").split(), "--optimize", "ram"))
    with pytest.raises(aotc.RefusedError) as error:
        within(1)
    smallest = int(re.search(r"smallest arena is (\d+) bytes", str(error.value))[1])
    assert smallest <= min(least, ram(usual))
    assert least <= ram(usual) or "size" in flags
    for limit in (smallest, least, (least + ram(usual)) // 2):
        assert ram(within(limit)) <= limit


def test_optimize_size_does_not_pad_a_narrow_layer():
    model = networks.build(
        Kind.INT8_PER_CHANNEL, [lambda net: [net.dense(net.input((1, 4000)), 4)]]
    )
    report = model.report("--target", "x86-64-avx512vnni", "--optimize", "size")
    assert report["weight_bytes"] < 1.1 * 4000 * 4
