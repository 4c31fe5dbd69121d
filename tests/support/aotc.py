"""Calls the aotc binary that $AOTC names."""

import json
import os
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.graph import Array

_EXIT_REFUSED = 1

NATIVE_TARGETS = [
    *("host", "scalar", "x86-64", "x86-64-avx2"),
    *("x86-64-avxvnni", "x86-64-avx512", "x86-64-avx512vnni"),
]


class AotcError(Exception):
    """aotc failed; the message is what it printed."""


class RefusedError(AotcError):
    """aotc gave up in an orderly way, which a crash or a wrong call is not."""


def listing(what: str) -> str:
    """Returns what `aotc list` prints of the targets, ops or passes."""
    return _call(["list", what]).stdout


def host_target() -> str:
    return listing("targets").partition("\n")[0].split()[-1]


def compile_model(model: Path, flags: Sequence[str] = ()) -> dict[str, Any]:
    """Compiles into a temporary folder, and returns the report."""
    with tempfile.TemporaryDirectory() as folder:
        compile_into(model, Path(folder, "out"), flags)
        return dict(json.loads(Path(folder, "out", "report.json").read_text()))


def compile_into(model: Path, folder: Path, flags: Sequence[str] = ()) -> None:
    _call([model, "-o", folder, *flags])


def run(model: Path | bytes, inputs: Sequence[Array], flags: Sequence[str] = ()) -> list[Array]:
    """Inputs and outputs have a leading axis of runs; state is carried from run to run."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if isinstance(model, bytes):
            (folder / "model.tflite").write_bytes(model)
            model = folder / "model.tflite"
        arguments: list[str | Path] = ["run", model, "--output-dir", folder / "out", *flags]
        _call([*arguments, *_input_flags(inputs, folder)])
        count = len(list(folder.glob("out/output_*.npy")))
        return [np.load(folder / f"out/output_{i}.npy") for i in range(count)]


def quantize(model: Path, inputs: Sequence[Array], file: Path, flags: Sequence[str] = ()) -> str:
    """Returns what it prints. The inputs have a leading axis of samples."""
    with tempfile.TemporaryDirectory() as folder:
        samples = _input_flags(inputs, Path(folder))
        return _call(["quantize", model, "-o", file, *samples, *flags]).stdout


def validate(model: Path, flags: Sequence[str] = ()) -> None:
    """A mismatch raises RefusedError, with the table of outputs."""
    _call(["validate", model, *flags])


def bench(model: Path, flags: Sequence[str], cxx: str = "") -> dict[str, float]:
    env = {"CXX": cxx} if cxx else None
    return dict(json.loads(_call(["bench", model, "--json", *flags], env).stdout))


def save_timing_program(
    model: Path, program: Path, flags: Sequence[str], cxx: str
) -> dict[str, float]:
    """Builds the program with `cxx` and its C compiler. Returns the model's sizes and MACs."""
    cc = cxx.replace("clang++", "clang").replace("g++", "gcc").replace("c++", "cc")
    arguments: list[str | Path] = ["bench", model, "--json", "--save-program", program, *flags]
    return dict(json.loads(_call(arguments, env={"CC": cc, "CXX": cxx}).stdout))


def _input_flags(inputs: Sequence[Array], folder: Path) -> list[str | Path]:
    flags: list[str | Path] = []
    for i, values in enumerate(inputs):
        np.save(folder / f"input_{i}.npy", np.ascontiguousarray(values))
        flags += ["--input", folder / f"input_{i}.npy"]
    return flags


def _call(
    arguments: Sequence[str | Path], env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    if "AOTC" not in os.environ:
        raise SystemExit("Set AOTC to the aotc binary, such as bazel-bin/compiler/aotc.")
    extra_flags = shlex.split(os.environ.get("AOTC_FLAGS", ""))
    result = subprocess.run(
        [os.environ["AOTC"], *arguments, *extra_flags],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode == _EXIT_REFUSED:
        raise RefusedError((result.stdout + result.stderr).strip())
    if result.returncode != 0:
        raise AotcError(f"aotc exited with {result.returncode}: {result.stderr.strip()}")
    return result
