"""Counts the instructions of one run on each ARM target under QEMU. Counts are not times."""

import argparse
import shlex
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from tests.benchmarks import page
from tests.benchmarks.models import RAM_LIMITS, Models
from tests.benchmarks.traces import Trace, build_plugin, print_functions
from tests.support import aotc, manual
from tests.support.model_folder import caller_path

_AARCH64 = "qemu-aarch64 -cpu max {plugin}"
_BOARD = (
    "qemu-system-arm -M {board} {{plugin}} "
    "-display none -monitor none -serial none -nic none -semihosting -kernel"
)
_EMULATORS = {
    "aarch64": _AARCH64,
    "aarch64-dotprod": _AARCH64,
    "aarch64-i8mm": _AARCH64,
    "cortex-a53": _AARCH64,
    "cortex-a55": _AARCH64,
    "cortex-a76": _AARCH64,
    "armv7-neon": "qemu-arm -cpu cortex-a7 {plugin}",
    "cortex-m4": _BOARD.format(board="mps2-an386"),
    "cortex-m7": _BOARD.format(board="mps2-an500"),
    "cortex-m33": _BOARD.format(board="mps2-an505"),
}
_COLUMNS = "{:<32} {:<16} {:<8} {:>14} {:>8} {:>10} {:>10} {:>6}"
_MLPERF_TINY = ["mlperf_ad_int8", "mlperf_kws_int8", "mlperf_resnet_int8", "mlperf_vww_int8"]
_FP16_MODELS = [
    *("mlperf_resnet_fp32", "mobilenet_v1_025_224_fp32", "mp_face_detect_short_fp16"),
    *("mp_hand_landmark_lite_fp16", "mp_selfie_seg_fp16"),
]


@dataclass(frozen=True)
class Measurement:
    trace: Trace
    sizes: dict[str, float]

    @property
    def instructions(self) -> int:
        return self.trace.instructions

    def cells(self) -> list[str]:
        sizes = [self.sizes[key] for key in ("code_bytes", "weight_bytes", "arena_bytes")]
        return [f"{n:,}" for n in (self.instructions, *sizes, self.trace.stack_bytes)]


def measure(
    model: Path, target: str, flags: list[str], plugin: Path, stack: bool = True
) -> Measurement:
    with tempfile.NamedTemporaryFile() as report:
        watch = f"-plugin {plugin},report={report.name}{',stack=on' if stack else ''}"
        runner = _EMULATORS[target].format(plugin=watch)
        sizes = aotc.bench(
            model, ["--name=counted", "--seconds=0", "--target", target, "--runner", runner, *flags]
        )
        return Measurement(Trace.read(Path(report.name)), sizes)


Count = Callable[[Path, str, str], Measurement]  # Of a model, for a target, with flags.


def millions(count: float) -> str:
    return f"{count / 1e6:,.0f}" if count >= 99.95e6 else f"{count / 1e6:#.3g}"


def _tiny_table(models: Models, count: Count) -> str:
    rows = [["Model", "Target", "Flags", "Instructions", "Code", "Weights", "Arena", "Stack"]]
    for model in models.find(_MLPERF_TINY):
        builds = [("cortex-m4", ""), ("cortex-m4", "--kernels xnnpack")]
        if model.stem in RAM_LIMITS:
            builds.append(("cortex-m4", f"--ram-limit {RAM_LIMITS[model.stem]}"))
        for target, flags in [*builds, ("aarch64", "")]:
            rows.append([model.stem, target, flags, *count(model, target, flags).cells()])
    return manual.table(rows, text_columns=3)


def _fp16_table(models: Models, count: Count) -> str:
    rows = [["Model", "fp32", "fp16"]]
    for model in models.find(_FP16_MODELS):
        counts = [count(model, "aarch64-dotprod", f"--precision {p}") for p in rows[0][1:]]
        rows.append([model.stem, *(millions(each.instructions) for each in counts)])
    return manual.table(rows)


def _armv7_table(models: Models, count: Count) -> str:
    rows, ratios = [["Model", "Instructions"]], []
    for model in models.find(models.suite):
        ours, theirs = (
            count(model, "armv7-neon", f"--kernels {kernels}").instructions
            for kernels in ("auto", "xnnpack")
        )
        ratios.append(theirs / ours)
        rows.append([model.stem, f"{millions(ours)} ({ratios[-1]:.2f}x)"])
    return manual.table([*rows, ["Geometric mean", f"({statistics.geometric_mean(ratios):.2f}x)"]])


SECTIONS = {
    "tiny": (
        _tiny_table,
        """Instructions in one call of `NAME_run`, built at `-O2`. Sizes are in bytes. Code leaves
        out the weights and the C library. Stack is the deepest that the call wrote.""",
        ["arm-none-eabi-g++", "aarch64-linux-gnu-g++"],
    ),
    "fp16": (
        _fp16_table,
        "Millions of instructions in one run on `aarch64-dotprod`, with each `--precision`.",
        ["aarch64-linux-gnu-g++"],
    ),
    "armv7": (
        _armv7_table,
        """Millions of instructions in one run on `armv7-neon`. LiteRT has no wheel for it, so in
        brackets is how many times as many `--kernels xnnpack` takes. That has LiteRT's kernels,
        but aotc's rewrites and no interpreter.""",
        ["arm-linux-gnueabihf-g++"],
    ),
}


def publish(name: str, table: str) -> None:
    _, method, compilers = SECTIONS[name]
    page.publish(
        f"arm-{name}",
        f"//tests/benchmarks:instruction_counts -- MODELS --table {name}",
        method,
        [page.version_of(program) for program in ("qemu-aarch64", *compilers)],
        [table],
    )


def _print_counts(models: Models, plugin: Path, args: argparse.Namespace) -> None:
    paths = list(models.find(models.in_folder))
    if not paths:
        raise SystemExit(f"No model matches --filter {args.filter}.")
    print("Instructions in one run under QEMU: counts, not times. Sizes are in bytes.")
    titles = "model", "target", "kernels", "instructions", "code", "weights", "arena", "stack"
    print(_COLUMNS.format(*titles))
    for model, target, choice in product(paths, args.target, args.kernels):
        try:
            result = measure(model, target, ["--kernels", choice, *args.flags], plugin)
        except aotc.RefusedError as error:
            print(f"{model.stem} on {target}: {error}")
            continue
        print(_COLUMNS.format(model.stem, target, choice, *result.cells()), flush=True)
        if args.functions:
            print_functions(result.trace.instructions_by_function())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=caller_path, help="a folder of .tflite files")
    parser.add_argument("--filter", default="", help="a regular expression for model names")
    parser.add_argument("--target", nargs="+", choices=_EMULATORS, default=list(_EMULATORS))
    kernels = ["auto", "xnnpack"]
    parser.add_argument("--kernels", nargs="+", choices=kernels, default=kernels)
    parser.add_argument("--flags", type=shlex.split, default=[], help="more flags for aotc")
    parser.add_argument("--functions", action="store_true", help="also count by function")
    parser.add_argument("--table", choices=SECTIONS, help="a fixed set of targets and kernels")
    args = page.parse_arguments(parser, ("models", "table"))
    if args.publish and not args.table:
        parser.error("--publish needs --table")

    with tempfile.TemporaryDirectory() as folder:
        models, plugin = Models(args.models, args.filter, Path(folder)), build_plugin(Path(folder))
        if not args.table:
            _print_counts(models, plugin, args)
            return

        def count(model: Path, target: str, flags: str) -> Measurement:
            stack = args.table == "tiny"
            return measure(model, target, [*flags.split(), *args.flags], plugin, stack)

        table = SECTIONS[args.table][0](models, count)
    print(table)
    if args.publish:
        publish(args.table, table)


if __name__ == "__main__":
    main()
