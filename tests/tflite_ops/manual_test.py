"""Keeps the table in docs/ops.md the same as the importer's."""

import os
import subprocess
from pathlib import Path

HEADING = "| Op | Limits |\n| --- | --- |\n"


def current_table():
    listing = subprocess.check_output([os.environ["AOTC"], "list", "ops"], text=True)
    rows = listing.removeprefix("TFLite\n").partition("GraphDef\n")[0].splitlines()
    cells = (row.strip().partition(" ") for row in rows)
    return HEADING + "".join(f"| `{name}` | {limits.strip()} |\n" for name, _, limits in cells)


def test_the_manual_lists_every_op():
    table = current_table()
    assert "`CONV_2D`" in table
    assert Path("docs/ops.md").read_text().endswith(table), f"docs/ops.md must end with:\n{table}"
