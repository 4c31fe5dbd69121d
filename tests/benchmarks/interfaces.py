"""Times each command and the Python module, from the wheel, on a tiny and a large model."""

import argparse
import importlib
import os
import site
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tests.benchmarks import page
from tests.benchmarks.generated_models import GENERATORS, generate
from tests.benchmarks.timers import median_us
from tests.support import aotc, litert, manual
from tests.support.graph import Array, Tensor
from tests.support.network import Network
from tests.support.quantizer import Kind

_MOST_OVERHEAD_US = 5
_SAMPLES = 16
_ROUNDS = 5
_SECONDS = 0.2


def _tiny(net: Network) -> Tensor:
    return net.dense(net.conv(net.input((1, 8, 8, 1), (-1, 1)), 4, (3, 3), activation="RELU"), 2)


_MODELS: dict[str, Callable[[], bytes]] = {
    "tiny_fp32": lambda: generate("tiny", _tiny, Kind.FP32),
    "resnet18_fp32": GENERATORS["resnet18_fp32"],
}


def _install(prefix: Path) -> Any:
    """Returns the module."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--prefix", str(prefix), os.environ["WHEEL"]], check=True)
    site.addsitedir(str(next(prefix.rglob("aotc-*.dist-info")).parent))
    os.environ["AOTC"] = str(prefix / "bin/aotc")
    return importlib.import_module("aotc")


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def _commands(module: Any, model: Path, samples: Array) -> Iterator[tuple[str, float]]:
    """Yields the seconds that a user waits."""
    folder = model.with_suffix("")
    folder.mkdir()
    os.environ["BUILD_WORKING_DIRECTORY"] = str(folder)  # Where aotc's relative paths start.
    np.save(folder / "samples.npy", samples)

    def command(words: str) -> Callable[[], object]:
        call: list[str | Path] = [os.environ["AOTC"], *words.split(), model]
        return lambda: subprocess.run(call, check=True, stdout=subprocess.DEVNULL)

    for words in ("inspect", "compile", "compile --optimize ram", "validate", "bench", "tune"):
        yield f"`aotc {words}`", _seconds(command(words))
    for name in ("run", "quantize"):
        yield f"`aotc {name}`", _seconds(command(f"{name} --input=samples.npy -o {name}"))
    yield "`aotc.compile`", _seconds(lambda: module.compile(model, folder / "python"))
    yield "`aotc.load`", _seconds(lambda: module.load(model))


def _calls(module: Any, model: Path, samples: Array) -> dict[str, float]:
    """Microseconds for one run. The rounds take turns, so that drift affects each way alike."""
    loaded = module.load(model)
    interpreter = litert.load(model.read_bytes(), litert.Kernels.XNNPACK)
    (source,), (result,) = interpreter.get_input_details(), interpreter.get_output_details()
    sample = samples[0]

    def call_litert() -> object:
        interpreter.set_tensor(source["index"], sample)
        interpreter.invoke()
        return interpreter.get_tensor(result["index"])

    def timed(work: Callable[[], object]) -> float:
        return median_us(lambda: _seconds(work), _SECONDS)

    ways: dict[str, Callable[[], float]] = {
        "From C": lambda: aotc.bench(model, ["--seconds", str(_SECONDS)])["median_us"],
        "From Python": lambda: timed(lambda: loaded(sample)),
        "From Python, in a batch": lambda: timed(lambda: loaded(samples)) / len(samples),
        "LiteRT from Python": lambda: timed(call_litert),
    }
    rounds = [{name: way() for name, way in ways.items()} for _ in range(_ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in ways}


def _table(heading: str, columns: dict[str, dict[str, float]]) -> str:
    rows = next(iter(columns.values()))
    cells = [[row, *(f"{column[row]:,.2f}" for column in columns.values())] for row in rows]
    return manual.table([[heading, *columns], *cells])


def main() -> int:
    args = page.parse_arguments(argparse.ArgumentParser(description=__doc__))
    waits: dict[str, dict[str, float]] = {}
    calls: dict[str, dict[str, float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        module = _install(Path(folder, "prefix"))
        for name, make in _MODELS.items():
            model = Path(folder, f"{name}.tflite")
            model.write_bytes(make())
            shape = aotc.compile_model(model)["inputs"][0]["shape"]
            samples = np.random.default_rng(0).uniform(-1, 1, (_SAMPLES, *shape)).astype("f4")
            waits[name] = dict(_commands(module, model, samples))
            calls[name] = _calls(module, model, samples)
        overhead = calls["tiny_fp32"]["From Python"] - calls["tiny_fp32"]["From C"]
        results = [
            _table("Seconds", waits),
            _table("Microseconds for one run", calls),
            f"A call from Python adds {overhead:.1f} microseconds to the tiny model.",
        ]
        print(*results, sep="\n\n")
        if args.publish:
            page.publish(
                "interfaces",
                "//tests/benchmarks:interfaces --",
                f"""The time of each command, on a generated model of two layers and on ResNet-18,
                whose file has 45 MB. `run`, `quantize` and the batch take {_SAMPLES} samples. The
                time of a run is the median of {_ROUNDS} rounds.""",
                [page.this_machine(), page.version_of("c++")],
                results,
            )
    if overhead > _MOST_OVERHEAD_US:
        print(f"FAILED: the target is {_MOST_OVERHEAD_US} microseconds")
    return int(overhead > _MOST_OVERHEAD_US)


if __name__ == "__main__":
    sys.exit(main())
