"""Random graphs as generated code, against LiteRT's reference kernels and against the evaluator.

$AOTC_GRAPHS is the number of graphs for each set of flags, and $AOTC_SEED draws others.
"""

import os
import zlib

import numpy as np
import pytest

from tests.parity.random_graphs import add_chain
from tests.support import aotc
from tests.support.graph import pack
from tests.support.needs import to_run
from tests.support.numeric_rule import Expectation
from tests.tflite_ops.cases import Cases

GRAPHS = int(os.environ.get("AOTC_GRAPHS", "60"))
MOST_IN_ONE_BUILD = 250
FLAG_SETS = {
    "host": ["--target", "host"],
    "ram": ["--target", "scalar", "--optimize", "ram"],
    "threads": ["--target", "x86-64", "--threads", "2"],
    "avx2": ["--target", "x86-64-avx2"],
    "aarch64": ["--target", "aarch64-dotprod"],
}


@pytest.mark.parametrize("first", range(0, GRAPHS, MOST_IN_ONE_BUILD))
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=to_run(flags[1])) for name, flags in FLAG_SETS.items()]
)
def test_random_graphs(name, first):
    seed = [int(os.environ.get("AOTC_SEED", "0")), zlib.crc32(name.encode()), first]
    c = Cases(runs=3, rng=np.random.default_rng(seed))
    stories = [add_chain(c) for _ in range(min(GRAPHS - first, MOST_IN_ONE_BUILD))]
    model, inputs = pack(c.model()), list(c.inputs.values())
    generated = aotc.run(model, inputs, FLAG_SETS[name])
    evaluated = aotc.run(model, inputs, ["--reference"])

    failures = []
    for story, tensor, ours, exact, theirs in zip(
        stories, c.outputs, generated, evaluated, c.expected(model=model), strict=True
    ):
        verdict = Expectation(theirs, step=1 if tensor.quantization else None).judge(ours)
        if ours.dtype.kind != "f" and not np.array_equal(ours, exact):
            failures.append(f"{story}: not the reference evaluator's bits")
        elif not verdict.passed:
            failures.append(f"{story}: {verdict}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)


@pytest.mark.parametrize("first", range(0, GRAPHS, MOST_IN_ONE_BUILD))
@pytest.mark.parametrize("target", ["host", "scalar"])
def test_extreme_constants_and_inputs(target, first, tmp_path):
    seed = [int(os.environ.get("AOTC_SEED", "0")), zlib.crc32(target.encode()), first]
    c = Cases(runs=1, rng=np.random.default_rng(seed))
    count = min(GRAPHS - first, MOST_IN_ONE_BUILD)
    stories = [add_chain(c, extreme=True) for _ in range(count)]
    (tmp_path / "model.tflite").write_bytes(pack(c.model()))
    try:
        aotc.validate(tmp_path / "model.tflite", ["--target", target])
    except aotc.RefusedError as error:
        named = zip(c.outputs, stories, strict=True)
        wrong = [f"{y.name}: {story}" for y, story in named if f"MISMATCH  {y.name} " in str(error)]
        pytest.fail("\n".join([str(error), *wrong]), pytrace=False)
