"""run, bench and validate, which build the generated code and run it."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from tests.cli import models
from tests.cli.tools import AOTC, DIGITS, aotc, call, cmake_build, error_of, script
from tests.support.needs import runnable

SCALAR = ("--target", "scalar")  # It builds fastest.


@pytest.mark.parametrize("target", runnable("host", "aarch64", "cortex-m4", "cortex-m33"))
def test_run_gives_the_bits_of_the_reference(target):
    np.save("x.npy", np.random.default_rng(0).uniform(0, 1, (3, 1, 8, 8, 1)))
    aotc("run", DIGITS, "--input", "x.npy", "-o", "reference", "--reference")
    assert not aotc("run", DIGITS, "--input", "x.npy", "-o", "out", "--target", target).stderr
    output = np.load("out/output_0.npy")
    assert output.shape == (3, 1, 10)
    np.testing.assert_array_equal(output, np.load("reference/output_0.npy"))


@pytest.mark.parametrize("flags", [SCALAR, ["--reference"]])
def test_state_carries_over_between_runs(flags):
    np.save("x.npy", np.array([[1.0, 2.0], [10.0, 20.0], [100.0, 200.0]]))
    aotc("run", models.accumulator((2,)), "--input", "x.npy", "-o", "out", *flags)
    assert np.load("out/output_0.npy").tolist() == [[1, 2], [11, 22], [111, 222]]


@pytest.mark.needs("cortex-m")
@pytest.mark.parametrize("target", ["cortex-m4", "cortex-m33"])
def test_a_data_set_larger_than_the_board_keeps_its_state(target):
    runs = np.random.default_rng(0).integers(-9, 9, (140, 1 << 15)).astype(np.float32)
    np.save("x.npy", runs)
    model = models.accumulator((1, 4), input_shape=(1, 1 << 15))
    aotc("run", model, "--input", "x.npy", "-o", "out", "--target", target)
    np.testing.assert_array_equal(np.load("out/output_0.npy"), runs[:, :4].cumsum(0))


@pytest.mark.needs("cortex-m")
@pytest.mark.parametrize("command", ["validate", "bench"])
def test_a_model_larger_than_the_board(command):
    message = error_of(command, models.identity((3 << 19,)), "--target", "cortex-m4")
    assert "too large for the emulated board" in message


@pytest.mark.needs("clang")
def test_runner_gets_the_program_and_one_compiler_is_enough():
    script("board", 'echo "booting"; cp "$2" "$1"; exec "./$1"')
    np.save("a.npy", np.array([5.0, 7.0]))
    np.save("b.npy", np.array([1.0, 9.0]))
    inputs = ("--input", "a.npy", "--input", "b.npy")
    model = models.difference((2,))
    aotc("run", model, *inputs, *SCALAR, "-o", ".", "--runner", "./board copy", env={"CC": "clang"})
    assert np.load("output_0.npy").tolist() == [4, -2]
    assert Path("copy").exists()


def test_missing_tools_are_named():
    no_tools = {"PATH": str(Path.cwd())}
    foreign = ("validate", DIGITS, "--target", "cortex-m4")
    assert "emulator qemu-system-arm" in error_of(*foreign, env=no_tools)
    script("qemu-system-arm", "")
    assert "compiler arm-none-eabi-g++" in error_of(*foreign, env=no_tools)
    assert "compiler absent++" in error_of("bench", DIGITS, env={"CXX": "absent++"})
    assert "runner absent" in error_of("bench", DIGITS, "--runner", "absent")


def test_an_interrupt_leaves_nothing_behind():
    script("slow", "touch started; exec sleep 60")
    Path("temporary").mkdir()
    env = {"CXX": "./slow", "TMPDIR": "temporary", "PATH": "/usr/bin:/bin"}
    with subprocess.Popen([AOTC, "bench", DIGITS], env=env) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.01)
        process.terminate()
    assert process.returncode == -signal.SIGTERM
    assert not list(Path("temporary").iterdir())


def test_a_closed_pipe_leaves_nothing_behind():
    script("noisy", 'echo a warning >&2; exec c++ "$@"')
    Path("temporary").mkdir()
    env = {**os.environ, "CXX": "./noisy", "TMPDIR": "temporary"}
    reader, writer = os.pipe()
    os.close(reader)
    command = [AOTC, "validate", DIGITS, *SCALAR]
    process = subprocess.run(command, env=env, stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert process.returncode == -signal.SIGPIPE
    assert not list(Path("temporary").iterdir())


def test_a_parent_may_ignore_its_children():
    call("env", "--ignore-signal=CHLD", AOTC, "validate", DIGITS, *SCALAR)


@pytest.mark.needs("riscv")
def test_a_launcher_may_stand_before_the_compiler():
    env = {"CXX": "env riscv64-unknown-elf-g++"}
    aotc(DIGITS, "--target", "rv32imc", "--flash-limit", "1M", env=env)


def test_bench_json():
    result = json.loads(aotc("bench", DIGITS, *SCALAR, "--json", "--seconds", "0.01").stdout)
    aotc(DIGITS, *SCALAR)
    report = json.loads(Path("digits/report.json").read_text())
    for key in ("weight_bytes", "arena_bytes", "state_bytes", "io_bytes", "macs"):
        assert result[key] == report[key]
    assert 0 < result["min_us"] <= result["median_us"]
    assert 500 < result["code_bytes"] < 100_000


def test_validate_against_expected_outputs():
    model = models.identity((3,))
    np.save("x.npy", np.array([1.0, 2.0, 3.0]))
    np.save("wrong.npy", np.array([1.0, 2.0, 3.5]))
    validate = ("validate", model, *SCALAR, "--input", "x.npy", "--expected")
    assert aotc(*validate, "x.npy").stdout.count("identical") == 2
    assert "largest error 5.00e-01" in aotc(*validate, "wrong.npy", exits=1).stdout


def test_validate_names_the_first_layer_that_differs():
    graph = models.convnet()
    graph.operators[0].output.name = "first_convolution"
    # A compiler that damages the start of the weights, which belongs to the first layer.
    script(
        "damaging",
        'for word; do case $word in *_weights.S) printf "\\0\\0\\172\\104" |'
        ' dd of="${word%.S}.bin" conv=notrunc status=none; esac; done; exec c++ "$@"',
    )
    model = models.save(graph, "net.tflite")
    message = error_of("validate", model, *SCALAR, env={"CXX": "./damaging"})
    assert 'first layer that differs is "first_convolution"' in message


@pytest.mark.parametrize("build", [models.local_rms, models.normalized_sensor])
def test_validate_finds_what_fast_math_gets_wrong(build):
    model = models.save(build(), "net.tflite")
    validate = ("validate", model, "--target", "x86-64")
    aotc(*validate)
    assert "past the limit" in aotc(*validate, "--fast-math", exits=1).stdout


@pytest.mark.needs("cmake")
@pytest.mark.parametrize(("flags", "exits"), [((), 0), (("--fast-math",), 1)])
def test_the_self_test_judges_each_element_too(flags, exits):
    model = models.save(models.local_rms(), "net.tflite")
    aotc(model, "--target", "x86-64", "--with-harness", *flags)
    cmake_build("net")
    call(
        "c++",
        "net/harness/self_test.cc",
        "-xc",
        "net/harness/samples.c",
        "-xnone",
        "build/libnet.a",
    )
    assert ("run 1, output 0: MISMATCH" in call("./a.out", exits=exits).stdout) == bool(exits)


def test_threads():
    assert "ok" in aotc("validate", DIGITS, *SCALAR, "--threads", "2").stdout


def test_linked_sources_join_the_program():
    Path("extra.c").write_text(
        "#include <stdio.h>\n"
        '__attribute__((constructor)) static void Greet(void) { fputs("linked", stderr); }\n'
    )
    result = aotc("validate", models.identity((2,)), *SCALAR, "--link", "extra.c")
    assert result.stderr == "linked"


def test_validate_names_the_pass_that_changes_the_results():
    flags = ("--enable-pass", "remove-quant-dequant")
    message = error_of("validate", models.coarse_rounding(), *SCALAR, *flags)
    assert "match without the pass remove-quant-dequant" in message
