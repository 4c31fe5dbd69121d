"""All generated cases of one numeric kind in one model, with what LiteRT makes of each."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tests.parity import elementwise_cases, network_cases, spatial_cases, weighted_cases
from tests.parity.case import Case
from tests.support import aotc, litert
from tests.support.graph import Array, Graph, Tensor, side_by_side
from tests.support.model_file import ModelFile
from tests.support.network import Network
from tests.support.numeric_rule import Expectation
from tests.support.quantizer import Kind

_SINGLE_OPS = weighted_cases.CASES + elementwise_cases.CASES + spatial_cases.CASES
_RUNS = 4
_RANGE_JITTER = 0.2

Outputs = dict[str, list[Array]]  # By case name.


@dataclass(frozen=True)
class BuiltCase:
    case: Case
    graph: Graph
    inputs: list[Array]
    expectations: list[Expectation]


def build_cases(kind: Kind, seed: int = 0, pattern: str = "") -> list[BuiltCase]:
    return [
        _build(case, kind, seed)
        for case in _SINGLE_OPS + network_cases.CASES
        if kind in case.kinds and re.search(pattern, case.name)
    ]


def _build(case: Case, kind: Kind, seed: int) -> BuiltCase:
    net = Network(case.name, kind, runs=_RUNS, seed=seed, range_jitter=_RANGE_JITTER)
    outputs = case.layers(net, *case.arguments)
    graph = net.finish(outputs) if isinstance(outputs, Tensor) else net.finish(*outputs)
    content, inputs = graph.serialize(), net.sample_inputs()
    references = litert.run(content, inputs, litert.Kernels.REFERENCE)
    if case in _SINGLE_OPS:
        expectations = [
            Expectation(reference, step=1 if tensor.quantization else None)
            for reference, tensor in zip(references, graph.outputs, strict=True)
        ]
    else:
        model = ModelFile(content)
        peers = litert.run(content, inputs, litert.Kernels.XNNPACK)
        expectations = list(map(Expectation, references, peers, map(model.step, model.outputs)))
    return BuiltCase(case, graph, inputs, expectations)


def run_on_aotc(cases: Sequence[BuiltCase], flags: Sequence[str]) -> Outputs:
    """Runs all cases in one build. If aotc fails, the error names a case that makes it fail."""

    def run(part: Sequence[BuiltCase]) -> list[Array]:
        model = side_by_side([built.graph for built in part]).serialize()
        return aotc.run(model, [values for built in part for values in built.inputs], flags)

    try:
        outputs = run(cases)
    except aotc.AotcError as error:
        names = ", ".join(built.case.name for built in _culprits(cases, run))
        raise aotc.AotcError(f"{error}\nThis is enough to make it fail: {names}") from None
    if len(outputs) != (count := sum(len(built.expectations) for built in cases)):
        raise aotc.AotcError(f"aotc wrote {len(outputs)} outputs, but the model has {count}")
    remaining = iter(outputs)
    return {built.case.name: [next(remaining) for _ in built.expectations] for built in cases}


def _culprits(
    cases: Sequence[BuiltCase], run: Callable[[Sequence[BuiltCase]], object]
) -> Sequence[BuiltCase]:
    middle = len(cases) // 2
    for half in (cases[:middle], cases[middle:]) if middle else ():
        try:
            run(half)
        except aotc.AotcError:
            return _culprits(half, run)
    return cases


def differences_from_litert(cases: Sequence[BuiltCase], outputs: Outputs) -> list[str]:
    return [
        f"{built.case.name}, output {i}: {verdict}"
        for built in cases
        for i, actual in enumerate(outputs[built.case.name])
        if not (verdict := built.expectations[i].judge(actual)).passed
    ]


def differences_in_bits(cases: Sequence[BuiltCase], outputs: Outputs, exact: Outputs) -> list[str]:
    """Compares integer outputs, and floats that are dequantized integers."""
    return [
        f"{built.case.name}, output {i}: not the reference evaluator's bits"
        for built in cases
        for i, actual in enumerate(outputs[built.case.name])
        if built.expectations[i].step and not np.array_equal(actual, exact[built.case.name][i])
    ]
