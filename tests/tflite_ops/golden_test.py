"""The int16x8 models in $AOTC_MODELS that come with their expected results."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.support import aotc
from tests.support.model_file import ModelFile
from tests.tflite_ops.cases import FLAGS

FOLDER = os.environ.get("AOTC_MODELS")


def find(pattern):
    return sorted(Path(FOLDER).glob(pattern)) if FOLDER else []


def check(path, inputs, expected):
    model = ModelFile(path.read_bytes())
    shaped = [
        values.astype(model.dtype(tensor)).reshape(1, *model.shape(tensor))
        for tensor, values in zip(model.inputs, inputs, strict=True)
    ]
    [actual] = aotc.run(path, shaped, FLAGS)
    assert np.abs(actual.ravel().astype(np.int64) - expected.ravel()).max() <= 1


@pytest.mark.parametrize("path", find("seanet/*/*.tflite"), ids=lambda path: path.stem)
def test_single_layers(path):
    def read(part):
        files = sorted(path.parent.glob(f"{path.stem}_{part}*.csv"))
        return [np.array(f.read_text().strip(",\n").split(","), np.int64) for f in files]

    check(path, read("input"), *read("golden"))


@pytest.mark.parametrize("path", find("*_int16x8.tflite"), ids=lambda path: path.stem)
def test_whole_models(path):
    x, y = (np.load(path.with_name(f"{path.stem}_{part}.npy")) for part in ("in", "out"))
    check(path, [x], y)
