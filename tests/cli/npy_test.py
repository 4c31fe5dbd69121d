"""Files as NumPy writes them, through a model that gives back its input."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli import models
from tests.cli.tools import aotc, error_of

SHAPE = (1, 2, 3, 4)
VALUES = (np.arange(24).reshape(SHAPE) - 7) / 4


def through(model, *arrays, version=None):
    arguments = []
    for i, array in enumerate(arrays):
        with open(f"{i}.npy", "wb") as file:
            np.lib.format.write_array(file, array, version)
        arguments += ["--input", f"{i}.npy"]
    aotc("run", model, "--reference", *arguments, "--output-dir", "out")
    return np.load("out/output_0.npy")


def refusal(model, *files):
    inputs = [word for file in files for word in ("--input", file)]
    message = error_of("run", model, "--reference", *inputs, "--output-dir", "out")
    assert not Path("out").exists()
    return message


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8", ">f8", "<f2"])
def test_floats(dtype, order, version):
    output = through(models.identity(SHAPE), VALUES.astype(dtype, order=order), version=version)
    assert output.dtype == np.float32
    np.testing.assert_array_equal(output, VALUES.ravel())


def test_missing_batch_axis():
    np.testing.assert_array_equal(through(models.identity(SHAPE), VALUES[0]), VALUES.ravel())


def test_axis_of_runs():
    runs = np.stack([VALUES, VALUES + 1, VALUES * 2])
    np.testing.assert_array_equal(through(models.identity(SHAPE), runs), runs.reshape(3, 24))


def test_a_data_set_counts_its_runs_in_the_batch_axis():
    runs = np.concatenate([VALUES, VALUES + 1, VALUES * 2])
    np.testing.assert_array_equal(through(models.identity(SHAPE), runs), runs.reshape(3, 24))
    np.testing.assert_array_equal(through(models.difference(SHAPE), runs, -runs[:, None]), 2 * runs)


def test_floats_are_quantized():
    real = np.array([-1000, -0.75, 0, 0.25, 1, 1000])
    output = through(models.identity((6,), np.int8, scale=0.5), real)
    np.testing.assert_array_equal(output, np.array([-128, 1, 3, 3, 5, 127], np.int8))


def test_plain_integers_convert_when_they_fit():
    model = models.identity((2,), np.int32)
    assert through(model, np.array([-5, 2**31 - 1], ">i8")).tolist() == [-5, 2**31 - 1]
    np.save("big.npy", np.array([0, 2**31]))
    assert "fit int32" in error_of("run", model, "--input", "big.npy", "-o", "out")


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(6, np.uint8), "expected int8 (or floats to quantize), found uint8"),
        (np.zeros((2, 3), np.int8), "expected shape [6] (or [N,6] for N runs), found [2,3]"),
        (np.zeros((0, 6), np.int8), "found 0"),
        (np.full(6, np.nan), "found NaN"),
        (np.array(["a"] * 6), "found dtype '<U1'"),
        (np.array([None] * 6), "found dtype '|O'"),
        (np.zeros(6, [("a", "i1")]), "plain numbers"),
    ],
)
def test_mismatch_says_expected_and_found(array, message):
    np.save("x.npy", array)
    assert message in refusal(models.identity((6,), np.int8, scale=0.5), "x.npy")


def test_inputs_must_agree_on_runs():
    np.save("a.npy", np.zeros((2, 3)))
    np.save("b.npy", np.zeros(3))
    assert "an axis of 2 runs" in refusal(models.difference((3,)), "a.npy", "b.npy")


def test_damaged_files():
    model = models.identity((4,))
    np.save("x.npy", np.zeros(4, np.float32))
    whole = Path("x.npy").read_bytes()
    overflowing = whole.replace(b"(4,), }" + b" " * 23, b"(4294967296, 4294967296, 4), }")
    for damaged in [*(whole[:size] for size in range(0, len(whole), 7)), overflowing]:
        Path("x.npy").write_bytes(damaged)
        assert "x.npy" in refusal(model, "x.npy")
    np.savez("x.npz", np.zeros(4))
    assert ".npz" in refusal(model, "x.npz")
