"""What the benchmark asks of a runtime other than LiteRT."""

import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from tests.support.graph import Array

# In relative RMS. The first is below what bf16 gives. The second is wide because each runtime
# rounds in its own way, and a deep quantized network magnifies that.
_FLOAT_LIMIT = 1e-3
_QUANTIZED_LIMIT = 0.1


class Peer(Protocol):
    """A model that has been loaded for one thread and has run once."""

    outputs: list[Array]

    def run_seconds(self) -> float: ...


# By name, what loads a .tflite file and runs it on the given inputs.
Peers = Mapping[str, Callable[[Path, list[Array]], Peer]]


def disagreement(actual: Sequence[Array], expected: Sequence[Array], quantized: bool) -> str | None:
    """Says how a peer's outputs differ from LiteRT's, if by more than rounding explains."""
    if [output.size for output in actual] != [output.size for output in expected]:
        return "its outputs have other sizes than LiteRT's"
    distance = max(map(_relative_rms, actual, expected))
    if distance <= (_QUANTIZED_LIMIT if quantized else _FLOAT_LIMIT):
        return None
    return f"its outputs differ from LiteRT's by {distance:.2g} relative RMS"


def _relative_rms(actual: Array, expected: Array) -> float:
    ours, theirs = (values.astype(np.float64).ravel() for values in (actual, expected))
    if expected.dtype.kind == "i" and expected.itemsize == 1:
        # As uint8: a softmax is mostly -128, and that must not count as signal.
        ours, theirs = ours + 128, theirs + 128
    distance = float(np.linalg.norm(ours - theirs) / max(float(np.linalg.norm(theirs)), 1e-30))
    return math.inf if math.isnan(distance) else distance
