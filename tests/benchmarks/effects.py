"""Times models with and without a family of rewrites, a pass, a RAM limit or a second thread."""

import argparse
import contextlib
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tests.benchmarks import timers
from tests.benchmarks.generated_models import GENERATORS
from tests.support import aotc
from tests.support.graph import Tensor
from tests.support.model_folder import caller_path, list_models
from tests.support.network import Network
from tests.support.quantizer import Kind

_ROUNDS = 5
_TURN_SECONDS = 0.05
_COLUMNS = "{:30}{:>12}{:>12}{:>8}{:>12}{:>12}  {}"


def _with_output_stage(stage: Callable[[Network, Tensor], Tensor]) -> bytes:
    net = Network("stage", Kind.INT8_PER_CHANNEL)
    return net.finish(stage(net, net.conv(net.input((1, 160, 160, 16)), 64))).serialize()


def _float_nchw(net: Network, x: Tensor) -> Tensor:
    return net.cast(net.transpose(x, [0, 3, 1, 2]), np.float32)


def _nchw32(net: Network, x: Tensor) -> Tensor:
    return net.transpose(net.reshape(x, (1, 160, 160, 2, 32)), [0, 3, 1, 2, 4])


def _depth_to_space(net: Network, x: Tensor) -> Tensor:
    return net.cast(net.transpose(net.reshape(x, (160, 160, 2, 32)), [0, 2, 1, 3]), np.float32)


def _narrow_branches() -> bytes:
    """A block in which the parallel layers are most of the work."""
    net = Network("branches", Kind.INT8_PER_CHANNEL)
    x = net.input((1, 56, 56, 128))
    branches = [net.conv(net.conv(x, 8, activation="RELU"), 16, (3, 3)) for _ in range(4)]
    return net.finish(net.concat(branches)).serialize()


_STAGES: dict[str, Callable[[], bytes]] = {
    f"conv_to{stage.__name__}": partial(_with_output_stage, stage)
    for stage in (_float_nchw, _nchw32, _depth_to_space)
}
_SMALL_GRAPHS = _STAGES | {"narrow_branches": _narrow_branches}
_FAMILIES = {
    "combine-parallel": (
        "ultraface_rfb_fp32",
        "inception_v3_fp32",
        "inception_v3_int8",
        "narrow_branches",
    ),
    "fold-output-layout,hoist-converts": tuple(_STAGES),
    "move-transposes,sink-transposes,hoist-transposes": ("yolox_nano_nchw_fp32",),
}
_LIMITS = {
    "mlperf_kws_int8": 10_000,
    "mlperf_resnet_int8": 20_000,
    "mlperf_vww_int8": 24_000,
    "mobilenet_v2_224_uint8": 188_000,
}


@dataclass(frozen=True)
class Comparison:
    model: Path
    flags: str  # Against none.


class Models:
    """Those of a folder and the generated ones, as far as their names match a pattern."""

    def __init__(self, given: Path, pattern: str, scratch: Path) -> None:
        entries = list_models(given)
        self._paths = {entry.name: entry.path for entry in entries}
        self._pattern = pattern
        self._scratch = scratch
        self.suite = [entry.name for entry in entries if entry.in_speed_suite] + list(GENERATORS)

    def find(self, names: Sequence[str]) -> Iterator[Path]:
        for name in filter(re.compile(self._pattern).search, names):
            if name not in self._paths and (generate := (GENERATORS | _SMALL_GRAPHS).get(name)):
                self._paths[name] = self._scratch / f"{name}.tflite"
                self._paths[name].write_bytes(generate())
            if name in self._paths:
                yield self._paths[name]


def _families(models: Models, _: argparse.Namespace) -> Iterator[Comparison]:
    for passes, names in _FAMILIES.items():
        yield from (Comparison(path, f"--disable-pass {passes}") for path in models.find(names))


def _passes(models: Models, args: argparse.Namespace) -> Iterator[Comparison]:
    for path in models.find(models.suite):
        report = aotc.compile_model(path)
        for name in filter(re.compile(args.passes).search, report["rewrites"]):
            with contextlib.suppress(aotc.AotcError):  # A required pass cannot be turned off.
                if aotc.compile_model(path, ["--disable-pass", name])["layers"] != report["layers"]:
                    yield Comparison(path, f"--disable-pass {name}")


def _limits(models: Models, _: argparse.Namespace) -> Iterator[Comparison]:
    for path in models.find(list(_LIMITS)):
        yield Comparison(path, f"--ram-limit {_LIMITS[path.stem]}")
        yield Comparison(path, "--optimize ram")


def _threads(models: Models, _: argparse.Namespace) -> Iterator[Comparison]:
    return (Comparison(path, "--threads 2") for path in models.find(models.suite))


def _litert_on_two_threads_us(model: Path) -> float:
    interpreter = Interpreter(model_path=str(model), num_threads=2)
    interpreter.allocate_tensors()

    def run_seconds() -> float:
        start = time.perf_counter()
        interpreter.invoke()
        return time.perf_counter() - start

    return timers.median_us(run_seconds, _ROUNDS * _TURN_SECONDS)


class Programs:
    """Builds each timing program once."""

    def __init__(self, folder: Path, cxx: str) -> None:
        self._folder = folder
        self._cxx = cxx
        self._built: dict[tuple[Path, str], tuple[Path, int]] = {}

    def get(self, model: Path, flags: str) -> tuple[Path, int]:
        """Returns the program and its arena."""
        if (model, flags) not in self._built:
            program = self._folder / f"program{len(self._built)}"
            sizes = aotc.save_timing_program(model, program, flags.split(), self._cxx)
            self._built[model, flags] = program, int(sizes["arena_bytes"])
        return self._built[model, flags]


def _compare(comparison: Comparison, programs: Programs) -> str:
    model, note = comparison.model, comparison.flags
    pair = [programs.get(model, flags) for flags in ("", comparison.flags)]
    rounds = [
        [timers.run_program(program, _TURN_SECONDS)["median_us"] for program, _ in pair]
        for _ in range(_ROUNDS)
    ]
    default, other = map(statistics.median, zip(*rounds, strict=True))
    if "--threads" in note:
        note += f"; LiteRT on two takes {_litert_on_two_threads_us(model):,.1f}"
    times = f"{default:,.1f}", f"{other:,.1f}", f"{other / default:.2f}"
    return _COLUMNS.format(model.stem, *times, *(f"{arena:,}" for _, arena in pair), note)


def main() -> None:
    kinds = {"families": _families, "passes": _passes, "limits": _limits, "threads": _threads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("models", type=caller_path, help="a folder of .tflite files")
    parser.add_argument("--filter", default="", help="a regular expression for model names")
    parser.add_argument("--passes", default="", help="one for the passes to turn off in turn")
    parser.add_argument("--cxx", default="g++")
    args = parser.parse_args()

    print(_COLUMNS.format("model", "default us", "with flags", "ratio", "arena", "with flags", ""))
    with tempfile.TemporaryDirectory() as name:
        programs = Programs(Path(name), args.cxx)
        for comparison in kinds[args.kind](Models(args.models, args.filter, Path(name)), args):
            print(_compare(comparison, programs), flush=True)


if __name__ == "__main__":
    main()
