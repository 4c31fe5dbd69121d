"""Writes the pages of docs/ that list ops and passes, from `aotc list` and the ops' tests."""

import argparse
import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.docs import chart
from tests.support import aotc, manual
from tests.support.model_folder import caller_path
from tests.tflite_ops.collect import collect_cases

COMMAND = "./bazelw run //tests/docs:reference"

_OPS = """
    `aotc list ops` prints these ops and limits. [Models](models.md) has the types and rules that
    apply to all of them. "Constant" includes whatever follows from constants and the input shapes,
    so a slice such as `x[i : i + 4]` has a constant size."""
_TFLITE = """
    The last column shows the types of result that the op's own tests check. An op may take other
    types too; `aotc inspect` says whether your model compiles."""
_TENSORFLOW = "These work in a frozen graph, and as Flex or custom ops in a `.tflite` file."
_PASSES = """
    `aotc list passes` prints this table, in the order in which the passes first run. A required
    pass cannot be turned off. [Passes](passes.md) says how to control the others."""


def _page(title: str, *blocks: str) -> str:
    notice = f"<!-- Do not edit. `{COMMAND}` writes this page. -->"
    return "\n\n".join([f"# {title}", notice, *blocks]) + "\n"


def _table(heading: list[str], rows: list[list[str]]) -> str:
    # A bare * or | in aotc's text would be Markdown.
    body = [
        [f"`{name}`", *(re.sub(r"[*|]", r"\\\g<0>", c) for c in cells)] for name, *cells in rows
    ]
    return manual.table([heading, *body], text_columns=len(heading))


def _columns(listing: str, count: int) -> list[list[str]]:
    rows = [line.split(maxsplit=count - 1) for line in listing.splitlines()]
    return [row + [""] * (count - len(row)) for row in rows]


def _tested_types() -> dict[str, set[str]]:
    types: dict[str, set[str]] = defaultdict(set)
    for cases in collect_cases(with_refused=False):
        for graph in (cases, *cases.children):
            for op in graph.operators:
                # A resource variable's handle is no value, whatever type the test gives it.
                if op.code != "VAR_HANDLE":
                    types[op.code].update(np.dtype(result.dtype).name for result in op.outputs)
    return types


def ops_page() -> str:
    _, tflite, tensorflow, onnx = re.split(r"(?m)^\w+\n", aotc.listing("ops"))
    types = _tested_types()
    rows = [[op, limits, ", ".join(sorted(types[op]))] for op, limits in _columns(tflite, 2)]
    return _page(
        "Ops",
        manual.paragraph(_OPS),
        "## TFLite",
        manual.paragraph(_TFLITE),
        _table(["Op", "Limits", "Tested results"], rows),
        "## TensorFlow",
        manual.paragraph(_TENSORFLOW),
        _table(["Op", "Limits"], _columns(tensorflow, 2)),
        "## ONNX",
        _table(["Op", "Limits"], _columns(onnx, 2)),
    )


def passes_page() -> str:
    rows = _columns(aotc.listing("passes"), 3)
    return _page(
        "List of passes", manual.paragraph(_PASSES), _table(["Pass", "Kind", "What it does"], rows)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=caller_path, metavar="DIR", help="in place of docs/")
    folder: Path = parser.parse_args().into or manual.folder()
    (folder / "ops.md").write_text(ops_page())
    (folder / "pass-list.md").write_text(passes_page())
    (folder / "speed.svg").write_text(chart.draw((manual.folder() / "performance.md").read_text()))


if __name__ == "__main__":
    main()
