"""The benchmark's results, as a table and as JSON."""

import statistics
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

_KIB = 1024


@dataclass(frozen=True)
class Row:
    model: str
    build: str  # The compiler and aotc's flags.
    quantized: bool
    aotc_us: float
    litert_us: float
    share_of_peak: float  # Above 1 where an algorithm needs fewer multiplications than counted.
    sizes: dict[str, float]  # As `aotc bench --json` gives them.

    @property
    def speedup(self) -> float:
        return self.litert_us / self.aotc_us


@dataclass(frozen=True)
class Report:
    peaks: dict[str, float]
    rows: Sequence[Row]
    skipped: dict[str, str]  # What could not be measured, and why.

    def geometric_means(self) -> dict[str, dict[str, float]]:
        """Returns the mean speed-up of each build on all, quantized and float models."""
        speedups: dict[str, dict[str, list[float]]] = {}
        for row in self.rows:
            for group in ("all", "quantized" if row.quantized else "float"):
                speedups.setdefault(row.build, {}).setdefault(group, []).append(row.speedup)
        return {
            build: {group: statistics.geometric_mean(values) for group, values in groups.items()}
            for build, groups in speedups.items()
        }

    def as_json(self) -> dict[str, Any]:
        return {
            "peaks": self.peaks,
            "models": [{**asdict(row), "speedup": row.speedup} for row in self.rows],
            "geometric_means": self.geometric_means(),
            "skipped": self.skipped,
        }

    def as_table(self) -> str:
        lines = ["peak: {fp32_gmacs} GMAC/s fp32, {int8_gmacs} GMAC/s int8".format(**self.peaks)]
        for build, means in self.geometric_means().items():
            lines += [
                "",
                f"{build:<36}   aotc us  LiteRT us  ratio  peak  arena KiB weights KiB  code KiB",
                *(_line(row) for row in self.rows if row.build == build),
                "geometric mean: " + ", ".join(f"{g} {m:.2f}x" for g, m in sorted(means.items())),
            ]
        lines += [f"skipped {what}: {why}" for what, why in self.skipped.items()]
        return "\n".join(lines)


def _line(row: Row) -> str:
    arena, weights, code = (row.sizes[f"{p}_bytes"] / _KIB for p in ("arena", "weight", "code"))
    return (
        f"{row.model:<36}{row.aotc_us:10.1f}{row.litert_us:11.1f}{row.speedup:6.2f}x"
        f"{row.share_of_peak:6.0%}{arena:11.1f}{weights:12.1f}{code:10.1f}"
    )
