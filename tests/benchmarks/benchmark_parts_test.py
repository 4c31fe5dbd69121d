"""Checks what the benchmark rests on. Nothing here asserts a speed."""

import os

import numpy as np
import pytest

from tests.benchmarks import timers
from tests.benchmarks.generated_models import GENERATORS
from tests.benchmarks.report import Report, Row
from tests.support import litert
from tests.support.model_file import ModelFile
from tests.support.network import Network
from tests.support.quantizer import Kind
from tests.support.sample_inputs import sample_inputs


@pytest.fixture(scope="module")
def litert_timer(tmp_path_factory):
    return timers.build_litert_timer(tmp_path_factory.mktemp("timer"), os.environ.get("CXX", "g++"))


@pytest.mark.parametrize("kind", Kind)
def test_litert_is_timed_on_xnnpack(kind, litert_timer, tmp_path):
    net = Network("block", kind)
    x = net.depthwise(net.conv(net.input((1, 9, 9, 8)), 16, (3, 3)), (3, 3))
    model = tmp_path / "block.tflite"
    model.write_bytes(net.finish(net.dense(x, 4, keep_dims=True)).serialize())
    assert timers.run_program(litert_timer, model, 0)["all_on_xnnpack"]


@pytest.mark.parametrize(
    ("name", "published_macs"), [("resnet18", 1.81e9), ("inception_v3", 5.71e9)]
)
def test_generated_models_have_the_real_size_and_keep_their_signal(name, published_macs):
    content = GENERATORS[f"{name}_int8"]()
    model = ModelFile(content)
    assert model.is_quantized()
    assert model.rough_cost() == pytest.approx(published_macs, rel=0.01)
    (scores,) = litert.run(content, sample_inputs(model, runs=2), litert.Kernels.XNNPACK)
    assert len(np.unique(scores[1])) > 100
    assert np.mean(scores[0] != scores[1]) > 0.5


def test_means_are_geometric_and_split_by_kind():
    sizes = {"arena_bytes": 1024, "weight_bytes": 2048, "code_bytes": 512}
    rows = [Row("a", "g++", True, 1, 8, 0.5, sizes), Row("b", "g++", False, 2, 4, 0.25, sizes)]
    report = Report({"fp32_gmacs": 1, "int8_gmacs": 4}, rows, {})
    assert report.geometric_means() == {
        "g++": pytest.approx({"all": 4, "quantized": 8, "float": 2})
    }
    assert "all 4.00x, float 2.00x, quantized 8.00x" in report.as_table()
