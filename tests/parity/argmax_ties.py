"""Parity for models that unpool by the indices of earlier pools.

Where two taps of a window nearly tie, rounding decides which one wins, and unpooling then puts a
whole value in another place. So LiteRT is given aotc's indices, and each index must lead to a value
that matches the largest in LiteRT's window.
"""

import math
from collections.abc import Sequence

import numpy as np

from tests.support import aotc, litert
from tests.support.graph import Array
from tests.support.model_file import ModelFile
from tests.support.numeric_rule import Expectation, Verdict


def _windows(x: Array, indices: Array) -> Array:
    """Returns [runs, batch, rows, columns, channels, taps], for square windows that tile x."""
    runs, batch, rows, cols, channels = indices.shape
    split = x.reshape(runs, batch, rows, x.shape[2] // rows, cols, -1, channels)
    return split.transpose(0, 1, 2, 4, 6, 3, 5).reshape(*indices.shape, -1)


def _as_delegate_holds(indices: Array, taps: int) -> Array:
    """The XNNPACK delegate counts taps column by column, in the bits of a float tensor."""
    side = math.isqrt(taps)
    return np.asarray((indices % side * side + indices // side).astype(np.uint32).view(np.float32))


def verdicts(
    model: ModelFile, inputs: Sequence[Array], flags: Sequence[str]
) -> list[tuple[str, Verdict]]:
    pooled, indices = zip(*model.argmax_pools(), strict=True)
    count = len(model.outputs)
    ours = aotc.run(model.with_outputs([*model.outputs, *indices]), inputs, flags)
    choices = [choice.astype(np.int64) for choice in ours[count:]]
    given = [
        _as_delegate_holds(choice, math.prod(model.shape(x)) // choice[0].size)
        for x, choice in zip(pooled, choices, strict=True)
    ]
    reference = model.with_given(indices).with_outputs([*model.outputs, *pooled, *indices])
    theirs = litert.run(reference, [*inputs, *given], litert.Kernels.XNNPACK)

    found = [(f"output {i}", Expectation(theirs[i]).judge(ours[i])) for i in range(count)]
    for i, choice in enumerate(choices):
        windows = _windows(theirs[count + i], choice)
        chosen = np.take_along_axis(windows, choice[..., None], axis=-1)[..., 0]
        # Each value on its own: a mean over all windows would hide a few wrong choices.
        shortfall = float((windows.max(axis=-1) - chosen).max() / np.sqrt(np.mean(windows**2)))
        limit = Expectation(chosen).judge(chosen).limit
        found.append((f"choices of pool {i}", Verdict("below the largest", shortfall, limit)))
    return found
