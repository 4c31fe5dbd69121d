"""Runs aotc and other programs as a user would."""

import os
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).absolute().parents[2]
AOTC = ROOT / "compiler/aotc"
DIGITS = ROOT / "examples/digits.tflite"


def call(
    *command: object, exits: int = 0, env: dict[str, str] | None = None, **options: Any
) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
        **options,
    )
    assert result.returncode == exits, result.stdout + result.stderr
    return result


def aotc(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return call(AOTC, *arguments, **options)


def error_of(*arguments: object, exits: int = 1, **options: Any) -> str:
    return aotc(*arguments, exits=exits, **options).stderr


def contents(folder: str) -> dict[str, bytes | None]:
    """Everything under the folder, with None for a folder."""
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }


def script(name: str, body: str) -> Path:
    path = Path(name).absolute()
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def cmake_build(source: str, *settings: str) -> None:
    """Builds into ./build, with warnings as errors."""
    strict = [f"-DCMAKE_{language}_FLAGS=-Wall -Wextra -Werror" for language in ("C", "CXX")]
    configured = call("cmake", "-S", source, "-B", "build", *strict, *settings)
    built = call("cmake", "--build", "build")
    assert "warning" not in (configured.stderr + built.stderr).lower()


def classify_seven(program: str) -> str:
    return call(program, input=(ROOT / "examples/seven.txt").read_text()).stdout
