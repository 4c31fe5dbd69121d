"""A compiled model in this process."""

import ctypes
import os
import sys
import tempfile
import warnings
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._command import Error, StrPath, generate


@dataclass(frozen=True)
class Port:
    """An input or output. If it has a scale, its real value is scale * (stored - zero_point)."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    scale: float | None
    zero_point: int


def _quantize(port: Port, scale: float, values: NDArray[Any]) -> NDArray[Any]:
    if np.isnan(values).any():
        raise ValueError(f"input {port.name!r} cannot quantize NaN")
    steps = np.rint(values.astype(np.float32) * (1 / np.float32(scale))) + port.zero_point
    limits = np.iinfo(port.dtype)
    stored = np.clip(steps, limits.min, limits.max)
    if (abs(steps - stored) > 1).any():  # A port for 0 to 1 may end a step short of 1.
        low, high = ((end - port.zero_point) * scale for end in (limits.min, limits.max))
        warnings.warn(
            f"values saturate {port.name!r}, which holds {low:.3g} to {high:.3g}; "
            "check that they are scaled as the model wants",
            stacklevel=4,
        )
    return np.asarray(stored, port.dtype)


def _convert(port: Port, values: NDArray[Any]) -> NDArray[Any]:
    """Floats are quantized or rounded. Anything else must keep its value."""
    if values.dtype.newbyteorder("=") == port.dtype:
        return values.astype(port.dtype)
    if port.scale is None:
        converted = values.astype(port.dtype)
        may_round = port.dtype.kind in "fc" and np.can_cast(values.dtype, port.dtype, "same_kind")
        if may_round or np.array_equal(converted, values):
            return converted
    elif values.dtype.kind == "f":
        return _quantize(port, port.scale, values)
    floats = "" if port.scale is None else " (or floats to quantize)"
    raise TypeError(f"input {port.name!r} takes {port.dtype}{floats}, not these {values.dtype}")


def _runs_in(port: Port, shape: tuple[int, ...]) -> tuple[int, bool]:
    """How many runs an array holds, and whether they replace the port's leading 1."""
    if shape and shape[1:] == port.shape:
        return shape[0], False
    if shape and (1, *shape[1:]) == port.shape:
        return shape[0], True
    if (1, *shape) == port.shape:
        return 1, True
    raise ValueError(f"input {port.name!r} takes {port.shape} or a batch of it, not {shape}")


def _port(entry: dict[str, Any]) -> Port:
    kind = entry["dtype"]
    dtype = np.dtype(kind if kind == "bool" else f"{kind[0]}{int(kind[1:]) // 8}")
    shape = tuple(entry["shape"])
    return Port(entry["name"], dtype, shape, entry.get("scale"), entry.get("zero_point", 0))


def _unload(library: ctypes.PyDLL) -> None:
    """Holds the GIL throughout, so that no fork meets a half-unloaded library."""
    library.aotc_python_close()
    ctypes.PyDLL(None).dlclose(ctypes.c_void_p(library._handle))


class Model:
    """Call it with an array for each input. It gives one array, or a tuple of several.

    Inputs with a leading axis of N make N runs. State carries over from run to run. Calls from
    several threads take turns.
    """

    def __init__(self, library: Path, report: dict[str, Any]) -> None:
        self.report = report
        self.inputs = tuple(map(_port, report["inputs"]))
        self.outputs = tuple(map(_port, report["outputs"]))
        try:
            self._library = ctypes.PyDLL(str(library))
        except OSError as error:
            raise Error(
                f"this machine cannot load the code for {report['target']} ({error})"
            ) from None
        self._loaded = weakref.finalize(self, _unload, self._library)
        self._loaded.atexit = False  # Another thread may still be in a call then.
        if not self._library.aotc_python_can_run():
            raise Error(f"this CPU cannot run code for {report['target']}; leave out `target`")
        self._run = self._library.aotc_python_run
        self._run.argtypes = ctypes.py_object, ctypes.c_ssize_t
        self._run.restype = ctypes.c_char_p
        self.reset()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a copy of a Model would share its state; call aotc.load again")

    def reset(self) -> None:
        """Starts a new sequence."""
        self._check_loaded()
        self._library.aotc_python_reset()

    def __call__(self, *inputs: ArrayLike) -> Any:
        self._check_loaded()
        if len(inputs) != len(self.inputs):
            names = [port.name for port in self.inputs]
            raise TypeError(f"the model takes {len(names)} inputs, not {len(inputs)}: {names}")
        arrays: list[NDArray[Any]] = []
        batched = False
        for i, port in enumerate(self.inputs):
            array = np.asarray(inputs[i], None, "C")
            if array.dtype != port.dtype:
                array = _convert(port, array)
            if array.shape != port.shape:
                batched = True
            arrays.append(array)
        runs, in_batch_axis = self._runs(arrays) if batched else (1, False)
        for port in self.outputs:
            shape = port.shape
            if batched:
                replaces_batch = in_batch_axis and shape[:1] == (1,)
                shape = (runs, *shape[1:]) if replaces_batch else (runs, *shape)
            arrays.append(np.empty(shape, port.dtype))
        if failure := self._run(arrays, runs):
            raise Error(failure.decode())
        return arrays[-1] if len(self.outputs) == 1 else tuple(arrays[len(inputs) :])

    def _check_loaded(self) -> None:
        # Python frees a cycle's models before it calls the cycle's __del__ methods.
        if not self._loaded.alive:
            raise Error("the garbage collector has unloaded this model")

    def _runs(self, arrays: list[NDArray[Any]]) -> tuple[int, bool]:
        found = [_runs_in(port, x.shape) for x, port in zip(arrays, self.inputs, strict=True)]
        if len({runs for runs, _ in found}) > 1:
            raise ValueError(f"the inputs hold different numbers of runs: {[n for n, _ in found]}")
        return found[0]


def load(model: StrPath, link: StrPath | Sequence[StrPath] = (), **flags: object) -> Model:
    """Compiles the model for this machine, which needs Linux and a C++ compiler.

    `link` lists the sources or objects that define its custom ops.
    """
    if sys.platform != "linux":
        raise Error("aotc.load needs Linux; `aotc run` runs a model on .npy files anywhere")
    own = [link] if isinstance(link, str | os.PathLike) else link
    sources = [Path(__file__).with_name("binding.cc"), *own]
    with tempfile.TemporaryDirectory() as folder:
        report = generate(model, folder, {**flags, "shared_library": True, "link": sources})
        return Model(Path(folder, f"lib{report['name']}.so"), report)
