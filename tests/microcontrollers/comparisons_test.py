"""Comparisons of floats, which each compiler and vector unit lowers in its own way."""

import numpy as np
import pytest

from tests.microcontrollers.compilers import CLANG, NO_HELIUM_FLOAT
from tests.support.graph import options
from tests.support.needs import to_run
from tests.tflite_ops.cases import FLOAT, INT32, Cases, Kind

BOOL = Kind("bool")
COMPARISONS = {
    "EQUAL": np.equal,
    "NOT_EQUAL": np.not_equal,
    "LESS": np.less,
    "LESS_EQUAL": np.less_equal,
    "GREATER": np.greater,
    "GREATER_EQUAL": np.greater_equal,
}


@pytest.mark.parametrize(
    ("target", "compiler"),
    [
        pytest.param("cortex-m55", "", marks=to_run("cortex-m55")),
        pytest.param("cortex-m55", NO_HELIUM_FLOAT, marks=to_run("cortex-m55")),
        pytest.param("cortex-m85", CLANG, marks=[to_run("cortex-m85"), pytest.mark.needs("clang")]),
    ],
)
def test_every_lane_has_its_own_answer(target, compiler, monkeypatch):
    if compiler:
        monkeypatch.setenv("CXX", compiler)
    c = Cases(runs=1)
    a, b = np.float32(c.rng.choice([np.nan, -np.inf, -3, 0, 0.5, 3e9, np.inf], (2, 203)))
    scores = np.float32(c.rng.standard_normal((9, 41)))
    x, y, table = c.given(a), c.given(b), c.given(scores)
    expected = []
    for code, compare in COMPARISONS.items():
        for other, values in ((y, b), (c.constant(0, FLOAT), 0)):
            c.case(code, [x, other], result=BOOL)
            expected.append(compare(a, values))
    for code, name, find in (("ARG_MAX", "ArgMax", np.argmax), ("ARG_MIN", "ArgMin", np.argmin)):
        for axis in (0, 1):
            c.case(code, [table, c.constant(axis)], options(name, outputType=2), INT32)
            expected.append(find(scores, axis))
    c.case("CAST", [x], result=INT32)
    expected.append(np.int32(np.clip(np.nan_to_num(np.float64(a)), -(2**31), 2**31 - 1)))
    c.case("SIGN", [table])
    expected.append(np.sign(scores))
    c.case("LOG", [x])
    with np.errstate(divide="ignore", invalid="ignore"):
        expected.append(np.log(a))

    results = c.run(flags=["--target", target])
    for index, (ours, exact) in enumerate(zip(results, expected, strict=True)):
        np.testing.assert_allclose(ours[0], exact, 1e-6, err_msg=f"output {index}")
