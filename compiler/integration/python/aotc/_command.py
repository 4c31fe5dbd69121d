"""Calls the aotc binary that was installed with this package."""

import json
import os
import subprocess
import warnings
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]


class Error(Exception):
    """aotc refused a model or a flag, or a run failed."""


def _text(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)


def _arguments(flags: Mapping[str, object]) -> Iterator[str]:
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={_text(entry)}" for key, entry in value.items())
        elif isinstance(value, list | tuple) and all(isinstance(x, str | Path) for x in value):
            yield from (f"{flag}={entry}" for entry in value)
        elif value is not None and value is not False:
            yield f"{flag}={_text(value)}"


def compile(model: StrPath, output_dir: StrPath, **flags: object) -> dict[str, Any]:
    """Writes the model's folder of C++, and returns its report.json."""
    installed = metadata.files("aotc") or ()
    binary = next(file.locate() for file in installed if file.name in ("aotc", "aotc.exe"))
    arguments = ["compile", *_arguments({"output_dir": output_dir, **flags}), "--", str(model)]
    result = subprocess.run(
        [os.fspath(binary), *arguments],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip() or f"aotc exited with {result.returncode}")
    if result.stderr:
        warnings.warn(result.stderr.strip(), stacklevel=2)
    return dict(json.loads(Path(output_dir, "report.json").read_bytes()))
