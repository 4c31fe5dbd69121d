"""Counts the instructions of one run on each ARM target under QEMU. Counts are not times."""

import argparse
import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from tests.support import aotc
from tests.support.model_folder import caller_path, list_models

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
    "armv7-neon": "qemu-arm -cpu cortex-a7 {plugin}",
    "cortex-m4": _BOARD.format(board="mps2-an386"),
    "cortex-m7": _BOARD.format(board="mps2-an500"),
    "cortex-m33": _BOARD.format(board="mps2-an505"),
}
_COLUMNS = "{:<32} {:<16} {:<8} {:>14} {:>8} {:>10} {:>10} {:>6}"


@dataclass(frozen=True)
class Measurement:
    by_function: dict[str, int]
    stack_bytes: int
    sizes: dict[str, float]

    def cells(self) -> list[str]:
        sizes = [self.sizes[key] for key in ("code_bytes", "weight_bytes", "arena_bytes")]
        return [f"{n:,}" for n in (sum(self.by_function.values()), *sizes, self.stack_bytes)]


def build_plugin(folder: Path) -> Path:
    plugin = folder / "plugin.so"
    source = Path(__file__).with_name("instruction_counts_plugin.cc")
    subprocess.run(["c++", "-O2", "-shared", "-fPIC", source, "-o", plugin], check=True)
    return plugin


def measure(model: Path, target: str, flags: list[str], plugin: Path) -> Measurement:
    report = plugin.with_name("report.txt")
    report.unlink(missing_ok=True)
    runner = _EMULATORS[target].format(plugin=f"-plugin {plugin},report={report}")
    sizes = aotc.bench(
        model, ["--name=counted", "--seconds=0", "--target", target, "--runner", runner, *flags]
    )
    stack, *lines = report.read_text().splitlines()
    by_function = {symbol: int(count) for count, symbol in map(str.split, lines)}
    return Measurement(by_function, int(stack), sizes)


def print_functions(by_function: dict[str, int]) -> None:
    """Leaves out those below 0.5%."""
    total = sum(by_function.values())
    ranked = sorted(by_function.items(), key=lambda item: -item[1])
    text = "".join(f"{count:>16,}  {symbol}\n" for symbol, count in ranked if count > total / 200)
    names = subprocess.run(
        ["c++filt", "-p"], input=text, text=True, check=True, capture_output=True
    )
    print(re.sub(r"aotc::rt::\w+::", "", names.stdout), end="")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=caller_path, help="a folder of .tflite files")
    parser.add_argument("--filter", default="", help="a regular expression for model names")
    parser.add_argument("--target", nargs="+", choices=_EMULATORS, default=list(_EMULATORS))
    kernels = ["auto", "xnnpack"]
    parser.add_argument("--kernels", nargs="+", choices=kernels, default=kernels)
    parser.add_argument("--flags", type=shlex.split, default=[], help="more flags for aotc")
    parser.add_argument("--functions", action="store_true", help="also count by function")
    args = parser.parse_args()
    models = [
        entry
        for entry in list_models(args.models)
        if not entry.must_be_refused and re.search(args.filter, entry.name)
    ]
    if not models:
        raise SystemExit(f"No model matches --filter {args.filter}.")

    print("Instructions in one run under QEMU: counts, not times. Sizes are in bytes.")
    titles = "model", "target", "kernels", "instructions", "code", "weights", "arena", "stack"
    print(_COLUMNS.format(*titles))
    with tempfile.TemporaryDirectory() as folder:
        plugin = build_plugin(Path(folder))
        for model, target, choice in product(models, args.target, args.kernels):
            try:
                result = measure(model.path, target, ["--kernels", choice, *args.flags], plugin)
            except aotc.RefusedError as error:
                print(f"{model.name} on {target}: {error}")
                continue
            print(_COLUMNS.format(model.name, target, choice, *result.cells()), flush=True)
            if args.functions:
                print_functions(result.by_function)


if __name__ == "__main__":
    main()
