"""Follows the steps in README.md."""

from pathlib import Path

import numpy as np
import pytest

from tests.support import aotc

MODEL = Path("examples/custom_op/model.tflite")


def test_calls_the_function():
    x = np.linspace(-2, 2, 8, dtype=np.float32).reshape(1, 1, 8)
    flags = ["--custom-op", "SoftClip=soft_clip", "--link", "examples/custom_op/soft_clip.c"]
    [y] = aotc.run(MODEL, [x], flags)
    np.testing.assert_allclose(y, 4 * x / (1 + np.abs(4 * x) / 2) + 1, atol=1e-6)


def test_without_it_the_error_names_the_op_and_the_flag():
    with pytest.raises(aotc.RefusedError, match=r"SoftClip(?s:.*)--custom-op"):
        aotc.compile_model(MODEL)
