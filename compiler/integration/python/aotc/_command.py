"""Calls the aotc binary that was installed with this package."""

import json
import os
import shutil
import subprocess
import warnings
from collections.abc import Iterable, Iterator, Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]


class Error(Exception):
    """aotc refused a model or a flag, or a run failed."""


def _is_text(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def _text(value: object) -> str:
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    return ",".join(map(_text, value)) if isinstance(value, Iterable) else str(value)


def _arguments(flags: Mapping[str, object]) -> Iterator[str]:
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Mapping):
            yield from (f"{flag}={key}={_text(entry)}" for key, entry in value.items())
        elif isinstance(value, list | tuple) and name != "target" and all(map(_is_text, value)):
            yield from (f"{flag}={_text(entry)}" for entry in value)
        elif value is not None and value is not False:
            yield f"{flag}={_text(value)}"


def _binary() -> str:
    installed = metadata.files("aotc") or ()
    folders = [
        Path(file.locate()).parent for file in installed if file.name in ("aotc", "aotc.exe")
    ]
    folders.append(Path(__file__).parents[1] / "bin")  # pip --target moves it after recording it.
    if binary := shutil.which("aotc", path=os.pathsep.join(map(str, folders))):
        return binary
    raise Error(f"the aotc binary is not in {folders[0]}; install the wheel again")


def generate(model: StrPath, output_dir: StrPath, flags: Mapping[str, object]) -> dict[str, Any]:
    """Does the work of `compile` and `load`, and points any warning at their caller."""
    if not _is_text(model):
        raise TypeError(f"give the model's path, not its {type(model).__name__}")
    folder = Path(output_dir)
    result = subprocess.run(
        [_binary(), "compile", *_arguments({"output_dir": folder, **flags}), "--", _text(model)],
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    if result.returncode != 0:
        raise Error(result.stderr.strip() or f"aotc exited with {result.returncode}")
    if result.stderr:
        warnings.warn(result.stderr.strip(), stacklevel=3)
    return dict(json.loads((folder / "report.json").read_bytes()))


def compile(model: StrPath, output_dir: StrPath, **flags: object) -> dict[str, Any]:
    """Writes the model's folder of C++, and returns its report.json."""
    return generate(model, output_dir, flags)
