import numpy as np
import pytest

from tests.support.numeric_rule import Expectation

STEPS = np.arange(-50, 50, dtype=np.int8)
FLOATS = np.linspace(-1, 1, 100, dtype=np.float32)


def with_first(values, first):
    return np.array([first, *values[1:]], values.dtype)


def test_single_integer_op_gets_one_step():
    rule = Expectation(STEPS, step=1)
    assert rule.judge(STEPS + 1).passed
    assert not rule.judge(with_first(STEPS, -48)).passed


def test_steps_do_not_wrap_round():
    assert Expectation(np.int8([127]), step=1).judge(np.int8([-128])).distance == 255


def test_twice_the_peer_is_allowed():
    rule = Expectation(STEPS, STEPS + 2, step=1)
    assert rule.judge(STEPS - 4).passed
    assert not rule.judge(STEPS - 5).passed


def test_one_outlier_of_the_peer_does_not_excuse_every_element():
    assert not Expectation(STEPS, with_first(STEPS, -47), step=1).judge(STEPS + 2).passed


def test_float_floor_is_relative():
    rule = Expectation(FLOATS * 1e-6, FLOATS * 1e-6)
    assert rule.judge(FLOATS * 1.00005e-6).passed
    assert not rule.judge(FLOATS * 1.0002e-6).passed


def test_dequantized_output_is_judged_in_steps():
    scale = np.float32(0.3)
    rule = Expectation(STEPS * scale, STEPS * scale, step=0.3)
    assert rule.judge((STEPS + 1) * scale).passed
    assert not rule.judge((STEPS + 2) * scale).passed


@pytest.mark.parametrize("odd", [np.nan, np.inf])
def test_odd_values_must_be_where_the_reference_has_them(odd):
    spoiled = with_first(FLOATS, odd)
    assert not Expectation(FLOATS, spoiled).judge(spoiled).passed
    assert not Expectation(spoiled).judge(FLOATS).passed
    assert Expectation(spoiled).judge(spoiled).passed


def test_indices_must_be_equal():
    indices = np.int32([3, 4])
    assert Expectation(indices).judge(indices).passed
    assert not Expectation(indices).judge(np.int32([3, 5])).passed


def test_shape_and_type_must_be_equal():
    assert not Expectation(STEPS, step=1).judge(STEPS[None]).passed
    assert not Expectation(STEPS, step=1).judge(STEPS.astype(np.int16)).passed
