"""The example model, and those in the folder that $AOTC_MODELS names, against LiteRT."""

import os
from pathlib import Path

import pytest

from tests.parity.real_models import Status, check
from tests.support.model_folder import Entry, list_models

FOLDER = os.environ.get("AOTC_MODELS")


def test_example():
    result = check(Entry(Path("examples/digits.tflite")))
    assert result.status is Status.MATCHES, result.detail


@pytest.mark.needs("models")
@pytest.mark.parametrize("entry", list_models(Path(FOLDER)) if FOLDER else [], ids=lambda e: e.name)
def test_model(entry):
    result = check(entry)
    assert result.status is not Status.FAILED, result.detail
