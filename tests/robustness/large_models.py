"""Measures the CPU time and memory of compiling large models, and of refusing oversized ones."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tests.benchmarks import page
from tests.robustness import oversized
from tests.support import manual
from tests.support.graph import Graph, Operator, Tensor, options

_MEGABYTE = 1 << 20
_SECONDS_TO_REFUSE = 2
_MEGABYTES_TO_REFUSE = 2000


def _apply(graph: Graph, code: str, *inputs: Tensor, table: object = None) -> Tensor:
    result = Tensor(f"{code}{len(graph.operators)}", inputs[0].shape)
    graph.operators.append(Operator(code, list(inputs), result, table))
    return result


def _dense(graph: Graph, x: Tensor) -> Tensor:
    shape = (x.shape[1],) * 2
    data = np.random.default_rng(len(graph.operators)).random(shape, np.float32)
    weights = Tensor("weights", shape, data=data)
    return _apply(graph, "FULLY_CONNECTED", x, weights, table=options("FullyConnected"))


def chain(layers: int, width: int) -> Graph:
    """Each layer is a dense node with weights of its own, a tanh and a residual addition."""
    x = Tensor("x", (1, width))
    graph = Graph([x])
    for _ in range(layers):
        x = _apply(graph, "ADD", _apply(graph, "TANH", _dense(graph, x)), x)
    graph.outputs = [x]
    return graph


def nested_skips(layers: int, width: int) -> Graph:
    """As in a U-Net, the second half reads the first half's results from the last to the first."""
    graph = Graph([Tensor("x", (1, width))])
    skips = list(graph.inputs)
    for _ in range(layers):
        skips.append(_dense(graph, skips[-1]))
    x = skips.pop()
    for skip in reversed(skips):
        x = _apply(graph, "MUL", _dense(graph, x), skip)
    graph.outputs = [x]
    return graph


def many_ports(layers: int, width: int) -> Graph:
    """Independent layers, whose inputs all have one name."""
    graph = Graph([Tensor("x", (1, width)) for _ in range(layers)])
    graph.outputs = [_dense(graph, x) for x in graph.inputs]
    return graph


_LARGE: list[tuple[Callable[[int, int], Graph], int, int]] = [
    (chain, 667, 16),
    (chain, 6667, 16),
    (chain, 3, 2048),
    (chain, 31, 2048),
    (chain, 6667, 140),
    (chain, 1, 11400),
    (nested_skips, 667, 16),
    (nested_skips, 6667, 16),
    (many_ports, 2000, 16),
    (many_ports, 20000, 16),
]


def measure(name: str, model: Path) -> tuple[str, float, float]:
    """Prints a row. Returns what aotc complained of, its CPU seconds and its peak megabytes."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["time", "-f", "%U %S %M", os.environ["AOTC"], str(model), "-o", folder]
        errors = subprocess.run(command, capture_output=True, text=True, check=False).stderr
    *complaint, usage = errors.splitlines()
    user, system, kilobytes = map(float, usage.split())
    seconds, peak, size = user + system, kilobytes / 1024, model.stat().st_size / _MEGABYTE
    print(
        f"{name:36}{size:7.1f} MB: {seconds:5.1f} s of CPU, {peak:5.0f} MB at the peak", flush=True
    )
    return "\n".join(complaint), seconds, peak


def publish(rows: manual.Table) -> None:
    page.publish(
        "compiling",
        "//tests/robustness:large_models --",
        """What aotc itself takes on generated float models, named with their layers and width.
        `chain` is dense layers with residual additions, `nested_skips` has the connections of a
        U-Net, and `many_ports` has an input and an output for each layer. The last row is the
        worst of the files that each pass one of aotc's limits.""",
        [page.this_machine()],
        [manual.table([["Model", "File, MB", "CPU time, s", "Peak memory, MB"], *rows])],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", metavar="REGEX", help="only matching rows")
    args = page.parse_arguments(parser)
    wanted = re.compile(args.filter).search
    rows, refusals, failures = [], [], []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        for build, layers, width in _LARGE:
            if wanted(name := f"{build.__name__}({layers}, {width})"):
                size = path.write_bytes(build(layers, width).serialize()) / _MEGABYTE
                complaint, seconds, peak = measure(name, path)
                rows.append([name, f"{size:.1f}", f"{seconds:.1f}", f"{peak:,.0f}"])
                if complaint:
                    failures.append(f"{name}: {complaint[:300]}")
        for model in oversized.MODELS:
            if wanted(name := f"past: {model.name}"):
                model.write(path)
                complaint, seconds, peak = measure(name, path)
                refusals.append((seconds, peak))
                in_bounds = seconds <= _SECONDS_TO_REFUSE and peak <= _MEGABYTES_TO_REFUSE
                if model.reason not in complaint or not in_bounds:
                    failures.append(f"{name}: {complaint[:300]}")
    for failure in failures:
        print("FAILED", failure)
    if args.publish and not failures:
        seconds, peak = map(max, zip(*refusals, strict=True))
        publish([*rows, [f"{len(refusals)} refused files", "-", f"{seconds:.1f}", f"{peak:,.0f}"]])
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
