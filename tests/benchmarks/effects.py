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
from importlib import metadata
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from tests.benchmarks import page, timers
from tests.benchmarks.generated_models import GENERATORS
from tests.benchmarks.models import RAM_LIMITS, Models
from tests.support import aotc, manual
from tests.support.graph import Tensor
from tests.support.model_folder import caller_path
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


@dataclass(frozen=True)
class Comparison:
    model: Path
    flags: str  # Against none.


@dataclass(frozen=True)
class Result:
    model: str
    flags: str
    default_us: float
    us: float
    default_arena: int
    arena: int
    litert_us: float = 0  # On two threads, where the flags ask for them.

    def line(self) -> str:
        times = f"{self.default_us:,.1f}", f"{self.us:,.1f}", f"{self.us / self.default_us:.2f}"
        arenas = f"{self.default_arena:,}", f"{self.arena:,}"
        litert = f"; LiteRT on two takes {self.litert_us:,.1f}" if self.litert_us else ""
        return _COLUMNS.format(self.model, *times, *arenas, self.flags + litert)


@dataclass(frozen=True)
class Section:
    method: str
    text_columns: int
    columns: dict[str, Callable[[Result], str]]  # After the model's name.


SECTIONS = {
    "families": Section(
        "Time and arena with some passes off, as multiples of the default's.",
        2,
        {
            "Passes off": lambda r: r.flags.split()[1].replace(",", ", "),
            "Time": lambda r: f"{r.us / r.default_us:.2f}",
            "Arena": lambda r: f"{r.arena / r.default_arena:.2f}",
        },
    ),
    "limits": Section(
        "Arenas are in bytes. Time is a multiple of the default's.",
        2,
        {
            "Flags": lambda r: f"`{r.flags}`",
            "Default arena": lambda r: f"{r.default_arena:,}",
            "Arena": lambda r: f"{r.arena:,}",
            "Time": lambda r: f"{r.us / r.default_us:.2f}",
        },
    ),
    "threads": Section(
        "Microseconds for one run, by default and with `--threads 2`.",
        1,
        {
            "One thread": lambda r: f"{r.default_us:,.1f}",
            "Two": lambda r: f"{r.us:,.1f}",
            "Speed-up": lambda r: f"{r.default_us / r.us:.2f}",
            "LiteRT on two": lambda r: f"{r.litert_us:,.1f}",
        },
    ),
}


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
    for path in models.find(list(RAM_LIMITS)):
        yield Comparison(path, f"--ram-limit {RAM_LIMITS[path.stem]}")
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


def _compare(comparison: Comparison, programs: Programs) -> Result:
    model, flags = comparison.model, comparison.flags
    pair = [programs.get(model, ""), programs.get(model, flags)]
    rounds = [
        [timers.run_program(program, _TURN_SECONDS)["median_us"] for program, _ in pair]
        for _ in range(_ROUNDS)
    ]
    default, other = map(statistics.median, zip(*rounds, strict=True))
    litert_us = _litert_on_two_threads_us(model) if "--threads" in flags else 0
    return Result(model.stem, flags, default, other, pair[0][1], pair[1][1], litert_us)


def publish(kind: str, results: Sequence[Result], cxx: str) -> None:
    section = SECTIONS[kind]
    rows = [[r.model, *(cell(r) for cell in section.columns.values())] for r in results]
    litert = [f"ai-edge-litert {metadata.version('ai-edge-litert')}"] if kind == "threads" else []
    page.publish(
        kind,
        f"//tests/benchmarks:effects -- {kind} MODELS",
        f"{section.method} Each time is the median of {_ROUNDS} alternating turns.",
        [page.this_machine(), page.version_of(cxx), *litert],
        [manual.table([["Model", *section.columns], *rows], section.text_columns)],
    )


def main() -> None:
    kinds = {"families": _families, "passes": _passes, "limits": _limits, "threads": _threads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("models", type=caller_path, help="a folder of .tflite files")
    parser.add_argument("--filter", default="", help="a regular expression for model names")
    parser.add_argument("--passes", default="", help="one for the passes to turn off in turn")
    parser.add_argument("--cxx", default="g++")
    args = page.parse_arguments(parser, ("kind", "models"))
    if args.publish and args.kind not in SECTIONS:
        parser.error(f"only {', '.join(SECTIONS)} are published")

    print(_COLUMNS.format("model", "default us", "with flags", "ratio", "arena", "with flags", ""))
    results = []
    with tempfile.TemporaryDirectory() as name:
        programs = Programs(Path(name), args.cxx)
        models = Models(args.models, args.filter, Path(name), GENERATORS | _SMALL_GRAPHS)
        for comparison in kinds[args.kind](models, args):
            results.append(_compare(comparison, programs))
            print(results[-1].line(), flush=True)
    if args.publish:
        publish(args.kind, results, args.cxx)


if __name__ == "__main__":
    main()
