"""Draws the README's chart from the figures in docs/performance.md."""

import re
from dataclasses import dataclass

_LABELS, _PER_UNIT, _ROW = 250, 130, 22  # In pixels.
_GAIN = r"\(?([\d.]+)x\)?"


@dataclass(frozen=True)
class _Bar:
    label: str
    section: str
    pattern: str  # Its first match in that section gives the ratio.

    def ratio(self, page: str) -> float:
        text = page.partition(f"<!-- begin {self.section} -->")[2].partition("<!-- end ")[0]
        match = re.search(self.pattern, text, re.MULTILINE)
        if not match:
            raise SystemExit(f"The section {self.section} has no figure for {self.label}.")
        return float(match[1])


def _mean(label: str, section: str, column: int) -> _Bar:
    return _Bar(label, section, rf"^\| Geometric mean, all (?:\|[^|]*){{{column}}}\| {_GAIN}")


def _micro(label: str, target: str) -> _Bar:
    return _Bar(label, "cmsis-nn", rf"^\| {target} \|  \|.*\| {_GAIN} \|$")


_GROUPS = {
    "Cortex-A, beside LiteRT": [
        _mean("Cortex-A76, estimated cycles", "cortex-a76-suite", 1),
        _mean("Cortex-A55, instructions", "cortex-a55-suite", 0),
        _mean("Cortex-A53, instructions", "cortex-a53-suite", 0),
    ],
    "Microcontrollers, beside CMSIS-NN": [
        _micro("Cortex-M55, instructions", "cortex-m55"),
        _micro("Cortex-M4, instructions", "cortex-m4"),
        _micro("Cortex-M0+, instructions", "cortex-m0plus"),
        _micro("RV32IMC, instructions", "rv32imc"),
    ],
    "x86-64, timed": [
        _mean("Beside LiteRT", "speed-suite", 3),
        _Bar("Beside ONNX Runtime", "speed-suite", rf"Against ONNX Runtime, g\+\+ is {_GAIN}"),
        _Bar("Beside OpenVINO", "speed-suite", rf"Against OpenVINO, g\+\+ is {_GAIN}"),
    ],
}


def draw(page: str) -> str:
    """Returns an SVG image."""
    shapes, y, longest = [], 0, 0
    for title, bars in _GROUPS.items():
        y += _ROW + 6
        shapes.append(f'<text x="10" y="{y}" font-weight="bold">{title}</text>')
        for bar in bars:
            y += _ROW
            ratio = bar.ratio(page)
            length = round(ratio * _PER_UNIT)
            longest = max(longest, length)
            shapes += [
                f'<text x="22" y="{y}">{bar.label}</text>',
                f'<rect x="{_LABELS}" y="{y - 13}" width="{length}" height="16" fill="#2f6fb7"/>',
                f'<text x="{_LABELS + length + 6}" y="{y}">{ratio:.1f}x</text>',
            ]
    peer, width, height = _LABELS + _PER_UNIT, _LABELS + longest + 50, y + 2 * _ROW
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        *shapes,
        f'<path d="M{peer} {_ROW}V{y + 12}" stroke="black" stroke-dasharray="4 3"/>',
        f'<text x="{peer}" y="{y + 28}" text-anchor="middle">The peer\'s speed</text>',
        "</svg>",
    ]
    return "\n".join(lines) + "\n"
