"""Checks what the benchmark rests on. Nothing here asserts a speed."""

import argparse
import os

import ml_dtypes
import numpy as np
import pytest

from tests.benchmarks import page, timers
from tests.benchmarks.generated_models import GENERATORS
from tests.benchmarks.peers import disagreement
from tests.benchmarks.report import Report, Row
from tests.benchmarks.traces import Block, rejoined
from tests.support import litert
from tests.support.model_file import ModelFile
from tests.support.network import Network
from tests.support.quantizer import Kind
from tests.support.sample_inputs import sample_inputs


@pytest.fixture(scope="module")
def litert_timer(tmp_path_factory):
    return timers.build_litert_timer(tmp_path_factory.mktemp("timer"), os.environ.get("CXX", "c++"))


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


SIZES = {"arena_bytes": 1024, "weight_bytes": 2048, "code_bytes": 512}
REPORT = Report(
    {"fp32_gmacs": 1, "int8_gmacs": 4},
    [
        Row("a", "g++", True, 1, 1.5, 8, 0.5, SIZES, {"Other": 0.5}),
        Row("a", "clang++", True, 4, 4, 8, 0.5, SIZES, {"Other": 0.5}),
        Row("b", "g++", False, 2, 2, 4, 0.25, SIZES),
    ],
    {},
)


def test_means_are_geometric_and_split_by_kind():
    assert REPORT.geometric_means()["g++"] == pytest.approx({"all": 4, "quantized": 8, "float": 2})


def test_markdown_has_builds_side_by_side_and_owns_up_to_losses():
    lines = REPORT.as_markdown().splitlines()
    assert "| Model | LiteRT | Other | aotc, g++ | aotc, clang++ |" in lines
    assert "| a | 8.0 | 0.5 | 1.0 (8.00x) | 4.0 (2.00x) |" in lines
    assert "| b | 4.0 | - | 2.0 (2.00x) | - |" in lines
    assert "| a | 50% | 1.50x | 1.0 | 2.0 | 0.5 |" in lines
    assert "- Against Other, g++ is 0.50x as fast on 1 models, and slower on a." in lines


def test_publishing_replaces_one_section_and_keeps_the_rest():
    def text(a):
        return f"A\n<!-- begin a -->\n{a}<!-- end a -->\n<!-- begin ab -->\nB\n<!-- end ab -->\n"

    assert page.replace_section(text("old\n"), "a", "new") == text("\nnew\n\n")
    with pytest.raises(SystemExit, match="begin b"):
        page.replace_section(text(""), "b", "new")


def test_part_of_a_benchmark_cannot_be_published(monkeypatch, capsys):
    def parse(*arguments):
        parser = argparse.ArgumentParser()
        parser.add_argument("models")
        parser.add_argument("--filter", default="")
        monkeypatch.setattr("sys.argv", ["benchmark", "folder", *arguments])
        return page.parse_arguments(parser, ["models"])

    assert parse("--publish").publish
    assert parse("--filter", "kws").filter == "kws"
    with pytest.raises(SystemExit):
        parse("--publish", "--filter", "kws")
    assert "leave out --filter" in capsys.readouterr().err


def test_a_peer_that_gives_other_results_is_noticed():
    values = np.random.default_rng(0).random(100, np.float32)
    assert not disagreement([values * 1.00001], [values], quantized=False)
    assert disagreement([values.astype(ml_dtypes.bfloat16)], [values], quantized=False)
    assert disagreement([values, values * np.nan], [values, values], quantized=False)
    scores = np.array([127] + [-128] * 999, np.int8)
    assert disagreement([scores[::-1]], [scores], quantized=True)


def test_a_loop_across_the_end_of_a_page_is_priced_whole():
    add, branch = bytes.fromhex("00040091"), bytes.fromhex("c1ffff54")
    blocks = [
        Block(9, 1, 4092, "f", add),
        Block(10, 2, 4096, "f", add + branch),
        Block(1, 1, 4104, "f", branch),
    ]
    found = {block.address: (block.runs, block.code) for block in rejoined(blocks)}
    assert found == {4092: (9, 2 * add + branch), 4096: (1, add + branch), 4104: (1, branch)}
