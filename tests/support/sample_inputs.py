"""Seeded inputs for models whose real data is not at hand."""

import numpy as np

from tests.support.graph import Array, Shape
from tests.support.model_file import ModelFile

_INDEX_LIMIT = 16  # Small enough for any lookup table that an unquantized integer may index.
_WAVES = 4


def sample_inputs(model: ModelFile, runs: int) -> list[Array]:
    """Returns each input with a leading axis of runs, smooth and noisy in turn."""
    rng = np.random.default_rng(0)
    inputs = []
    for tensor in model.inputs:
        shape = model.shape(tensor)
        unit = [rng.random(shape) if run % 2 else _smooth(rng, shape) for run in range(runs)]
        low, high = _bounds(model, tensor)
        values = low + np.stack(unit) * (high - low)
        dtype = model.dtype(tensor)
        inputs.append((values if dtype.kind in "fc" else np.rint(values)).astype(dtype))
    return inputs


def _smooth(rng: np.random.Generator, shape: Shape) -> Array:
    """Returns long waves with a little grain, in [0, 1]: like a photo, whatever the layout."""
    axes = np.ix_(*(np.arange(extent) / extent for extent in shape))
    field = np.full(shape, rng.uniform(0.3, 0.7))
    for _ in range(_WAVES):
        cycles = sum(axis * rng.normal(0, 1.5) for axis in axes) + rng.random()
        field += np.sin(2 * np.pi * cycles) * rng.uniform(0, 0.25)
    return np.asarray(np.clip(field + rng.normal(0, 0.02, shape), 0, 1))


def _bounds(model: ModelFile, tensor: int) -> tuple[float, float]:
    dtype = model.dtype(tensor)
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind in "iu":
        limits = np.iinfo(dtype.name)
        is_signal = dtype.itemsize <= 2
        return (limits.min, limits.max) if is_signal else (0, _INDEX_LIMIT - 1)
    quantized = model.quantized_form(tensor)
    if quantized is not None and (quantization := model.quantization(quantized)):
        scale, zero_point = quantization
        low, high = _bounds(model, quantized)
        return scale * (low - zero_point), scale * (high - zero_point)
    return -1, 1
