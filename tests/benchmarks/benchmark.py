"""Times aotc's output against LiteRT with XNNPACK: one thread, one core, alternating rounds."""

import argparse
import json
import os
import re
import shlex
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from tests.benchmarks import timers
from tests.benchmarks.generated_models import GENERATORS
from tests.benchmarks.report import Report, Row
from tests.support import aotc, litert
from tests.support.model_file import ModelFile
from tests.support.model_folder import caller_path, list_models

_PLAN_FILE = "plan.json"


@dataclass
class Plan:
    """What was built and waits to be timed. Paths are strings so that it can be saved as JSON."""

    peak_program: str
    litert_timer: str
    models: dict[str, str] = field(default_factory=dict)  # Name to the file that LiteRT loads.
    programs: dict[str, dict[str, str]] = field(default_factory=dict)  # By model, then by build.
    sizes: dict[str, dict[str, float]] = field(default_factory=dict)  # By program.
    skipped: dict[str, str] = field(default_factory=dict)


def _select_models(args: argparse.Namespace, folder: Path) -> list[Path]:
    paths = [
        entry.path
        for entry in (list_models(args.models) if args.models else [])
        if not entry.must_be_refused
        and (entry.in_speed_suite or not args.suite)
        and re.search(args.filter, entry.name)
    ]
    for name, generate in GENERATORS.items():
        if re.search(args.filter, name):
            paths.append(folder / f"{name}.tflite")
            paths[-1].write_bytes(generate())
    if not paths:
        raise SystemExit(f"No model matches --filter {args.filter}.")
    return paths


def build(args: argparse.Namespace, folder: Path) -> Plan:
    compilers = args.cxx or [os.environ.get("CXX", "g++")]
    plan = Plan(
        str(timers.build_peak_program(folder, compilers[0])),
        str(timers.build_litert_timer(folder, compilers[0])),
    )
    variants = {
        f"{cxx} {flags}".strip(): (cxx, flags)
        for cxx, flags in product(compilers, args.flags or [""])
    }

    def build_model(path: Path) -> None:
        # LiteRT gets static shapes too, which lets it hand more of the graph to XNNPACK.
        model = ModelFile(path.read_bytes())
        static = folder / f"{path.stem}.litert"
        static.write_bytes(model.with_outputs(model.outputs))
        for i, (label, (cxx, flags)) in enumerate(variants.items()):
            program = folder / f"{path.stem}.{i}"
            try:
                sizes = aotc.save_timing_program(path, program, shlex.split(flags), cxx)
            except aotc.AotcError as error:
                plan.skipped[f"{path.stem} ({label})"] = " ".join(str(error).split())[:200]
                continue
            plan.models[path.stem] = str(static)
            plan.programs.setdefault(path.stem, {})[label] = str(program)
            plan.sizes[str(program)] = sizes

    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(build_model, _select_models(args, folder)))
    return plan


def measure(plan: Plan, seconds: float, rounds: int) -> Report:
    peaks = timers.run_program(plan.peak_program)
    rows, skipped = [], dict(plan.skipped)
    for name, programs in sorted(plan.programs.items()):
        model = Path(plan.models[name])
        try:
            peer = timers.LiteRtTimer(Path(plan.litert_timer), model)
        except litert.ERRORS as error:
            skipped[name] = f"LiteRT cannot run it: {str(error).splitlines()[0]}"
            continue

        # Short turns expose both sides to the same drift in clock speed and load.
        turn = seconds / rounds
        litert_us: list[float] = []
        aotc_us: dict[str, list[float]] = {label: [] for label in programs}
        for _ in range(rounds):
            litert_us.append(peer.median_us(turn))
            for label, program in programs.items():
                aotc_us[label].append(timers.run_program(program, turn)["median_us"])

        quantized = ModelFile(model.read_bytes()).is_quantized()
        peak_macs_per_us = 1e3 * peaks["int8_gmacs" if quantized else "fp32_gmacs"]
        for label, program in programs.items():
            ours, sizes = statistics.median(aotc_us[label]), plan.sizes[program]
            share = sizes["macs"] / ours / peak_macs_per_us
            rows.append(
                Row(name, label, quantized, ours, statistics.median(litert_us), share, sizes)
            )
    return Report(peaks, rows, skipped)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "models",
        nargs="?",
        type=caller_path,
        default=os.environ.get("AOTC_MODELS"),
        help="a folder of models to time beside the generated ones (default: $AOTC_MODELS)",
    )
    add("--filter", default="", metavar="REGEX", help="only models whose name matches")
    add(
        "--suite", action="store_true", help="only the manifest's speed_suite, and generated models"
    )
    add("--cxx", action="append", help="a C++ compiler; repeat to compare several")
    add("--flags", action="append", help="flags for aotc, in quotes; repeat to compare several")
    add("--seconds", type=float, default=1, help="time for each model and contender")
    add("--rounds", type=int, default=3, help="how many turns that time is split into")
    add("--core", type=int, default=max(os.sched_getaffinity(0)), help="the core to time on")
    add("--jobs", type=int, default=2, help="models built at once")
    add("--json", type=caller_path, metavar="FILE", help="also write the results here")
    phase = parser.add_mutually_exclusive_group().add_argument
    phase("--build-into", type=caller_path, metavar="DIR", help="build the programs and stop")
    phase("--time-from", type=caller_path, metavar="DIR", help="time what --build-into built")
    args = parser.parse_args()
    if args.seconds <= 0 or min(args.rounds, args.jobs) < 1:
        parser.error("--seconds, --rounds and --jobs must be positive")
    return args


def main() -> None:
    args = _parse_arguments()
    if args.build_into:
        args.build_into.mkdir(parents=True, exist_ok=True)
        (args.build_into / _PLAN_FILE).write_text(json.dumps(vars(build(args, args.build_into))))
        return

    with tempfile.TemporaryDirectory() as folder:
        if args.time_from:
            plan = Plan(**json.loads((args.time_from / _PLAN_FILE).read_text()))
        else:
            plan = build(args, Path(folder))
        os.sched_setaffinity(0, {args.core})  # The timing programs inherit it.
        report = measure(plan, args.seconds, args.rounds)
    print(report.as_table())
    if args.json:
        args.json.write_text(json.dumps(report.as_json(), indent=2) + "\n")
    if not report.rows:
        raise SystemExit("Nothing could be measured.")


if __name__ == "__main__":
    main()
