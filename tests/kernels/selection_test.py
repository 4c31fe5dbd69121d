"""What the choice among engines promises. Nothing here is built or run."""

import json
import os
import re
import subprocess

import pytest

from tests.support.graph import options
from tests.support.network import Network
from tests.support.quantizer import Kind

TARGETS = ["scalar", "x86-64-avx2", "aarch64", "aarch64-dotprod", "armv7-neon", "cortex-m4"]


def compile_graph(graph, folder, *flags):
    """Returns the summary and the report."""
    model = folder / "model.tflite"
    model.write_bytes(graph.serialize())
    command = [os.environ["AOTC"], model, "-o", folder / "out", *flags]
    summary = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return summary, json.loads((folder / "out/report.json").read_text())


def keyword_spotter():
    net = Network("spotter", Kind.INT8_PER_CHANNEL)
    x = net.conv(net.input((1, 49, 40, 1)), 8, (10, 8), stride=(2, 2), activation="RELU")
    x = net.depthwise(x, (3, 3))
    return net.finish(net.dense(net.reshape(x, (1, 4000)), 4))


@pytest.mark.parametrize("target", TARGETS)
def test_every_sum_of_products_can_be_tuned(target, tmp_path):
    _, report = compile_graph(keyword_spotter(), tmp_path, "--target", target)
    choices = [len(layer["candidates"]) for layer in report["layers"] if layer["macs"] > 0]
    assert len(choices) == 3
    assert min(choices) > 1


@pytest.mark.parametrize("target", TARGETS)
def test_the_least_ram_is_no_more_than_xnnpacks(target, tmp_path):
    flags = ["--target", target, "--optimize", "ram"]
    _, chosen = compile_graph(keyword_spotter(), tmp_path, *flags)
    _, xnnpack = compile_graph(keyword_spotter(), tmp_path, *flags, "--kernels", "xnnpack")
    assert chosen["arena_bytes"] <= xnnpack["arena_bytes"]


@pytest.mark.parametrize(
    ("kernels", "line"), [("auto", "no layers"), ("xnnpack", "3 of 3 layers (0-2)")]
)
def test_the_summary_and_the_report_say_what_runs_on_xnnpack(kernels, line, tmp_path):
    flags = ["--target", "cortex-m4", "--kernels", kernels]
    summary, report = compile_graph(keyword_spotter(), tmp_path, *flags)
    assert f"XNNPACK  {line}\n" in summary
    assert [layer["xnnpack"] for layer in report["layers"]] == [kernels == "xnnpack"] * 3


@pytest.mark.parametrize(("weight", "skips"), [(1.0, True), (float("inf"), False)])
def test_zero_inputs_are_skipped_only_beside_finite_weights(weight, skips, tmp_path):
    net = Network("rectified", Kind.FP32)
    graph = net.finish(net.conv(net.op("RELU", [net.input((1, 6, 6, 128))]), 96))
    graph.operators[1].inputs[1].data[5, 0, 0, 7] = weight
    _, report = compile_graph(graph, tmp_path, "--target", "x86-64-avx2")
    assert any("rectified" in name for name in report["layers"][-1]["candidates"]) == skips


@pytest.mark.parametrize("kind", [Kind.FP32, Kind.INT8_PER_CHANNEL])
def test_an_in_order_core_takes_depthwise_tiles(kind, tmp_path):
    net = Network("depthwise", kind)
    graph = net.finish(net.depthwise(net.input((1, 28, 28, 64)), (3, 3)))
    _, report = compile_graph(graph, tmp_path, "--target", "cortex-a55")
    assert report["layers"][0]["kernel"].startswith("depthwise_tile")


def test_fp16_layers_may_have_one_filter_and_different_biases(tmp_path):
    net = Network("recurrence", Kind.FP32)
    x = net.input((1, 64))
    weights = net.constant(net.rng.normal(size=(64, 64)) / 8)
    for _ in range(6):
        bias = net.constant(net.rng.normal(size=64))
        x = net.op(
            "TANH", [net.op("FULLY_CONNECTED", [x, weights, bias], options("FullyConnected"))]
        )
    flags = ["--target", "aarch64-dotprod", "--precision", "fp16"]
    _, report = compile_graph(net.finish(x), tmp_path, *flags)
    assert sum(bool(re.search("f16_i?gemm", layer["kernel"])) for layer in report["layers"]) == 6


def two_wide_layers():
    net = Network("wide", Kind.INT8_PER_CHANNEL)
    x = net.conv(net.input((1, 8, 8, 64)), 64, (3, 3), activation="RELU")
    return net.finish(net.conv(x, 64, (3, 3), activation="RELU"))


@pytest.mark.parametrize(
    ("target", "share", "smaller"),
    [
        ("cortex-m4", 0.7, "dsp_gemm_i8_1x4"),
        ("cortex-m55", 0.7, "helium_gemm_i8_1x8"),
        ("x86-64-avx2", 0.25, "winograd_i8_2x2_sums"),
    ],
)
def test_a_ram_limit_takes_smaller_tiles_before_slower_engines(target, share, smaller, tmp_path):
    _, default = compile_graph(two_wide_layers(), tmp_path, "--target", target)
    limit = int(default["arena_bytes"] * share)
    flags = ["--target", target, "--ram-limit", str(limit)]
    _, report = compile_graph(two_wide_layers(), tmp_path, *flags)
    assert report["arena_bytes"] <= limit
    assert [layer["kernel"][: len(smaller)] for layer in report["layers"]] == [smaller] * 2
