"""Loops that the converter writes with TensorList Flex ops, against TensorFlow."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support import aotc
from tests.tensorflow.graphs import EVALUATOR, GENERATED_CODE

STEPS = 9


def converted(function):
    concrete = tf.function(function).get_concrete_function(tf.TensorSpec((None, STEPS, 3)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], tf.Module())
    converter.target_spec.supported_ops = [
        tf.lite.OpsSet.TFLITE_BUILTINS,
        tf.lite.OpsSet.SELECT_TF_OPS,
    ]
    converter._experimental_lower_tensor_list_ops = False
    model = converter.convert()
    assert b"FlexTensorListSetItem" in model
    return model


def recurrence(x, dynamic_size=False):
    steps = tf.TensorArray(x.dtype, STEPS).unstack(tf.transpose(x, (1, 0, 2)))
    states = tf.TensorArray(x.dtype, STEPS, dynamic_size=dynamic_size, element_shape=x[:, 0].shape)

    def step(i, state, states):
        state = tf.tanh(state * 0.5 + steps.read(i))
        return i + 1, state, states.write(i, state)

    _, _, states = tf.while_loop(lambda i, *_: i < STEPS, step, (0, x[:, 0], states))
    return states.stack() + states.read(2)


def test_a_recurrence_stays_a_loop(tmp_path):
    model, x = converted(recurrence), np.random.default_rng(0).random((2, STEPS, 3), np.float32)
    for engine in (EVALUATOR, GENERATED_CODE):
        flags = [*engine, "--input-shape", f"x=2,{STEPS},3", "--dump-ir", str(tmp_path)]
        [y] = aotc.run(model, [x[np.newaxis]], flags)
        np.testing.assert_allclose(y[0], recurrence(tf.constant(x)), atol=1e-5)
    assert "= loop" in (tmp_path / "00-import.ir").read_text()


def test_a_list_that_may_grow_is_refused():
    model = converted(lambda x: recurrence(x, dynamic_size=True))
    with pytest.raises(aotc.RefusedError, match=r"dynamic_size|TensorListResize"):
        aotc.run(model, [np.zeros((1, 1, STEPS, 3), np.float32)], EVALUATOR)
