"""The int16x8 models in $AOTC_MODELS that come with their expected results."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.support import aotc
from tests.support.model_file import ModelFile, side_by_side
from tests.tflite_ops.cases import ENGINES

pytestmark = pytest.mark.needs("models")

FOLDER = os.environ.get("AOTC_MODELS")


def find(pattern):
    return sorted(Path(FOLDER).glob(pattern)) if FOLDER else []


def read_csv(path, part):
    files = sorted(path.parent.glob(f"{path.stem}_{part}*.csv"))
    return [np.array(f.read_text().strip(",\n").split(","), np.int64) for f in files]


@pytest.mark.parametrize("engine", ENGINES)
def test_expected_results(engine):
    layers, wholes = find("seanet/*/*.tflite"), find("*_int16x8.tflite")
    if not layers + wholes:
        pytest.skip("AOTC_MODELS has no such model")
    inputs = [x for path in layers for x in read_csv(path, "input")]
    inputs += [np.load(path.with_name(f"{path.stem}_in.npy")) for path in wholes]
    expected = [y for path in layers for y in read_csv(path, "golden")]
    expected += [np.load(path.with_name(f"{path.stem}_out.npy")) for path in wholes]

    content = side_by_side([path.read_bytes() for path in layers + wholes])
    model = ModelFile(content)
    shaped = [
        values.astype(model.dtype(tensor)).reshape(1, *model.shape(tensor))
        for tensor, values in zip(model.inputs, inputs, strict=True)
    ]
    outputs = aotc.run(content, shaped, ENGINES[engine])
    errors = {
        path.stem: np.abs(ours.ravel().astype(np.int64) - theirs.ravel()).max()
        for path, ours, theirs in zip(layers + wholes, outputs, expected, strict=True)
    }
    assert not {name: steps for name, steps in errors.items() if steps > 1}
