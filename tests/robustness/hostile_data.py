"""Runs models between unmapped pages, on inputs that no sensor should give."""

import argparse
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tests.support import aotc
from tests.support.graph import Array
from tests.support.model_file import ModelFile
from tests.support.model_folder import Entry, caller_path, list_models
from tests.support.numeric_rule import Expectation
from tests.support.sample_inputs import sample_inputs


def with_hostile_runs(ordinary: Sequence[Array]) -> list[Array]:
    """Follows an ordinary run with one that has a few extreme values and one that has no other."""
    rng = np.random.default_rng(0)
    inputs = []
    for runs in ordinary:
        x = runs[0]
        extremes: list[float] = [0, 1]
        if x.dtype.kind in "fc":
            extremes = [np.nan, np.inf, -np.inf, 3e38, -3e38, 2.0**31]
        elif x.dtype.kind in "iu":
            limits = np.iinfo(x.dtype.name)
            extremes = [limits.min, limits.max, limits.max // 4 + 1, max(limits.min, -1)]
        hostile = rng.choice(np.array(extremes, x.dtype), x.shape)
        inputs.append(np.stack([x, np.where(rng.random(x.shape) < 0.02, hostile, x), hostile]))
    return inputs


def _ordinary_run(model: Path, flags: Sequence[str]) -> list[Array]:
    if model.suffix == ".tflite":
        return sample_inputs(ModelFile(model.read_bytes()), runs=1)
    rng = np.random.default_rng(0)
    inputs = []
    for port in aotc.compile_model(model, flags)["inputs"]:
        shape, kind, bits = (1, *port["shape"]), port["dtype"][0], port["dtype"][1:]
        dtype = np.dtype(f"{kind}{int(bits) // 8}" if bits.isdigit() else bool)
        inputs.append((rng.random(shape) * (1 if kind == "f" else 128)).astype(dtype))
    return inputs


def _check(model: Path, targets: Sequence[str], flags: Sequence[str]) -> str:
    """Says how far the ordinary run's results on each target are from those on the first."""
    inputs = with_hostile_runs(_ordinary_run(model, flags))
    first, *others = (aotc.run(model, inputs, [*flags, "--target", target]) for target in targets)
    remarks = ["ok"]
    for target, outputs in zip(targets[1:], others, strict=True):
        verdicts = [Expectation(a[:1]).judge(b[:1]) for a, b in zip(first, outputs, strict=True)]
        worst = max(verdicts, key=lambda verdict: verdict.share_of_limit)
        remarks.append(f"{target}: {worst.distance:.3g} {worst.measure}")
    return ", ".join(remarks)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=caller_path, help="a folder of .tflite files, or any model")
    parser.add_argument("--filter", default="", metavar="REGEX", help="only matching names")
    parser.add_argument("--targets", default="host", metavar="A,B")
    parser.add_argument("--flags", type=shlex.split, default=[], help="flags for aotc, in quotes")
    args = parser.parse_args()
    failures = 0
    for entry in list_models(args.models) if args.models.is_dir() else [Entry(args.models)]:
        if not re.search(args.filter, entry.name) or entry.must_be_refused:
            continue
        try:
            outcome = _check(entry.path, args.targets.split(","), args.flags)
        except aotc.AotcError as error:
            failures += 1
            outcome = f"FAILED {' '.join(str(error).split())[:300]}"
        print(f"{entry.name:<34}{outcome}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
