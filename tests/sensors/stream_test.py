"""--stream, against the same model run on whole windows."""

import itertools
import os
import subprocess

import numpy as np
import pytest

from tests.splitting.networks import Model, assert_same, build
from tests.support import aotc
from tests.support.needs import runnable
from tests.support.quantizer import Kind

INT8 = Kind.INT8_PER_CHANNEL
VALID = {"padding": "VALID"}


def wake_word(net):
    x = net.input((1, 30, 1, 40))
    for size, channels in ((3, 128), (5, 128), (10, 128), (15, 32)):
        x = net.conv(net.depthwise(x, (size, 1), **VALID), channels, activation="RELU")
    return [net.softmax(net.dense(net.reshape(x, (1, 32)), 3))]


def causal(net, x, dilation):
    padded = net.pad(x, [[0, 0], [0, 0], [2 * dilation, 0], [0, 0]])
    return net.conv(padded, 8, (1, 3), dilation=(1, dilation), activation="RELU", **VALID)


def wavenet(net):
    x = net.conv(net.input((1, 1, 70, 5)), 8)
    for dilation in (1, 2, 8, 16):
        x = net.binary("ADD", x, causal(net, x, dilation))
    return [x]


def causal_with_mean(net):
    return [net.mean(causal(net, causal(net, net.input((1, 1, 40, 3)), 1), 2), [1, 2])]


def narrow_frames(net):
    """Each history is shorter than a vector, so it slides over itself."""
    shapes = itertools.product((1, 2, 4, 8), (3, 4, 6))
    return [net.conv(net.input((1, 12, 1, n)), 2, (taps, 1), **VALID) for n, taps in shapes]


def strided(net):
    x = net.conv(net.input((1, 47, 6, 1)), 8, (4, 3), stride=(2, 1), **VALID)
    x = net.pool("MAX", x, (3, 2), stride=(3, 2), **VALID)
    return [net.dense(net.reshape(x, (1, int(np.prod(x.shape)))), 4)]


def random_network(net):
    """Time is axis 1. Any mix of padding, strides, dilations, skips and heads."""
    rng = net.rng
    x = net.input((1, 48, int(rng.integers(1, 4)), int(rng.integers(1, 5))))
    x = net.conv(x, 4, (2, 1), **VALID)
    strides = [2, 3]
    for _ in range(rng.integers(2, 6)):
        size, padding = int(rng.integers(1, 4)), str(rng.choice(["SAME", "VALID"]))
        dilation = int(rng.choice([1, 1, 2, 5]))
        choice = rng.integers(6)
        if (size - 1) * dilation + 3 > x.shape[1]:
            break
        if choice == 0:
            x = net.conv(x, 4, (size, 1), dilation=(dilation, 1), padding=padding)
        elif choice == 1 and strides:
            x = net.depthwise(x, (size, 1), stride=(strides.pop(), 1), padding=padding)
        elif choice == 2:
            x = net.pool(str(rng.choice(["MAX", "AVERAGE"])), x, (size, 1), padding=padding)
        elif choice == 3:
            y = net.conv(x, x.shape[3], (size, 1), dilation=(dilation, 1), padding=padding)
            first = int(rng.integers(0, x.shape[1] - y.shape[1] + 1))
            x = net.binary("ADD", net.slice(x, 1, first, first + y.shape[1]), y)
        elif choice == 4:
            padded = net.pad(x, [[0, 0], [size - 1, 0], [0, 0], [0, 0]])
            x = net.concat([x, net.pool("AVERAGE", padded, (size, 1), **VALID)])
        else:
            x = net.binary("MUL", x, net.op("LOGISTIC", [x]))
    heads = [
        lambda: net.mean(x, [1, 2]),
        lambda: net.dense(net.reshape(x, (1, int(np.prod(x.shape)))), 3),
        lambda: net.slice(x, 1, x.shape[1] - 1, x.shape[1]),
        lambda: x,
    ]
    return [heads[rng.integers(len(heads))]()]


def check(model, kind, axis, hop, calls, flags=()):
    """Feeds a signal hop by hop. Each call must answer for its window, which starts as zeros."""
    stream = ["--stream", str(axis), "--hop", str(hop)]
    ports = model.report(*stream)["inputs"]
    rng, hops, windows = np.random.default_rng(0), [], []
    for port, samples in zip(ports, model.inputs, strict=True):
        window = samples.shape[1 + axis]
        signal = rng.choice(samples.ravel(), (calls, *port["shape"]))
        silence = np.full_like(samples[0], port.get("zero_point", 0))
        whole = np.concatenate([silence, *signal], axis)
        ends = hop * np.arange(1, calls + 1)
        hops.append(signal)
        windows.append(np.stack([whole.take(range(end, end + window), axis) for end in ends]))
    found = Model(model.content, hops).run(*stream, *flags)
    expected = Model(model.content, windows).run("--reference")
    newest = [
        whole[tuple(slice(-extent, None) for extent in part.shape)]
        for whole, part in zip(expected, found, strict=True)
    ]
    assert_same(found, newest, kind)


@pytest.mark.parametrize(
    ("network", "kind", "axis", "hop", "flags"),
    [
        (wake_word, INT8, 1, 1, []),
        (wavenet, Kind.FP32, 2, 3, []),
        (causal_with_mean, Kind.UINT8, 2, 2, ["--ports", "arena", "--optimize", "ram"]),
        pytest.param(
            wavenet, INT8, 2, 1, ["--target", "cortex-m4"], marks=pytest.mark.needs("cortex-m")
        ),
    ],
)
def test_each_call_answers_for_its_window(network, kind, axis, hop, flags):
    check(build(kind, [network]), kind, axis, hop, 90 // hop, flags)


@pytest.mark.parametrize("seed", range(int(os.environ.get("AOTC_SEEDS", "30"))))
def test_random_networks_on_the_evaluator(seed):
    model = build(INT8, [random_network], seed)
    hop = model.report("--stream", "1")["stream"]["hop"] * (1 + seed % 3)
    check(model, INT8, 1, hop, 4 + 60 // hop, ["--reference"])


def test_random_networks_as_generated_code():
    check(build(INT8, [random_network] * 8), INT8, 1, 6, 20)


def test_the_report_says_what_streams_and_what_does_not():
    report = build(INT8, [wake_word]).report("--stream", "1", "--target", "cortex-m4")
    assert report["inputs"][0]["shape"] == [1, 1, 1, 40]
    assert (report["macs"], report["stream"]["window_macs"]) == (46_040, 826_368)
    assert [(part["frames"], part["macs"]) for part in report["stream"]["windowed"]] == [
        (15, 15 * 128 + 128 * 32 + 32 * 3)
    ]
    # Only the caller's frame is copied. The layers write theirs straight into the state.
    assert [layer["kernel"] for layer in report["layers"]].count("copy") == 1


def test_long_dilations_keep_their_frames_in_rings():
    report = build(INT8, [wavenet]).report("--stream", "2")
    assert report["outputs"][0]["shape"] == [1, 1, 1, 8]
    assert [layer["kernel"] for layer in report["layers"]].count("ring_write") == 2
    assert report["stream"]["windowed"] == []


def test_the_default_hop_is_the_product_of_the_strides():
    model = build(INT8, [strided])
    assert model.report("--stream", "1")["stream"]["hop"] == 6
    with pytest.raises(aotc.RefusedError, match="It must be a multiple of 6"):
        model.report("--stream", "1", "--hop", "4")
    with pytest.raises(aotc.RefusedError, match="more than the window of 47"):
        model.report("--stream", "1", "--hop", "48")
    with pytest.raises(aotc.RefusedError, match="several frames"):
        model.report("--stream", "0")


def test_an_input_with_the_windows_extent_by_chance_stays_whole():
    def conditioned(net):
        x = net.mean(net.conv(net.input((1, 16, 1, 4)), 16, (3, 1), **VALID), [1, 2])
        return [net.binary("ADD", net.reshape(x, (1, 16)), net.input((1, 16)))]

    ports = build(Kind.FP32, [conditioned]).report("--stream", "1")["inputs"]
    assert [port["shape"] for port in ports] == [[1, 1, 1, 4], [1, 16]]


def test_a_model_that_cannot_stream_is_refused_with_the_reason():
    model = build(INT8, [lambda net: [net.dense(net.reshape(net.input((1, 9, 4)), (1, 36)), 2)]])
    with pytest.raises(aotc.RefusedError, match=r"nothing can stream.*dense.*combines all"):
        model.report("--stream", "1")


def test_validate_compares_with_whole_windows(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(build(Kind.FP32, [strided]).content)
    printed = subprocess.check_output([os.environ["AOTC"], "validate", path, "--stream", "1"])
    assert b"on whole windows" in printed
    assert b"ok" in printed


@pytest.mark.parametrize("kind", [INT8, Kind.FP32])
@pytest.mark.parametrize("target", runnable("x86-64", "x86-64-avx2", "cortex-a53"))
def test_narrow_frames(target, kind):
    check(build(kind, [narrow_frames]), kind, 1, 1, 16, ["--target", target])
