"""--split along each axis gives the evaluator's results. `aotc run` puts guard pages round them."""

import itertools
import os

import pytest

from tests.splitting import networks
from tests.support import aotc
from tests.support.quantizer import Kind

AXES = ("batch", "height", "output-channels", "input-channels")
OPS = ("conv", "residual", "depthwise", "dense", "grouped", "transposed")
CASES = list(itertools.product(AXES, OPS))
SEED = int(os.environ.get("AOTC_SEED", "0"))


def split_layer(net, axis, op, parts):
    """Returns the layer to split, and the network's output."""

    def between(low, high):
        return int(net.rng.integers(low, high + 1))

    def pair(high):
        return between(1, high), between(1, high)

    batch = between(parts, parts + 2) if axis == "batch" else between(1, 2)
    depth, channels = between(parts, 24), between(parts, 40)
    if op == "dense":
        y = net.dense(net.input((between(parts, 12), depth)), channels)
        return y, y
    size, stride, dilation = pair(3), pair(3), pair(2)
    window = {"stride": stride, "padding": ("SAME", "VALID")[between(0, 1)]}
    if op == "transposed":
        x = net.input((batch, between(parts, 9), 4, depth))
        shape = (batch, x.shape[1] * stride[0], 4 * stride[1], channels)
        y = net.transposed_conv(x, shape, size, stride=stride)
        return y, y
    shape = (batch, 5 + stride[0] * between(parts, 9), between(5, 9))
    x = net.input((*shape, depth * (parts if op == "grouped" else 1)))
    if op == "residual":
        y = net.conv(x, depth, size, dilation=dilation)
        return y, net.binary("ADD", x, y, "RELU")
    if between(0, 2) == 0:
        x = net.pad(x, [[0, 0], [between(0, 3), between(0, 3)], [between(0, 2), 0], [0, 0]])
        window["padding"] = "VALID"
    window |= {"dilation": dilation, "activation": ("NONE", "RELU6")[between(0, 1)]}
    if op == "depthwise":
        y = net.depthwise(x, size, **window)
    else:
        groups = parts if op == "grouped" else 1
        y = net.conv(x, groups * (channels // groups), size, groups=groups, **window)
    return y, y


def build(kind, salt):
    """Returns a model with a layer for each case, its flags, and each such layer's parts."""
    flags, parts_of = [], {}

    def network(index, axis, op):
        def layers(net):
            parts = 2 + (index + index // 6 + salt) % 6
            layer, output = split_layer(net, axis, op, parts)
            ratios = ",".join(map(str, net.rng.integers(1, 3 if axis == "height" else 6, parts)))
            flags.append(f"--split={layer.name}={axis}:{ratios}")
            parts_of[layer.name] = range(2, parts + 1) if axis == "height" else [parts]
            return [output]

        return layers

    cases = [network(index, *case) for index, case in enumerate(CASES)]
    return networks.build(kind, cases, 10 * SEED + salt), flags, parts_of


@pytest.mark.parametrize(
    ("salt", "kind", "target"),
    [(0, Kind.INT8_PER_CHANNEL, "host"), (1, Kind.UINT8, "scalar"), (2, Kind.FP32, "scalar")],
)
def test_results_do_not_depend_on_the_split(salt, kind, target):
    model, flags, parts_of = build(kind, salt)
    flags += ["--threads", "3", "--target", target]
    networks.assert_same(model.run(*flags), model.run("--reference"), kind)
    # A conversion from or to uint8 has the name of the layer that it serves, but no MACs.
    layers = [layer for layer in model.report(*flags)["layers"] if layer["macs"] > 0]
    for name, parts in parts_of.items():
        assert next(layer["parts"] for layer in layers if layer["name"] == name) in parts, name


@pytest.mark.needs("aarch64")
@pytest.mark.parametrize("flags", ["--threads 2", "--split {}=output-channels:1,1"])
def test_parts_too_narrow_for_the_kernel_that_applies_a_table(flags):
    names = []

    def layers(net):
        y = net.depthwise(net.input((1, 1, 2000, 8)), (1, 9))
        names.append(y.name)
        return [net.op("HARD_SWISH", [y])]

    kind = Kind.INT8_PER_CHANNEL
    model = networks.build(kind, [layers])
    found = model.run("--target", "cortex-a76", *flags.format(*names).split())
    networks.assert_same(found, model.run("--reference"), kind)


def test_a_sequence_cut_inside_a_strip():
    names = []

    def layers(net):
        y = net.depthwise(net.input((1, 1, 120, 96)), (1, 3))
        names.append(y.name)
        return [y]

    kind = Kind.INT8_PER_CHANNEL
    model = networks.build(kind, [layers])
    found = model.run("--target", "scalar", "--split", f"{names[0]}=height:17,7")
    networks.assert_same(found, model.run("--reference"), kind)


@pytest.mark.needs("gcc")
def test_parts_do_not_race(thread_sanitizer):
    kind = Kind.INT8_PER_CHANNEL
    model, flags, _ = build(kind, 3)
    found = model.run(*flags, "--threads", "7", "--target", "scalar", *thread_sanitizer)
    networks.assert_same(found, model.run("--reference"), kind)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--split absent=height:1,1", 'there is no layer "absent"'),
        ("--split {conv}=batch:1,1", "asks for 2 parts, but that axis has only 1"),
        ("--split {pool}=output-channels:1,1", "cannot be split along that axis"),
        ("--split {conv}=width:1,1", 'unknown --split axis "width"'),
        ("--split {conv}=height", "expected 2 to 256 whole numbers"),
        ("--split {conv}=height:1,1 --split {conv}=height:2,1", "twice"),
        ("--split-ratio 3,0", "whole numbers from 1 to 1000"),
        ("--split-ratio 3,1 --threads 4", "has 2 numbers, but --threads is 4"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(flags, message):
    names = {}

    def layers(net):
        conv = net.conv(net.input((1, 8, 8, 4)), 8)
        pool = net.pool("MAX", conv, (2, 2))
        names.update(conv=conv.name, pool=pool.name)
        return [pool]

    model = networks.build(Kind.FP32, [layers])
    with pytest.raises(aotc.AotcError, match=message):
        model.report(*flags.format(**names).split())
