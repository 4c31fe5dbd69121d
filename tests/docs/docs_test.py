"""Keeps the generated pages current, and the links between pages whole."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.docs import reference

ROOT = Path(__file__).absolute().parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs")
    # In a process of its own, because it runs pytest.
    subprocess.run([sys.executable, "-m", reference.__name__, "--into", folder], check=True)
    return folder


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("ops.md", ["| `CONV_2D` |  | float32, int16, int8, uint8 |", "| `Conv2D` | float32 |"]),
        ("pass-list.md", ["| `fold-constants` | required |"]),
        ("speed.svg", [">Cortex-A76, estimated cycles<", ">Beside OpenVINO<"]),
    ],
)
def test_generated_page_is_current(name, rows, fresh):
    text = (fresh / name).read_text()
    assert all(row in text for row in rows)
    assert (ROOT / "docs" / name).read_text() == text, f"run {reference.COMMAND}"


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_somewhere():
    links = [
        (page, name, anchor)
        for page in PAGES
        for name, anchor in re.findall(r"\]\(([\w./-]+\.md)?(?:#([\w-]+))?\)", prose(page))
        if "examples/" not in name
    ]
    assert len(links) > len(PAGES)
    for page, name, anchor in links:
        target = page.parent / (name or page.name)
        assert target.exists(), f"{page.name} links to {name}"
        assert not anchor or anchor in anchors(target), f"{page.name} links to {name}#{anchor}"
