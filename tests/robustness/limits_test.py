"""Files that ask for a great deal are refused with the reason, in bounded memory."""

import os
import resource
import struct
import subprocess

import numpy as np
import pytest

from tests.robustness import large_models, oversized
from tests.support.graph import options, pack
from tests.tflite_ops.cases import FLOAT, INT32, Cases, Kind

MOST_MEMORY = 2 << 30


def compile_in_bounds(model):
    return subprocess.run(
        [os.environ["AOTC"], model, "-o", model.parent / "out"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY)),
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.mark.parametrize("model", oversized.MODELS, ids=lambda model: model.name)
def test_refused(model, tmp_path):
    model.write(tmp_path / "model")
    result = compile_in_bounds(tmp_path / "model")
    assert (result.returncode, model.reason in result.stderr) == (1, True), result.stderr[:999]
    assert not (tmp_path / "out").exists()


@pytest.mark.needs("time")
@pytest.mark.parametrize(("layers", "width"), [(3, 2048), (200, 270)])
def test_compiling_takes_at_most_three_times_the_size(layers, width, tmp_path):
    size = (tmp_path / "model").write_bytes(large_models.chain(layers, width).serialize())
    complaint, _, megabytes = large_models.measure("chain", tmp_path / "model")
    assert not complaint
    assert megabytes * 2**20 <= 3 * size


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize("code", ["ADD", "SUB", "MUL", "MAXIMUM", "PRELU", "SQUARED_DIFFERENCE"])
def test_a_scalar_is_not_spread_over_a_long_axis(code, dtype, tmp_path):
    c = Cases(runs=0)
    kind = c.kind(dtype)
    c.case(code, [c.input((1 << 28,), kind), c.constant(0.5, kind)])
    (tmp_path / "model").write_bytes(pack(c.model()))
    result = compile_in_bounds(tmp_path / "model")
    assert result.returncode == 0, result.stderr


def test_long_bounds_of_a_slice_take_no_memory(tmp_path):
    c = Cases(runs=0)
    bounds = c.input((1 << 28,), INT32)
    inputs = [c.input((4,)), bounds, bounds, c.constant([1])]
    c.case("STRIDED_SLICE", inputs, options("StridedSlice"))
    (tmp_path / "model").write_bytes(pack(c.model()))
    assert "bounds must have shape [1]" in compile_in_bounds(tmp_path / "model").stderr


def test_a_long_missing_bias_is_still_a_constant(tmp_path):
    c = Cases(runs=1)
    weights = c.constant(np.ones((300_000, 1)), FLOAT)
    c.case("FULLY_CONNECTED", [c.input((1, 1)), weights, None], options("FullyConnected"))
    (tmp_path / "model").write_bytes(pack(c.model()))
    result = compile_in_bounds(tmp_path / "model")
    assert result.returncode == 0, result.stderr


def test_zero_points_need_not_be_aligned(tmp_path):
    """The flatbuffer verifies, and --config=sanitize sees a load that assumes more."""
    c = Cases(runs=0)
    c.case("DEQUANTIZE", [c.input((4,), Kind("int8", 0.5, -77))], result=FLOAT)
    model = bytearray(pack(c.model()))
    # Four bytes after the root's offset and the identifier move everything else.
    model[:8] = struct.pack("<I4s4x", struct.unpack_from("<I", model)[0] + 4, b"TFL3")
    assert model.index(struct.pack("<q", -77)) % 8 == 4
    (tmp_path / "model").write_bytes(model)
    assert "zero point -77" in subprocess.check_output(
        [os.environ["AOTC"], "inspect", tmp_path / "model"], text=True
    )
