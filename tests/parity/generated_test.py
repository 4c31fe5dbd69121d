"""Generated cases against LiteRT, on the reference evaluator and on every native target.

$AOTC_CASES (a regular expression) selects cases, $AOTC_SEED draws others, and $AOTC_FLAGS are
passed to aotc.
"""

import functools
import os

import pytest

from tests.parity import bundle
from tests.support import aotc
from tests.support.needs import runnable
from tests.support.quantizer import Kind

pytestmark = pytest.mark.parametrize("kind", Kind, ids=lambda kind: kind.value)


@functools.cache
def cases_of(kind):
    seed = int(os.environ.get("AOTC_SEED", "0"))
    cases = bundle.build_cases(kind, seed, os.environ.get("AOTC_CASES", ""))
    return cases or pytest.skip("AOTC_CASES matches no case of this kind")


@functools.cache
def evaluated(kind):
    return bundle.run_on_aotc(cases_of(kind), ["--reference"])


def fail_on(differences):
    if differences:
        pytest.fail("\n".join(differences), pytrace=False)


def test_evaluator(kind):
    fail_on(bundle.differences_from_litert(cases_of(kind), evaluated(kind)))


@pytest.mark.parametrize("target", runnable(*aotc.NATIVE_TARGETS))
def test_generated_code(kind, target):
    cases = cases_of(kind)
    outputs = bundle.run_on_aotc(cases, ["--target", target])
    differences = bundle.differences_from_litert(cases, outputs)
    if kind.quantized:
        differences += bundle.differences_in_bits(cases, outputs, evaluated(kind))
    fail_on(differences)
