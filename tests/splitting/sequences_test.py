"""Models whose long axis is the width, as Keras and PyTorch export them."""

import pytest

from tests.splitting.networks import assert_same, build
from tests.support import aotc
from tests.support.quantizer import Kind

FRAMES, CHANNELS = 1500, 16


def dilated_blocks(net):
    x = net.conv(net.input((1, 1, FRAMES, 3)), CHANNELS, (1, 5), activation="RELU")
    for dilation in (1, 2, 8):
        y = net.conv(x, CHANNELS, (1, 3), dilation=(1, dilation), activation="RELU")
        y = net.conv(net.depthwise(y, (1, 3), dilation=(1, dilation)), CHANNELS)
        x = net.binary("ADD", x, y)
    return [net.dense(net.mean(x, [1, 2]), 4)]


def strides_and_pools(net):
    x = net.conv(net.input((1, 1, FRAMES, 2)), CHANNELS, (1, 7), padding="VALID")
    x = net.pool("AVERAGE", net.depthwise(x, (1, 3), stride=(1, 2)), (1, 3))
    x = net.conv(net.pool("MAX", x, (1, 3), stride=(1, 2)), 2 * CHANNELS, (1, 3), stride=(1, 2))
    return [net.pool("MAX", x, (1, x.shape[2]), padding="VALID")]


def three_rows(net):
    x = net.conv(net.input((1, 3, FRAMES // 3, 1)), CHANNELS, (2, 5), activation="RELU")
    x = net.binary("ADD", x, net.depthwise(x, (3, 3)))
    return [net.mean(net.conv(net.pool("MAX", x, (1, 2), stride=(1, 2)), 8, (3, 3)), [1, 2])]


NETWORKS = [dilated_blocks, strides_and_pools, three_rows]


@pytest.mark.parametrize("kind", [Kind.INT8_PER_CHANNEL, Kind.FP32])
@pytest.mark.parametrize(
    "target", ["host", pytest.param("cortex-m4", marks=pytest.mark.needs("cortex-m"))]
)
def test_stripes_keep_the_results(kind, target):
    model = build(kind, NETWORKS)
    found = model.run("--target", target, "--optimize", "ram")
    assert_same(found, model.run("--reference"), kind)


@pytest.mark.parametrize("network", NETWORKS)
def test_no_tensor_stays_whole(network):
    report = build(Kind.INT8_PER_CHANNEL, [network]).report(
        "--target", "cortex-m4", "--ram-limit", "5K"
    )
    assert report["peak_live_bytes"] > FRAMES * CHANNELS
    assert report["splitting"]["extra_work"] < 0.25


def test_the_table_of_work_does_not_follow_the_length(tmp_path):
    def source_lines(frames):
        def layers(net):
            x = net.conv(net.input((1, 1, frames, 3)), CHANNELS, (1, 5), activation="RELU")
            return [net.mean(net.conv(x, CHANNELS, (1, 3), dilation=(1, 2)), [1, 2])]

        model = tmp_path / "model.tflite"
        model.write_bytes(build(Kind.INT8_PER_CHANNEL, [layers]).content)
        aotc.compile_into(model, tmp_path / "out", ["--target=cortex-m4", "--optimize=ram"])
        return (tmp_path / "out/model.cc").read_text().count("\n")

    assert source_lines(1000) < 1.2 * source_lines(100)
