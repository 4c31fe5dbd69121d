"""Gathers the models that the tests in this folder build, without compiling any."""

import contextlib
import io
import os
from pathlib import Path
from unittest import mock

import pytest

from tests.tflite_ops.cases import Cases

_ROOT = Path(__file__).absolute().parents[2]
_WITHOUT_CASES = (
    "advice_test",
    "file_test",
    "golden_test",
    "narrow_weights_test",
    "variables_test",
)


def collect_cases(with_refused: bool = True) -> list[Cases]:
    """Runs each test up to the point where it has built its model."""
    found = []

    def keep(cases: Cases, *_: object, **__: object) -> None:
        found.append(cases)
        pytest.skip()

    def drop(*_: object, **__: object) -> None:
        pytest.skip()

    tests = sorted(_ROOT.glob("tests/tflite_ops/*_test.py"))
    files = [str(path) for path in tests if path.stem not in _WITHOUT_CASES]
    flags = ["-qq", "-p", "no:cacheprovider", "--import-mode=importlib", f"--confcutdir={_ROOT}"]
    # With no compiler, seed or folder of models to be found, every machine gathers the same cases.
    plain = {name: value for name, value in os.environ.items() if not name.startswith("AOTC")}
    with (
        mock.patch.dict(os.environ, plain, clear=True),
        mock.patch.multiple(Cases, run=keep, expected=keep),
        mock.patch.object(pytest, "raises", pytest.raises if with_refused else drop),
        contextlib.redirect_stdout(io.StringIO()) as log,
    ):
        status = pytest.main([*flags, *files])
    # A test that calls the compiler by itself fails here, and has no cases to give.
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise RuntimeError(f"The tests could not be loaded:\n{log.getvalue()}")
    return found
