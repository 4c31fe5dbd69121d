"""Runs a folder of .tflite models between unmapped pages, on inputs that no sensor should give."""

import argparse
import re
import shlex
import sys
from collections.abc import Sequence

import numpy as np

from tests.support import aotc
from tests.support.graph import Array
from tests.support.model_file import ModelFile
from tests.support.model_folder import caller_path, list_models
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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=caller_path)
    parser.add_argument("--filter", default="", metavar="REGEX", help="only matching names")
    parser.add_argument("--flags", type=shlex.split, default=[], help="flags for aotc, in quotes")
    args = parser.parse_args()
    failures = 0
    for entry in list_models(args.models):
        if not re.search(args.filter, entry.name) or entry.must_be_refused:
            continue
        inputs = with_hostile_runs(sample_inputs(ModelFile(entry.path.read_bytes()), runs=1))
        try:
            aotc.run(entry.path, inputs, args.flags)
            print(f"{entry.name:<34}ok", flush=True)
        except aotc.AotcError as error:
            failures += 1
            print(f"{entry.name:<34}FAILED {' '.join(str(error).split())[:300]}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
