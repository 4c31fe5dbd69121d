"""The programs that do the timing, other than aotc's own."""

import contextlib
import json
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

import ai_edge_litert

from tests.support import litert
from tests.support.model_file import ModelFile
from tests.support.sample_inputs import sample_inputs

_FEWEST_RUNS = 3


def run_program(*command: str | Path | float) -> dict[str, Any]:
    """Returns the JSON object that a timing program prints."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return dict(json.loads(result.stdout))


def _build(source: str, folder: Path, cxx: str, *flags: str | Path) -> Path:
    program = folder / Path(source).stem
    path = Path(__file__).with_name(source)
    subprocess.run([cxx, "-std=c++17", "-O2", path, *flags, "-o", program], check=True)
    return program


def build_peak_program(folder: Path, cxx: str) -> Path:
    return _build("peak.cc", folder, cxx, "-march=native")


def build_litert_timer(folder: Path, cxx: str) -> Path:
    wheel = Path(ai_edge_litert.__file__).parent
    return _build("litert_timer.cc", folder, cxx, wheel / "libLiteRt.so", f"-Wl,-rpath,{wheel}")


class LiteRtTimer:
    """Times a model through both of LiteRT's interfaces, and credits it with the faster.

    The C API has no Python in the loop, but it cannot run every model (not one with variable
    tensors or computed output shapes), and it checks its buffers on each call.
    """

    def __init__(self, c_api_timer: Path, model: Path) -> None:
        self._command = (c_api_timer, model)
        content = model.read_bytes()
        self._interpreter = litert.load(content, litert.Kernels.XNNPACK)
        inputs = sample_inputs(ModelFile(content), runs=1)
        for detail, values in zip(self._interpreter.get_input_details(), inputs, strict=True):
            self._interpreter.set_tensor(detail["index"], values[0])
        self._interpreter.invoke()  # The first run allocates and faults pages in.

    def median_us(self, seconds: float) -> float:
        medians = [self._interpreter_median_us(seconds / 2)]
        with contextlib.suppress(subprocess.CalledProcessError):
            medians.append(run_program(*self._command, seconds / 2)["median_us"])
        return min(medians)

    def _interpreter_median_us(self, seconds: float) -> float:
        times: list[float] = []
        deadline = time.perf_counter() + seconds
        while len(times) < _FEWEST_RUNS or time.perf_counter() < deadline:
            start = time.perf_counter()
            self._interpreter.invoke()
            times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e6
