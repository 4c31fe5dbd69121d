"""Compares --rounding tflite-micro with tflite-micro. AOTC_SEED draws other graphs."""

import os
from pathlib import Path

import numpy as np
import pytest

from tests.microcontrollers import interpreter
from tests.microcontrollers.chains import add_chain
from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.model_file import ModelFile
from tests.support.needs import to_run
from tests.support.sample_inputs import sample_inputs
from tests.tflite_ops.cases import Cases, Kind

FLAGS = ["--rounding", "tflite-micro"]
MODELS = [
    *("mlperf_kws_int8", "mlperf_vww_int8", "mlperf_resnet_int8", "mlperf_ad_int8"),
    *("kws_ds_cnn_int16x8", "tflm_mnist_lstm_int8", "tflm_keyword_scrambled", "mww_vad_v2"),
]


def chains_that_it_runs(first, count):
    """Returns them side by side in one model, what each does, and tflite-micro's results."""
    first += 10000 * int(os.environ.get("AOTC_SEED", "0"))
    together, stories, expected = Cases(runs=4), [], []
    for seed in range(first, first + count):
        alone = Cases(runs=4)
        add_chain(alone, seed)
        if results := interpreter.run(pack(alone.model()), list(alone.inputs.values())):
            stories.append(add_chain(together, seed))
            expected += results
    assert len(stories) > count / 2
    return together, stories, expected


@pytest.mark.parametrize(
    ("flags", "first", "count"),
    [
        (["--reference"], 0, 300),
        ([], 300, 40),
        pytest.param(["--target", "aarch64"], 340, 20, marks=to_run("aarch64")),
    ],
)
def test_random_graphs(flags, first, count):
    cases, stories, expected = chains_that_it_runs(first, count)
    for story, ours, theirs in zip(stories, cases.run(flags=FLAGS + flags), expected, strict=True):
        np.testing.assert_array_equal(ours.ravel(), theirs.ravel(), story)


@pytest.mark.parametrize(
    "flags",
    [["--reference"], [], pytest.param(["--target", "cortex-m4"], marks=to_run("cortex-m4"))],
)
def test_int16_matrix_products_whose_sums_pass_32_bits(flags):
    c = Cases()
    operands = [
        c.input(shape, Kind("int16", 2**-14), (-0.5, 2)) for shape in ((1, 8, 64), (1, 64, 8))
    ]
    c.case(
        "BATCH_MATMUL", operands, options("BatchMatMul"), c.tensor((1, 8, 8), Kind("int16", 0.0037))
    )
    (theirs,) = interpreter.run(pack(c.model()), list(c.inputs.values()))
    np.testing.assert_array_equal(c.run(flags=FLAGS + flags)[0].ravel(), theirs.ravel())


@pytest.mark.parametrize("engine", ["evaluator", "generated"])
def test_int16_softmax_with_a_beta(engine):
    c = Cases(runs=1)
    x = c.input((20000, 4), Kind("int16", 1.7e-4), (-5, 5))
    c.case("SOFTMAX", [x], options("Softmax", beta=1.3), c.tensor(x.shape, Kind("int16", 2**-15)))
    (theirs,) = interpreter.run(pack(c.model()), list(c.inputs.values()))
    np.testing.assert_array_equal(c.run(flags=FLAGS, engine=engine)[0].ravel(), theirs.ravel())


@pytest.mark.parametrize("engine", ["evaluator", "generated"])
def test_int16_by_int8_weights_whose_sums_pass_32_bits(engine):
    c = Cases(runs=1)
    x = c.given(np.full((1, 1024), 32767), Kind("int16", 1 / 32767))
    weights = c.constant(np.ones((1024, 8)), Kind("int8", 1 / 127))
    c.case("BATCH_MATMUL", [x, weights], options("BatchMatMul"), Kind("int16", 1))
    assert c.run(flags=FLAGS, engine=engine)[0].ravel().tolist() == [1024] * 8


@pytest.mark.needs("models")
@pytest.mark.parametrize("name", MODELS)
def test_real_models(name):
    model = Path(os.environ["AOTC_MODELS"], f"{name}.tflite").read_bytes()
    inputs = sample_inputs(ModelFile(model), 8)
    expected = interpreter.run(model, inputs)
    for ours, theirs in zip(
        aotc.run(model, inputs, [*FLAGS, "--reference"]), expected, strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
