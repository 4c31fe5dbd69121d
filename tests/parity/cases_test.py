"""Checks that the generated cases can catch a fault: a constant output would match anything."""

import numpy as np
import pytest

from tests.parity import bundle
from tests.support.quantizer import Kind


@pytest.mark.parametrize("kind", Kind, ids=lambda kind: kind.value)
def test_cases_are_distinct_and_their_outputs_vary(kind):
    cases = bundle.build_cases(kind)
    assert len({built.case.name for built in cases}) == len(cases)
    for built in cases:
        for tensor, expectation in zip(built.graph.outputs, built.expectations, strict=True):
            values = expectation.reference
            assert values.shape[1:] == tensor.shape, built.case.name
            if not built.case.saturates:
                assert len(np.unique(values)) >= min(values.size // 4, 10), built.case.name
