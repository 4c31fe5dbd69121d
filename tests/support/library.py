"""A model's generated code as a shared library, for tests of its C API."""

import ctypes
import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tests.support import aotc
from tests.support.graph import Array

OK, MORE, CUSTOM_OP_FAILED = 0, 1, -5

_ALIGNMENT = 64
_MAKEFILE = """
include model.mk
model.so: $(MODEL_OBJECTS)
\t$(CXX) -shared -o $@ $^ $(EXTRA) -I. -fPIC -lm
"""


def _aligned(size: int) -> Array:
    block = np.zeros(size + _ALIGNMENT, np.uint8)
    return block[-block.ctypes.data % _ALIGNMENT :][:size]


def _pointers(arrays: Sequence[Array]) -> list[ctypes.c_void_p]:
    return [ctypes.c_void_p(array.ctypes.data) for array in arrays]


class Library:
    """Built in `folder`, which must be new. `sources` are C++ files to link in."""

    def __init__(
        self, model: bytes, folder: Path, flags: Sequence[str] = (), sources: Sequence[Path] = ()
    ) -> None:
        folder.mkdir()
        (folder / "model.tflite").write_bytes(model)
        aotc.compile_into(folder / "model.tflite", folder, flags)
        (folder / "Makefile").write_text(_MAKEFILE)
        variables = ["CFLAGS=-fPIC", "CXXFLAGS=-fPIC", f"EXTRA={' '.join(map(str, sources))}"]
        subprocess.run(["make", "-s", "-C", folder, "model.so", *variables], check=True)
        self.path = folder / "model.so"
        self.report = json.loads((folder / "report.json").read_text())
        self.functions = ctypes.CDLL(str(self.path))


class Instance:
    """An arena and a state, which starts out reset. `outputs` gives the results' types."""

    def __init__(self, library: Library, outputs: Sequence[Array]) -> None:
        self._functions = library.functions
        self.arena = _aligned(library.report["arena_bytes"])
        self.state = _aligned(library.report["state_bytes"])
        self.outputs = [np.zeros_like(output) for output in outputs]
        self.cursor = ctypes.c_uint32(0)
        if self.state.size:
            self.reset()

    def reset(self) -> None:
        self._functions.model_reset(*_pointers([self.state]))

    def call(self, function: str, inputs: Sequence[Array]) -> int:
        """Calls "run" or "step", and returns its status."""
        state = [self.state] if self.state.size else []
        cursor = [ctypes.byref(self.cursor)] if function == "step" else []
        arena = [*_pointers([self.arena]), ctypes.c_size_t(self.arena.size)]
        ports = _pointers([*state, *inputs, *self.outputs])
        return int(getattr(self._functions, f"model_{function}")(*arena, *ports, *cursor))

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        """Inputs and outputs have a leading axis of runs."""
        runs = []
        for values in zip(*inputs, strict=True):
            if (status := self.call("run", [np.array(value, order="C") for value in values])) != OK:
                raise aotc.AotcError(f"the run ended with status {status}")
            runs.append([output.copy() for output in self.outputs])
        return [np.stack(output) for output in zip(*runs, strict=True)]
