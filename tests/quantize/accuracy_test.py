"""Quantized networks follow the float ones, on samples that calibration has not seen."""

import re
from functools import partial

import numpy as np
import onnx
import pytest

from tests.onnx import models
from tests.onnx.models import Model
from tests.quantize import networks
from tests.support import aotc


class Quantized:
    def __init__(self, m, folder, flags=(), model_flags=()):
        self.m, self.path, self.file = m, folder / "model.onnx", folder / "model.quantization"
        onnx.save(m.proto(), self.path)
        calibration = networks.samples(m, 100, seed=1)
        self.printed = aotc.quantize(self.path, calibration, self.file, [*flags, *model_flags])
        self.flags = ["--quantization", str(self.file), *model_flags]
        figures = re.search(r"SNR of (\S+) dB .* (\d+)% of the MACs", self.printed)
        self.claimed_snr, self.int16_percent = map(float, figures.groups())
        self.floats = set(re.findall(r'^  \d+ (\w+) +"', self.printed, re.MULTILINE))

    def snr(self, flags=("--reference",)):
        inputs, session = networks.samples(self.m, 40, seed=2), models.session(self.path)
        runs = (dict(zip(self.m.feeds, run, strict=True)) for run in zip(*inputs, strict=True))
        expected = np.stack([session.run(None, feeds)[0] for feeds in runs])
        (found,) = aotc.run(self.path, inputs, [*self.flags, "--dequantize", *flags])
        return decibels(found, expected)


def decibels(found, expected):
    return 10 * np.log10(np.sum(expected**2) / np.sum((found - expected) ** 2))


def test_a_cnn_runs_in_int8_alone(tmp_path):
    q = Quantized(networks.cnn(), tmp_path)
    assert "No layer computes in float" in q.printed
    assert " i16 " not in q.file.read_text()
    assert q.snr([]) > 30
    assert abs(q.snr() - q.claimed_snr) < 2
    losses = [float(x) for x in re.findall(r"^ +(\S+) +\S+  i8 ", q.printed, re.MULTILINE)]
    assert len(losses) > 8
    assert losses == sorted(losses)


@pytest.mark.parametrize(
    "network", [networks.transformer, networks.recurrent, partial(networks.recurrent, "GRU")]
)
def test_products_are_integers_and_the_rest_is_listed(network, tmp_path):
    q = Quantized(network(), tmp_path)
    assert q.floats & {"rsqrt", "sqrt", "tanh"}
    assert not q.floats & {"dense", "conv2d", "batch_matmul"}
    assert q.snr([]) > 25
    assert abs(q.snr() - q.claimed_snr) < 2


def test_uneven_channels_are_equalized(tmp_path):
    q = Quantized(networks.uneven(), tmp_path)
    assert (q.int16_percent, q.floats) == (0, set())
    assert q.snr() > 25
    q.file.write_text(re.sub(r"  (factors|bias|parities).*\n", "", q.file.read_text()))
    assert q.snr() < 12


def test_an_outlier_channel_is_shared_with_the_weights(tmp_path):
    m = Model()
    offsets = np.float32([200, *[0] * 63])
    x = m.op("Add", networks.dense(m, m.input((16, 64)), 64, 64), offsets)
    weights = m.normal(64, 32, scale=0.125)
    m.output(m.op("Add", m.op("MatMul", x, weights), -200 * weights[0]))
    assert Quantized(m, tmp_path, ["--min-snr=0"]).snr() > 21


def test_a_model_that_int8_ruins_is_mended_at_a_bounded_cost(tmp_path):
    plain = Quantized(networks.uneven("HardSwish"), tmp_path, ["--min-snr=0"])
    assert (plain.int16_percent, plain.floats) == (0, set())
    assert plain.snr() < 12
    mended = Quantized(networks.uneven("HardSwish"), tmp_path)
    assert mended.int16_percent <= 25
    assert mended.snr([]) > 22


@pytest.mark.needs("cortex-m")
def test_a_goal_takes_int16_where_it_is_needed(tmp_path):
    plain = Quantized(networks.uneven(), tmp_path).claimed_snr
    q = Quantized(networks.uneven(), tmp_path, [f"--min-snr={plain + 2}"])
    assert q.claimed_snr >= plain + 1.95
    assert 0 < q.int16_percent < 100
    assert q.snr(["--target=cortex-m4"]) == q.snr() > plain + 1


def test_a_mask_keeps_its_soft_edge_among_huge_logits(tmp_path):
    m = Model()
    m.output(m.op("Sigmoid", networks.conv(m, m.input((1, 1, 16, 16)), 1, 1, 1, gains=300.0)))
    scale = re.search(r"tensor conv2d\S+ i8 (\S+)", Quantized(m, tmp_path).file.read_text())[1]
    assert float(scale) < 0.1


def test_logits_are_not_clipped_where_arithmetic_reads_their_sigmoid(tmp_path):
    m = Model()
    chances = m.op("Sigmoid", m.op("Add", networks.dense(m, m.input((4, 8)), 8, 8), -14.0))
    m.output(chances)
    m.output(networks.dense(m, m.op("Log", chances), 8, 8))
    assert Quantized(m, tmp_path, ["--min-snr=0", "--float-ports"]).claimed_snr > 30


def test_an_attention_mask_stays_float_on_its_way_to_the_softmax(tmp_path):
    m = Model()
    queries, keys = networks.dense(m, m.input((2, 6, 8)), 8, 8), m.input((2, 8, 6))
    mask = m.op("Mul", m.op("Floor", m.op("Abs", m.input((1, 1, 6)))), -1e4)
    logits = m.op("Add", m.op("Mul", m.op("MatMul", queries, keys), 0.3), mask)
    weights = m.op("Softmax", m.op("Transpose", logits, perm=[1, 0, 2]))
    m.output(networks.dense(m, weights, 6, 4))
    assert Quantized(m, tmp_path).snr() > 25


def test_a_table_that_int8_ruins_stays_float(tmp_path):
    m = Model()
    table = m.normal(128, 8) * np.float32([1e4, *[1] * 7])
    rows = m.op("Gather", table, m.input(np.zeros(3, np.int64)))
    others = m.op("Gather", m.normal(200, 7), m.input(np.zeros(3, np.int64)))
    m.output(networks.dense(m, m.op("Add", m.op("Slice", rows, [1], [8], [1]), others), 7, 4))
    q = Quantized(m, tmp_path)
    assert len(re.findall(r"^float gather", q.file.read_text(), re.MULTILINE)) == 1
    assert q.snr() > 30


def test_uneven_limits_stay_where_they_are(tmp_path):
    m = Model()
    gains = np.geomspace(0.3, 3, 8).reshape(8, 1, 1, 1)
    x = m.op("Clip", networks.conv(m, m.input((1, 3, 8, 8)), 3, 8, 3, gains), -0.5, 20.0)
    m.output(networks.conv(m, x, 8, 4, gains=1 / gains.reshape(1, 8, 1, 1)))
    assert Quantized(m, tmp_path).snr() > 25


def test_a_loop_that_gives_classes_is_judged_by_their_scores(tmp_path):
    m = Model()
    body = m.nested()
    row = body.input((1, 8))
    body.output(body.op("ArgMax", networks.dense(body, row, 8, 5), axis=1))
    m.output(m.op("Scan", m.input((9, 1, 8)), body=body.graph(), num_scan_inputs=1))
    assert 25 < Quantized(m, tmp_path).claimed_snr < 50


def test_float_ports(tmp_path):
    q = Quantized(networks.cnn(), tmp_path, ["--float-ports"])
    (y,) = aotc.run(q.path, networks.samples(q.m, 1, seed=3), [*q.flags, "--reference"])
    assert y.dtype == np.float32
    assert re.search(r"input +input +f32", q.printed)
    assert q.snr() > 30


def test_state_carries_from_sample_to_sample(tmp_path):
    m = Model()
    x, state = m.input((1, 8), "x"), m.input(np.zeros((1, 8), np.float32), "state")
    # It settles at about twenty times the size of its first value.
    total = m.op("Add", m.op("Mul", state, 0.95), m.op("Abs", networks.dense(m, x, 8, 8)))
    m.output(networks.dense(m, total, 8, 4), total)
    del m.feeds["state"]
    pair = f"--state=state={total}"
    q = Quantized(m, tmp_path, model_flags=[pair])
    assert "state" in q.floats
    inputs = networks.samples(m, 60, seed=2)
    (expected,) = aotc.run(q.path, inputs, [pair, "--reference"])
    (found,) = aotc.run(q.path, inputs, [*q.flags, "--dequantize"])
    assert decibels(found, expected) > 25


def test_a_branch_that_no_sample_takes_stays_float(tmp_path):
    m = Model()
    x = networks.dense(m, m.input((1, 8)), 8, 8)
    branches = {name: m.nested() for name in ("then_branch", "else_branch")}
    graphs = {name: b.output(networks.dense(b, x, 8, 4)).graph() for name, b in branches.items()}
    m.output(m.op("If", m.op("Less", m.op("ReduceMax", x, keepdims=0), 100.0), **graphs))
    q = Quantized(m, tmp_path)
    assert re.search(r"^  1 dense ", q.printed, re.MULTILINE)
    assert q.snr() > 30


def test_pixels_are_normalized_for_calibration_too(tmp_path):
    path, file = tmp_path / "model.onnx", tmp_path / "model.quantization"
    onnx.save(networks.cnn().proto(), path)
    pixels = np.random.default_rng(0).integers(40, 200, (60, 1, 3, 12, 12), np.uint8)
    flags = ["--input-format=input=uint8", "--input-mean=100,120,130", "--input-std=40"]
    aotc.quantize(path, [pixels[:40]], file, flags)
    (expected,) = aotc.run(path, [pixels[40:]], [*flags, "--reference"])
    (found,) = aotc.run(path, [pixels[40:]], [*flags, f"--quantization={file}", "--dequantize"])
    assert decibels(found, expected) > 30
