"""Follows the steps in README.md."""

import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="module")
def classify(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    generated, build = folder / "digits", folder / "build"
    for command in (
        [os.environ["AOTC"], "examples/digits.tflite", "-o", generated],
        ["cmake", "-S", "examples", "-B", build, f"-DDIGITS_DIR={generated}"],
        ["cmake", "--build", build],
    ):
        subprocess.run(command, check=True)
    return lambda text: subprocess.run(
        build / "classify", input=text, capture_output=True, text=True
    )


def test_recognizes_the_sample(classify):
    assert classify(Path("examples/seven.txt").read_text()).stdout.startswith("digit 7,")


@pytest.mark.parametrize("text", ["1 2 3", "17 " * 64, "nan " * 64], ids=["short", "large", "nan"])
def test_refuses_what_is_no_image(classify, text):
    result = classify(text)
    assert result.returncode == 1
    assert "64 numbers from 0 to 16" in result.stderr
