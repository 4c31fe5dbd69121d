"""What the programs that write pages under docs/ have in common."""

import os
import textwrap
from collections.abc import Sequence
from pathlib import Path

Table = list[list[str]]  # The first row is the heading.

_LINE_WIDTH = 100


def folder() -> Path:
    """Returns the checkout's docs/, also under `bazel run`."""
    return Path(os.environ.get("BUILD_WORKSPACE_DIRECTORY", Path(__file__).parents[2]), "docs")


def paragraph(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), _LINE_WIDTH, break_on_hyphens=False)


def table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """The columns after the first `text_columns` hold numbers, and are aligned to the right."""
    heading, *body = rows
    rule = ["---" if i < text_columns else "---:" for i in range(len(heading))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (heading, rule, *body))
