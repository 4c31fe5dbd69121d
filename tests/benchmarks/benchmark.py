"""Times aotc's output against LiteRT with XNNPACK: one thread, one core, alternating rounds."""

import argparse
import json
import os
import re
import shlex
import statistics
import tempfile
import textwrap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import metadata
from itertools import product
from pathlib import Path

from tests.benchmarks import page, timers
from tests.benchmarks.generated_models import GENERATORS
from tests.benchmarks.peers import Peer, Peers, disagreement
from tests.benchmarks.report import Report, Row
from tests.support import aotc, litert
from tests.support.graph import Array
from tests.support.model_file import ModelFile
from tests.support.model_folder import caller_path, list_models
from tests.support.sample_inputs import sample_inputs

_PLAN_FILE = "plan.json"

_METHOD = """
    Each contender runs on one thread and one core, and they take short turns, so that all see the
    same load. aotc has its default flags and no tuning. LiteRT uses XNNPACK, and is credited with
    the faster of its C API and its Python interpreter."""
_SUITE_METHOD = """
    ResNet-18 and Inception-v3 are generated, with seeded weights. The share of peak counts the
    model's own multiply-adds, so Winograd and sparse weights can take it past 100%. The first run
    is in a new process whose pages are all mapped, so the caches are cold but nothing faults."""
_PEERS_METHOD = """
    OpenVINO reads the `.tflite` file, is held to fp32 where the model is float, and is timed by
    its own clock. ONNX Runtime runs tf2onnx's conversion, fully optimized, with bound inputs and
    outputs. A dash is a model that the peer cannot load. A peer is listed below the tables if its
    outputs differ from LiteRT's by more than 0.001 relative RMS, or 0.1 for a quantized model."""

Times = dict[str, float]  # Microseconds, by contender.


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
        and not (args.others if entry.in_speed_suite else args.suite)
        and re.search(args.filter, entry.name)
    ]
    for name, generate in GENERATORS.items():
        if re.search(args.filter, name) and not args.others:
            paths.append(folder / f"{name}.tflite")
            paths[-1].write_bytes(generate())
    if not paths:
        raise SystemExit(f"No model matches --filter {args.filter}.")
    return paths


def _load_peers(peers: Peers, model: Path, inputs: list[Array], plan: Plan) -> dict[str, Peer]:
    """Notes in the plan each peer that cannot run the model, and does not try it again."""
    loaded = {}
    for name, load in peers.items():
        if (what := f"{model.stem} ({name})") not in plan.skipped:
            try:
                loaded[name] = load(model, inputs)
            except Exception as error:  # The peers' errors have no other base in common.
                plan.skipped[what] = _brief(error)
    return loaded


def _brief(error: Exception) -> str:
    """Returns the last line, which has the cause, without this machine's folders."""
    line = re.sub(r"(?<!\S)/\S+/", "", str(error).strip().rpartition("\n")[2])
    return textwrap.shorten(line, 90, placeholder=" ...")


def _inputs(model: ModelFile) -> list[Array]:
    return [values[0, ...] for values in sample_inputs(model, runs=1)]


def build(args: argparse.Namespace, folder: Path, peers: Peers) -> Plan:
    compilers = args.cxx or [os.environ.get("CXX", "g++")]
    plan = Plan(
        str(timers.build_peak_program(folder, compilers[0])),
        str(timers.build_litert_timer(folder, compilers[0])),
    )
    prefault = f"--link={timers.build_prefault_object(folder, compilers[0])}"
    variants = list(product(compilers, args.flags or [""]))
    if args.xnnpack:
        variants.append((compilers[0], "--kernels xnnpack"))

    def build_model(path: Path) -> None:
        # The peers get static shapes too, which lets LiteRT hand more of the graph to XNNPACK.
        model = ModelFile(path.read_bytes())
        static = folder / "static" / path.name
        static.write_bytes(model.with_outputs(model.outputs))
        plan.models[path.stem] = str(static)
        for i, (cxx, flags) in enumerate(variants):
            label, program = f"{cxx} {flags}".strip(), folder / f"{path.stem}.{i}"
            try:
                sizes = aotc.save_timing_program(
                    path, program, [*shlex.split(flags), prefault], cxx
                )
            except aotc.AotcError as error:
                plan.skipped[f"{path.stem} ({label})"] = _brief(error)
                continue
            plan.programs.setdefault(path.stem, {})[label] = str(program)
            plan.sizes[str(program)] = sizes
        # Converts the model now, so that the timing does not wait for that.
        _load_peers(peers, static, _inputs(model), plan)

    (folder / "static").mkdir(exist_ok=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(build_model, _select_models(args, folder)))
    return plan


def measure(plan: Plan, args: argparse.Namespace, peers: Peers) -> Report:
    peaks = timers.run_program(plan.peak_program)
    rows, doubts = [], {}
    for name, programs in sorted(plan.programs.items()):
        if not re.search(args.filter, name):
            continue
        path = Path(plan.models[name])
        model = ModelFile(path.read_bytes())
        inputs, quantized = _inputs(model), model.is_quantized()
        try:
            baseline = timers.LiteRtTimer(Path(plan.litert_timer), path, inputs)
        except litert.ERRORS as error:
            plan.skipped[name] = f"LiteRT cannot run it: {_brief(error)}"
            continue
        others = _load_peers(peers, path, inputs, plan)
        for label, peer in others.items():
            if doubt := disagreement(peer.outputs, baseline.outputs, quantized):
                doubts[f"{name} ({label})"] = doubt

        litert_us, peer_us, warm_us, first_us = _take_turns(baseline, others, programs, args)
        peak_macs_per_us = 1e3 * peaks["int8_gmacs" if quantized else "fp32_gmacs"]
        for label, program in programs.items():
            sizes, times = plan.sizes[program], (warm_us[label], first_us[label], litert_us)
            share = sizes["macs"] / warm_us[label] / peak_macs_per_us
            rows.append(Row(name, label, quantized, *times, share, sizes, peer_us))
    return Report(peaks, rows, plan.skipped, doubts)


def _take_turns(
    baseline: timers.LiteRtTimer,
    peers: dict[str, Peer],
    programs: dict[str, str],
    args: argparse.Namespace,
) -> tuple[float, Times, Times, Times]:
    """Returns the medians for LiteRT, the other peers, aotc's warm runs and its first runs.

    Short turns expose all contenders to the same drift in clock speed and load.
    """
    turn = args.seconds / args.rounds

    def time_programs(seconds: float) -> Times:
        return {
            label: timers.run_program(program, seconds)["median_us"]
            for label, program in programs.items()
        }

    def medians(rounds: list[Times]) -> Times:
        return {label: statistics.median(times[label] for times in rounds) for label in rounds[0]}

    litert_us, others, warm, first = [], [], [], []
    for _ in range(args.rounds):
        litert_us.append(baseline.median_us(turn))
        others.append({name: timers.median_us(p.run_seconds, turn) for name, p in peers.items()})
        first.append(time_programs(0))
        warm.append(time_programs(turn))
    return statistics.median(litert_us), medians(others), medians(warm), medians(first)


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
    part = parser.add_mutually_exclusive_group().add_argument
    part("--suite", action="store_true", help="only the manifest's speed_suite, and generated ones")
    part("--others", action="store_true", help="only the models that --suite leaves out")
    add("--cxx", action="append", help="a C++ compiler; repeat to compare several")
    add("--flags", action="append", help="flags for aotc, in quotes; repeat to compare several")
    add("--xnnpack", action="store_true", help="add --kernels xnnpack, with the first compiler")
    add("--seconds", type=float, default=0.45, help="time for each model and contender")
    add("--rounds", type=int, default=3, help="how many turns that time is split into")
    add("--core", type=int, default=max(os.sched_getaffinity(0)), help="the core to time on")
    add("--jobs", type=int, default=2, help="models built at once")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    add("--json", type=caller_path, metavar="FILE", help="also write the results here")
    phase = parser.add_mutually_exclusive_group().add_argument
    phase("--build-into", type=caller_path, metavar="DIR", help="build the programs and stop")
    phase("--time-from", type=caller_path, metavar="DIR", help="time what --build-into built")
    args = page.parse_arguments(parser, ("models", "suite", "others", "core", "jobs", "json"))
    if args.publish:
        if not (args.models and (args.suite or args.others)):
            parser.error("--publish needs a folder of models, and --suite or --others")
        args.cxx, args.xnnpack = ["g++", "clang++"], args.suite
    if args.seconds <= 0 or min(args.rounds, args.jobs) < 1:
        parser.error("--seconds, --rounds and --jobs must be positive")
    return args


def publish(report: Report, args: argparse.Namespace, peer_packages: Sequence[str]) -> None:
    part = "suite" if args.suite else "others"
    program = "with_peers" if peer_packages else "benchmark"
    packages = [f"{name} {metadata.version(name)}" for name in ("ai-edge-litert", *peer_packages)]
    page.publish(
        f"speed-{part}",
        f"//tests/benchmarks:{program} -- MODELS --{part}",
        _METHOD + (_SUITE_METHOD if args.suite else "") + (_PEERS_METHOD if peer_packages else ""),
        [page.this_machine(), *map(page.version_of, args.cxx), *packages],
        [report.as_markdown(with_costs=args.suite)],
    )


def main(peers: Peers, peer_packages: Sequence[str] = ()) -> None:
    args = _parse_arguments()
    if args.build_into:
        args.build_into.mkdir(parents=True, exist_ok=True)
        plan = build(args, args.build_into, peers)
        (args.build_into / _PLAN_FILE).write_text(json.dumps(vars(plan)))
        return

    with tempfile.TemporaryDirectory() as folder:
        if args.time_from:
            plan = Plan(**json.loads((args.time_from / _PLAN_FILE).read_text()))
        else:
            plan = build(args, Path(folder), peers)
        os.sched_setaffinity(0, {args.core})  # The timing programs inherit it.
        report = measure(plan, args, peers)
    print(report.as_markdown() if args.markdown else report.as_table())
    if args.json:
        args.json.write_text(json.dumps(report.as_json(), indent=2) + "\n")
    if not report.rows:
        raise SystemExit("Nothing could be measured.")
    if args.publish:
        publish(report, args, peer_packages)


if __name__ == "__main__":
    main({})
