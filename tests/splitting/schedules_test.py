"""Whole networks under each goal, limit and thread count. `aotc run` adds guard pages."""

import functools
import re

import numpy as np
import pytest

from tests.splitting import networks
from tests.support import aotc
from tests.support.graph import options
from tests.support.needs import runnable
from tests.support.quantizer import Kind

INT8 = Kind.INT8_PER_CHANNEL


@functools.cache
def model_of(kind):
    return networks.build(kind, [networks.bottlenecks, networks.hourglass, networks.batched])


@functools.cache
def expected(kind):
    return model_of(kind).run("--reference")


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        (INT8, "--optimize ram"),
        (INT8, "--split-ratio 3,1,2"),
        (INT8, "--target scalar --optimize size --ram-limit 30K"),
        (Kind.UINT8, "--target scalar --threads 2 --ram-limit 48K"),
        (Kind.FP32, "--ram-limit 160K"),
    ],
)
def test_results_do_not_depend_on_the_schedule(kind, flags):
    model = model_of(kind)
    assert model.report(*flags.split())["splitting"]["chains"] > 0
    networks.assert_same(model.run(*flags.split()), expected(kind), kind)


@pytest.mark.needs("gcc")
def test_chains_on_threads_do_not_race(thread_sanitizer):
    flags = ["--threads", "4", "--target", "x86-64"]
    assert model_of(INT8).report(*flags)["splitting"]["repeated_macs"] > 0
    networks.assert_same(model_of(INT8).run(*flags, *thread_sanitizer), expected(INT8), INT8)


def test_a_limit_too_low_names_one_that_can_be_met():
    model = networks.build(INT8, [networks.bottlenecks])
    with pytest.raises(aotc.RefusedError, match=r'set by (layer|the layers from) "net0') as error:
        model.report("--ram-limit", "1K")
    smallest = int(re.search(r"smallest arena is (\d+) bytes", str(error.value))[1])
    assert model.report("--ram-limit", str(smallest))["arena_bytes"] <= smallest
    assert model.report("--optimize", "ram")["arena_bytes"] == smallest


def test_less_ram_costs_more_work():
    model = networks.build(INT8, [networks.bottlenecks])
    roomy, least = model.report(), model.report("--optimize", "ram")
    assert least["arena_bytes"] < least["peak_live_bytes"] / 4
    for key in ("extra_work", "kernel_calls", "moved_bytes"):
        assert least["splitting"][key] > roomy["splitting"][key]
    assert model.report()["arena_bytes"] <= 1.1 * least["peak_live_bytes"]


def test_a_batch_takes_little_more_ram_than_one_image():
    def arena_bytes(batch):
        def layers(net):
            x = net.conv(net.input((batch, 24, 24, 3)), 32, (3, 3))
            return [net.pool("MAX", net.conv(x, 32, (3, 3)), (2, 2), stride=(2, 2))]

        return networks.build(INT8, [layers]).report("--optimize", "ram")["arena_bytes"]

    assert arena_bytes(6) < 2 * arena_bytes(1)


def test_threads_share_large_weights_and_leave_small_layers_whole():
    def layers(net):
        return [net.dense(net.dense(net.input((1, 1024)), 1024), 4)]

    report = networks.build(Kind.FP32, [layers]).report("--threads", "2")
    assert [layer["parts"] for layer in report["layers"]] == [2, 2, 1]


@pytest.mark.parametrize("kind", [INT8, Kind.FP32])
def test_threads_share_the_rows_of_a_reduction(kind):
    def layers(net):
        x = net.input((2, 70, 61, 37))
        return [net.mean(x, [1, 2]), net.pool("MAX", x, (70, 61), padding="VALID")]

    model = networks.build(kind, [layers])
    report = model.report("--threads", "2")["layers"]
    assert [layer["parts"] for layer in report if layer["kernel"].startswith("reduce")] == [2, 2]
    networks.assert_same(model.run("--threads", "2"), model.run("--reference"), kind)


def test_branches_combine_only_if_there_are_enough():
    def layers(net):
        x = net.input((1, 8, 8, 32))
        return [net.conv(net.conv(x, 8), 8, (3, 3)) for _ in range(2)]

    model = networks.build(Kind.FP32, [layers])
    assert "combine-parallel" in model.report()["rewrites"]
    assert "combine-parallel" not in model.report("--min-parallel-branches", "3")["rewrites"]


@pytest.mark.parametrize("target", runnable("host", "cortex-m4"))
def test_steps_that_share_a_filter_store_it_once(target):
    def layers(net):
        x, weights = net.input((1, 96)), net.literal(net.rng.normal(0, 0.1, (96, 96)))
        for _ in range(8):
            x = net.op("FULLY_CONNECTED", [x, weights, None], options("FullyConnected"))
        return [x]

    model = networks.build(INT8, [layers])
    assert model.report("--target", target)["weight_bytes"] < 2 * 96 * 96
    networks.assert_same(model.run("--target", target), model.run("--reference"), INT8)


def planar(net, x):
    return net.transpose(x, [0, 3, 1, 2])


def blocked(net, x, size):
    return net.transpose(net.reshape(x, (1, 32, 32, 64 // size, size)), [0, 3, 1, 2, 4])


def depth_to_space(net, x):
    moved = net.transpose(net.reshape(x, (32, 32, 2, 32)), [0, 2, 1, 3])
    return net.reshape(moved, (1, 64, 64, 16))


OUTPUT_STAGES = {
    "float": lambda net, x: net.cast(x, np.float32),
    "nchw": planar,
    "float_nchw": lambda net, x: net.cast(planar(net, x), np.float32),
    "nchw4": lambda net, x: blocked(net, x, 4),
    "nchw32": lambda net, x: blocked(net, x, 32),
    "requantized_nchw": lambda net, x: net.cast(planar(net, x)),
    "float_depth_to_space": lambda net, x: net.cast(depth_to_space(net, x), np.float32),
    "requantized_nchw32": lambda net, x: net.cast(blocked(net, x, 32)),
    "nchw32_to_nchw4": lambda net, x: net.transpose(
        net.reshape(blocked(net, x, 32), (2, 32, 32, 8, 4)), [0, 3, 1, 2, 4]
    ),
    "depth_to_space": depth_to_space,
    "concatenated": lambda net, x: net.concat([planar(net, x), net.input((1, 3, 32, 32))], 1),
}
RESULT_BYTES = 32 * 32 * 64


def staged(name):
    return lambda net: [OUTPUT_STAGES[name](net, net.conv(net.input((1, 32, 32, 4)), 64, (3, 3)))]


@pytest.mark.parametrize("target", ["host", "cortex-m4"])
@pytest.mark.parametrize("name", OUTPUT_STAGES)
def test_output_stages_leave_no_whole_tensor(name, target):
    model = networks.build(INT8, [staged(name)])
    report = model.report("--target", target)
    assert report["rewrites"]["fold-output-layout"] == 1
    assert max((buffer["bytes"] for buffer in report["buffers"]), default=0) < RESULT_BYTES * 0.7
    apart = model.report("--target", target, "--disable-pass", "fold-output-layout")
    assert "fold-output-layout" not in apart["rewrites"]
    assert apart["arena_bytes"] >= RESULT_BYTES


@pytest.mark.parametrize("goal", ["speed", "size"])
def test_output_stages_keep_their_bits(goal):
    model = networks.build(INT8, list(map(staged, OUTPUT_STAGES)))
    networks.assert_same(model.run("--optimize", goal), model.run("--reference"), INT8)
