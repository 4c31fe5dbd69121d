"""The benchmark's results, as text, Markdown and JSON."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from tests.support import manual
from tests.support.manual import Table

_KIB = 1024


@dataclass(frozen=True)
class Row:
    model: str
    build: str  # The compiler and aotc's flags.
    quantized: bool
    aotc_us: float
    first_run_us: float
    litert_us: float
    share_of_peak: float  # Above 1 where an algorithm needs fewer multiplications than counted.
    sizes: dict[str, float]  # As `aotc bench --json` gives them.
    peer_us: dict[str, float] = field(default_factory=dict)

    @property
    def speedup(self) -> float:
        return self.litert_us / self.aotc_us


@dataclass(frozen=True)
class Report:
    peaks: dict[str, float]
    rows: Sequence[Row]
    skipped: dict[str, str]  # What could not be measured, and why.
    doubts: dict[str, str] = field(default_factory=dict)  # Peers that ran but gave other results.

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
            "doubts": self.doubts,
        }

    def as_table(self) -> str:
        return self._document(_aligned)

    def as_markdown(self, with_costs: bool = True) -> str:
        return self._document(manual.table, with_costs)

    def _document(self, render: Callable[[Table], str], with_costs: bool = True) -> str:
        parts = ["Peak: {fp32_gmacs} GMAC/s fp32, {int8_gmacs} GMAC/s int8.".format(**self.peaks)]
        if self.rows:
            parts += [
                "Microseconds for one run, and aotc's speed-up over LiteRT:",
                render(self._times()),
            ]
        if self.rows and with_costs:
            build = self.rows[0].build
            parts += [
                f"With {build}; the first run is a multiple of a warm one:",
                render(self._costs(build)),
            ]
        notes = [
            *self._standings(),
            *(f"{what}: {why}" for what, why in self.doubts.items()),
            *(f"Skipped {what}: {why}" for what, why in self.skipped.items()),
        ]
        return "\n\n".join([*parts, "\n".join(f"- {note}" for note in notes)]).rstrip()

    def _peers(self) -> list[str]:
        return sorted({peer for row in self.rows for peer in row.peer_us})

    def _times(self) -> Table:
        means, peers = self.geometric_means(), self._peers()
        table = [["Model", "LiteRT", *peers, *(f"aotc, {build}" for build in means)]]
        for model, any_build in {row.model: row for row in self.rows}.items():
            theirs = {peer: f"{time:,.1f}" for peer, time in any_build.peer_us.items()}
            ours = {
                row.build: f"{row.aotc_us:,.1f} ({row.speedup:.2f}x)"
                for row in self.rows
                if row.model == model
            }
            cells = [(theirs | ours).get(column, "-") for column in (*peers, *means)]
            table.append([model, f"{any_build.litert_us:,.1f}", *cells])
        for group in ("quantized", "float", "all"):
            cells = [f"{mean[group]:.2f}x" if group in mean else "-" for mean in means.values()]
            table.append([f"Geometric mean, {group}", *[""] * (1 + len(peers)), *cells])
        return table

    def _costs(self, build: str) -> Table:
        heading = ["Model", "Share of peak", "First run", "Arena KiB", "Weights KiB", "Code KiB"]
        return [heading] + [
            [
                row.model,
                f"{row.share_of_peak:.0%}",
                f"{row.first_run_us / row.aotc_us:.2f}x",
                *(f"{row.sizes[f'{p}_bytes'] / _KIB:,.1f}" for p in ("arena", "weight", "code")),
            ]
            for row in self.rows
            if row.build == build
        ]

    def _standings(self) -> list[str]:
        lines = []
        for peer in self._peers():
            for build in self.geometric_means():
                rows = [row for row in self.rows if row.build == build and peer in row.peer_us]
                if not rows:
                    continue
                mean = statistics.geometric_mean(row.peer_us[peer] / row.aotc_us for row in rows)
                losses = [row.model for row in rows if row.peer_us[peer] < row.aotc_us]
                lines.append(
                    f"Against {peer}, {build} is {mean:.2f}x as fast on {len(rows)} models,"
                    f" and slower on {', '.join(losses) or 'none'}."
                )
        return lines


def _aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in table
    )
