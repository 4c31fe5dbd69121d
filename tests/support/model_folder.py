"""A folder of .tflite files, described by an optional manifest.tsv."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Entry:
    path: Path
    must_be_refused: bool = False
    in_speed_suite: bool = False

    @property
    def name(self) -> str:
        return self.path.stem


def caller_path(path: str) -> Path:
    """Resolves a path from the command line; `bazel run` changes the working directory."""
    return Path(os.environ.get("BUILD_WORKING_DIRECTORY", "."), path).absolute()


def list_models(folder: Path) -> list[Entry]:
    """Reads the manifest's columns name, expect ("compile" or a refusal) and speed_suite."""
    rows = {}
    if (manifest := folder / "manifest.tsv").exists():
        with manifest.open(newline="") as lines:
            table = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
            rows = {row["name"]: row for row in table}
    entries = []
    for path in sorted(folder.glob("*.tflite")):
        row = rows.get(path.name, {})
        refused = row.get("expect", "compile") != "compile"
        entries.append(Entry(path, refused, bool(row.get("speed_suite"))))
    if not entries:
        raise SystemExit(f"{folder} holds no .tflite file.")
    return entries
