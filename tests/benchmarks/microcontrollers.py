"""Counts small models on each microcontroller under QEMU, and MLPerf Tiny beside CMSIS-NN."""

import argparse
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from tests.benchmarks import page
from tests.support import aotc, manual
from tests.support.model_folder import caller_path

_MODELS = {"KWS": "kws", "VWW": "vww", "ResNet": "resnet", "AD": "ad"}
# Millions of instructions, in the order of _MODELS.
_CMSIS_NN = {
    "cortex-m0plus": (24.87, 74.46, 97.55, 1.759),
    "cortex-m3": (10.53, 31.95, 36.68, 0.953),
    "cortex-m4": (7.69, 24.09, 29.86, 0.580),
    "cortex-m55": (1.720, 6.125, 4.508, 0.0607),
    "rv32imc": (15.78, 47.03, 63.67, 1.467),
}
# The target, its compiler flags if not the usual ones, and the core whose CMSIS-NN code it runs.
_OTHER_BUILDS = (
    ("cortex-m4", "-mfloat-abi=soft", "cortex-m4"),
    ("cortex-m7", "", "cortex-m4"),
    ("cortex-m33", "", "cortex-m4"),
    ("cortex-m55", "-mcpu=cortex-m55+nomve.fp", "cortex-m55"),
    ("cortex-m85", "", "cortex-m55"),
)
_METHOD = """Millions of instructions in one call of `NAME_run`, from `aotc bench`, built at `-O2`.
    In brackets is how many times as many CMSIS-NN takes. Its counts are constants in the script:
    commit 99f736a, called layer by layer with no interpreter, under the same QEMU, and the best
    of gcc 12 and Clang 22 at `-O2` and `-O3`. It uses no floats, and has the same code on the M7
    and M33 as on the M4, and on the M85 as on the M55, so those rows share its counts. It computes
    the channels of VWW that aotc removes as dead.
    Cycles are estimates from each core's instruction timings, with no wait states, so
    real boards take more."""

_MOST_MACS, _MOST_WEIGHT_BYTES = 3_000_000, 2 << 20
_SURVEY_METHOD = """Thousands of multiply-adds, and of instructions in one run, for every model of
    under 3 million multiply-adds and 2 MiB of weights. Only the M4 and M55 have an FPU here."""


def _bench(folder: Path, flags: list[str], cxx: str = "") -> list[dict[str, float]]:
    return [aotc.bench(folder / f"mlperf_{m}_int8.tflite", flags, cxx) for m in _MODELS.values()]


def _cells(runs: list[dict[str, float]], core: str) -> list[str]:
    ours = [run["instructions"] / 1e6 for run in runs]
    gains = [theirs / own for own, theirs in zip(ours, _CMSIS_NN[core], strict=True)]
    cells = [f"{own:#.3g} ({gain:.2f}x)" for own, gain in zip(ours, gains, strict=True)]
    return [*cells, f"({statistics.geometric_mean(gains):.2f}x)"]


def tables(folder: Path) -> list[str]:
    counts, cycles = [["Target", "Flags", *_MODELS, "Geometric mean"]], [["Target", *_MODELS]]
    for target in _CMSIS_NN:
        runs = _bench(folder, ["--target", target])
        counts.append([target, "", *_cells(runs, target)])
        cycles.append([target, *(f"{run['cycles'] / 1e6:#.3g}" for run in runs)])
        runs = _bench(folder, ["--target", target, "--rounding", "tflite-micro"])
        counts.append([target, "`--rounding tflite-micro`", *_cells(runs, target)])
    for target, flag, core in _OTHER_BUILDS:
        runs = _bench(folder, ["--target", target], flag and f"arm-none-eabi-g++ {flag}")
        counts.append([target, flag and f"`{flag}`", *_cells(runs, core)])
    return [manual.table(counts, text_columns=2), "Millions of cycles:", manual.table(cycles)]


def _small_models(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("*.tflite")):
        with suppress(aotc.RefusedError):
            report = aotc.compile_model(path, ["--target", "cortex-m4"])
            if report["macs"] < _MOST_MACS and report["weight_bytes"] < _MOST_WEIGHT_BYTES:
                yield path


def survey(folder: Path) -> list[str]:
    def row(path: Path) -> list[str]:
        runs = [aotc.bench(path, ["--target", target]) for target in _CMSIS_NN]
        counts = [runs[0]["macs"], *(run["instructions"] for run in runs)]
        return [path.stem, *(f"{count / 1e3:,.1f}" for count in counts)]

    with ThreadPoolExecutor(2) as pool:
        rows = list(pool.map(row, _small_models(folder)))
    return [manual.table([["Model", "MACs", *_CMSIS_NN], *rows])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=caller_path, help="a folder with MLPerf Tiny's models")
    parser.add_argument("--survey", action="store_true", help="count every small model instead")
    args = page.parse_arguments(parser, ("models", "survey"))
    results = survey(args.models) if args.survey else tables(args.models)
    print("\n\n".join(results))
    if args.publish:
        tools = ("qemu-system-arm", "arm-none-eabi-g++", "riscv64-unknown-elf-g++")
        command = f"//tests/benchmarks:microcontrollers -- MODELS{' --survey' * args.survey}"
        section, method = ("survey", _SURVEY_METHOD) if args.survey else ("cmsis-nn", _METHOD)
        page.publish(section, command, method, list(map(page.version_of, tools)), results)


if __name__ == "__main__":
    main()
