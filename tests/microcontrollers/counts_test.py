"""What `aotc bench` counts under QEMU, and what the code for each core needs."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.microcontrollers.chains import add_cheap_ops
from tests.support import aotc
from tests.support.graph import options, pack
from tests.support.needs import runnable, to_run
from tests.support.network import Network
from tests.support.quantizer import Kind
from tests.tflite_ops.cases import Cases

FLOAT_HELPER = r" U (__aeabi_(c?[fd]|u?[il]2[fd])|__\w*[sd]f|[a-z0-9]+f$)"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    net = Network("small", Kind.INT8_PER_CHANNEL)
    x = net.conv(net.input((1, 12, 12, 3)), 32, (3, 3), activation="RELU")
    y = net.conv(net.depthwise(x, (3, 3), activation="RELU"), 32)
    x = net.pool("AVERAGE", net.binary("ADD", x, y), (2, 2), stride=(2, 2))
    path = tmp_path_factory.mktemp("model") / "small.tflite"
    path.write_bytes(net.finish(net.softmax(net.dense(net.mean(x, [1, 2]), 10))).serialize())
    return path


@pytest.mark.parametrize("target", runnable("cortex-m4", "rv32imc"))
def test_counts_are_exact_and_the_layers_add_up(model, target):
    whole = aotc.bench(model, ["--target", target])
    assert whole == aotc.bench(model, ["--target", target])
    assert whole["instructions"] < whole["cycles"] < 3 * whole["instructions"]
    layers = aotc.bench(model, ["--target", target, "--profile"])["layers"]
    for unit in ("instructions", "cycles"):
        assert sum(layer[unit] for layer in layers) == pytest.approx(whole[unit], rel=0.03)
    estimate = aotc.compile_model(model, ["--target", target])["estimated_cycles"]
    assert estimate == pytest.approx(whole["cycles"], rel=0.4)


@pytest.mark.needs("cmake")
@pytest.mark.parametrize(
    ("target", "flags"),
    [
        pytest.param(target, flags, marks=to_run(target))
        for target, flags in [
            ("cortex-m0plus", ""),
            ("cortex-m3", "--rounding tflite-micro"),
            ("cortex-m55", ""),
            ("rv32imc", ""),
        ]
    ],
)
def test_cmake_builds_int8_with_no_float_helper(model, target, flags, tmp_path):
    tools = "riscv64-unknown-elf" if target == "rv32imc" else "arm-none-eabi"
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(firmware C CXX)\n"
        f"include({Path('compiler/integration/aotc-config.cmake').absolute()})\n"
        f"aotc_add_library(small MODEL {model} FLAGS {flags})\n"
    )
    settings = {
        "AOTC_EXECUTABLE": Path(os.environ["AOTC"]).absolute(),
        "CMAKE_SYSTEM_NAME": "Generic",
        "CMAKE_SYSTEM_PROCESSOR": target,
        "CMAKE_C_COMPILER": f"{tools}-gcc",
        "CMAKE_CXX_COMPILER": f"{tools}-g++",
        "CMAKE_CXX_FLAGS": "--specs=picolibc.specs" if target == "rv32imc" else "",
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
    }
    definitions = [f"-D{key}={value}" for key, value in settings.items()]
    subprocess.run(["cmake", "-B", "build", *definitions], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
    names = subprocess.check_output([f"{tools}-nm", *tmp_path.rglob("libsmall.a")], text=True)
    assert " T small_run" in names
    assert not re.search(FLOAT_HELPER, names, re.MULTILINE)


@pytest.mark.needs("cortex-m")
def test_the_ops_between_layers_need_no_float_helper(tmp_path):
    cases = Cases()
    add_cheap_ops(cases)
    x, axis = cases.input((3, 20), cases.kind("int8")), cases.constant(1)
    cases.case("L2_NORMALIZATION", [x], options("L2Norm"), cases.kind("int8", 1))
    cases.case("LOG_SOFTMAX", [x], result=cases.kind("int8", 8))
    cases.case("CUMSUM", [x, axis], options("Cumsum"))
    cases.case("REDUCE_PROD", [x, axis], options("Reducer"))
    (tmp_path / "ops.tflite").write_bytes(pack(cases.model()))
    aotc.compile_into(tmp_path / "ops.tflite", tmp_path / "ops", ["--target", "cortex-m0plus"])
    compiler = ["arm-none-eabi-g++", "-mcpu=cortex-m0plus", "-O2", "-c", "ops/ops.cc"]
    subprocess.run(compiler, cwd=tmp_path, check=True)
    names = subprocess.check_output(["arm-none-eabi-nm", tmp_path / "ops.o"], text=True)
    assert " T ops_run" in names
    assert not re.search(FLOAT_HELPER, names, re.MULTILINE)


@pytest.mark.needs("models")
@pytest.mark.parametrize(
    ("target", "instructions"),
    [
        pytest.param(target, instructions, marks=to_run(target))
        for target, instructions in [
            ("cortex-m0plus", 9.3e6),
            ("cortex-m3", 5.0e6),
            ("cortex-m4", 3.4e6),
            ("cortex-m55", 0.83e6),
            ("rv32imc", 7.0e6),
        ]
    ],
)
def test_keyword_spotting_keeps_to_its_budget(target, instructions):
    path = Path(os.environ["AOTC_MODELS"], "mlperf_kws_int8.tflite")
    counts = aotc.bench(path, ["--target", target])
    assert counts["instructions"] < instructions
    assert counts["code_bytes"] <= 16384
    assert counts["arena_bytes"] <= 7104
