"""Names from a model and paths from the user stay text in everything that aotc writes or runs."""

import json
from pathlib import Path

import pytest

from tests.cli import models
from tests.cli.tools import DIGITS, aotc, call, cmake_build, contents
from tests.support.graph import Graph, Operator, Tensor

SCALAR = ("--target", "scalar")  # It builds fastest.
HOSTILE_NAMES = [
    'quote" */ #error no',
    "line\n#error no",
    "backslash\\",
    "trigraph??/",
    "</script><script>alert(1)</script><!--",
    "int",
    "名前 %s%n \x1b[2J",
]
# These collide once cleaned, or with the API's own words, or with a template's.
AWKWARD_NAMES = ["a.b", "a/b", "A B", "a_b_2", "", "0", "arena", "state", "cursor", "threads"]
AWKWARD_NAMES += ["NULL", "size_t", "port0", "model_run", "@name@", "$0", "x" * 5000, "cr\r#error"]
HOSTILE_PATHS = ["-dash", "a \"b\" 'c' $(touch x) `touch x`;#%,", "line\nbreak\\", "*/ 名前??/"]


def test_hostile_names_stay_text():
    graph = models.convnet()
    for tensor, name in zip(graph.tensors(), HOSTILE_NAMES * 9, strict=False):
        tensor.name = name
    model = models.save(graph, "model.tflite")
    assert "\x1b" not in aotc(model, *SCALAR).stdout
    report = json.loads(Path("model/report.json").read_text())
    assert report["inputs"][0]["name"] == HOSTILE_NAMES[0]
    assert {layer["name"] for layer in report["layers"]} & set(HOSTILE_NAMES)
    page = Path("model/report.html").read_text()
    assert (page.count("<script"), page.count("<!--")) == (2, 0)

    strict = {"CXX": "c++ -Wall -Wextra -Werror"}
    aotc("bench", model, *SCALAR, "--profile", "--save-program", "timer", env=strict)
    heading, *rows, timing = call("./timer", "0").stdout.splitlines()
    assert "GMAC/s" in heading
    assert len(rows) == len(json.loads(timing)["layer_us"]) == len(report["layers"])


def test_names_cannot_steer_a_terminal():
    model = models.chain(["名前 é \x1b[2J \x9b2J"])
    assert r"名前 é \x1b[2J \xc2\x9b2J" in aotc("inspect", model).stdout


@pytest.mark.needs("cmake")
def test_any_names_make_a_header_for_c_and_cpp():
    names = HOSTILE_NAMES + AWKWARD_NAMES
    inputs, outputs = ([Tensor(name, (4,)) for name in names] for _ in range(2))
    operators = [Operator("NEG", [x], y) for x, y in zip(inputs, outputs, strict=True)]
    model = models.save(Graph(inputs, outputs, operators), "model.tflite")
    aotc(model, *SCALAR, "--threads=2", "--with-harness")
    assert len(json.loads(Path("model/report.json").read_text())["outputs"]) == len(names)

    call("cc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "model/model.h")
    cmake_build("model")
    harness = ["model/harness/self_test.cc", "-xc", "model/harness/samples.c", "-xnone"]
    call("c++", "-std=c++17", "-Imodel", *harness, "build/libmodel.a", "-pthread")
    call("./a.out")


@pytest.mark.parametrize("path", HOSTILE_PATHS, ids=range(len(HOSTILE_PATHS)))
def test_any_path_holds_the_model_the_output_and_the_build(path):
    aotc(DIGITS, *SCALAR, "-o", "plain")
    Path(path).mkdir(parents=True)
    model = Path(path, "digits.tflite").absolute()
    model.write_bytes(DIGITS.read_bytes())
    aotc(model, *SCALAR, f"--output-dir={path}/out")
    assert contents(f"{path}/out") == contents("plain")
    aotc("validate", model, *SCALAR, env={"TMPDIR": str(model.parent)})
    assert not Path("x").exists()
