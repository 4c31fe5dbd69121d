"""How close aotc's results must be to those of LiteRT's reference kernels.

A single integer op is within 1 step. End to end, aotc is no further from the reference than twice
LiteRT's own XNNPACK path, with floors of 1e-4 relative RMS for float and 1 step for integers.
"""

import math
from dataclasses import dataclass

import numpy as np

from tests.support.graph import Array

_PEER_FACTOR = 2
_FLOORS = {
    "relative RMS": 1e-4,
    "steps at most": 1.0,
    "steps RMS": 1.0,  # One outlier of the peer's must not excuse an error in every element.
    "share differing": 0.0,  # Indices and truth values have no "nearly".
}


@dataclass(frozen=True)
class Verdict:
    measure: str
    distance: float
    limit: float

    @property
    def passed(self) -> bool:
        return self.distance <= self.limit

    @property
    def share_of_limit(self) -> float:
        if self.limit == 0:
            return 0 if self.passed else math.inf
        return self.distance / self.limit

    def __str__(self) -> str:
        return f"{self.distance:.3g} {self.measure} (limit {self.limit:.3g})"


@dataclass(frozen=True)
class Expectation:
    """One output, pooled over all runs so that no single input decides the limit."""

    reference: Array
    xnnpack: Array | None = None  # None for a single op, which gets only the floor.
    # The size of one step as the output holds it: 1 if quantized, the scale if the output is a
    # dequantized integer (one step is then far more than 1e-4), and otherwise None.
    step: float | None = None

    def judge(self, actual: Array) -> Verdict:
        """Returns the measure that comes closest to its limit, or goes furthest past it."""
        if (actual.shape, actual.dtype) != (self.reference.shape, self.reference.dtype):
            return Verdict(f"({actual.dtype}{list(actual.shape)} is the wrong type)", math.inf, 0)
        peer = {} if self.xnnpack is None else self._distances(self.xnnpack)
        verdicts = []
        for measure, distance in self._distances(actual).items():
            allowance = _PEER_FACTOR * peer.get(measure, 0)
            limit = max(_FLOORS[measure], allowance if math.isfinite(allowance) else 0)
            verdicts.append(Verdict(measure, distance, limit))
        return max(verdicts, key=lambda verdict: verdict.share_of_limit)

    def _distances(self, values: Array) -> dict[str, float]:
        if self.step is None and not np.issubdtype(values.dtype, np.inexact):
            return {"share differing": float(np.mean(values != self.reference))}

        # An infinity or NaN is right only where the reference has the same.
        wide = np.result_type(values.dtype, np.float64)
        same = (values == self.reference) | (np.isnan(values) & np.isnan(self.reference))
        error = np.abs(values[~same].astype(wide) - self.reference[~same])
        error[np.isnan(error)] = math.inf
        if self.step is not None:
            steps = np.round(error / self.step, 2)  # Drops the float noise of dequantizing.
            return {
                "steps at most": float(steps.max(initial=0)),
                "steps RMS": float(np.linalg.norm(steps)) / math.sqrt(values.size),
            }
        signal = float(np.linalg.norm(self.reference[np.isfinite(self.reference)].astype(wide)))
        smallest_signal = float(np.finfo(np.float32).tiny)
        return {"relative RMS": float(np.linalg.norm(error)) / max(signal, smallest_signal)}
