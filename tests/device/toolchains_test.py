"""Builds and runs generated code with the machine's own compilers, as a user would."""

import os
import subprocess
from pathlib import Path

import pytest

AOTC = Path(os.environ["AOTC"]).absolute()
MODEL = Path("examples/digits.tflite").absolute()


def call(*command, exits=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == exits, result.stdout + result.stderr
    return result


@pytest.mark.parametrize("target", ["cortex-m4", "aarch64-dotprod", "armv7-neon", "x86-64-avx2"])
def test_wrong_cpu_is_the_one_error(target, tmp_path):
    call(AOTC, MODEL, "--target", target, "-o", tmp_path)
    errors = call("c++", "-std=c++17", "-fsyntax-only", tmp_path / "digits.cc", exits=1).stderr
    assert f"compiled for {target}. Build it for that CPU with -m" in errors
    assert errors.count("error:") == 1


def test_missing_cross_compiler_names_its_package(tmp_path):
    result = call(AOTC, "validate", MODEL, "--target", "cortex-m4", exits=1, env={"PATH": tmp_path})
    assert "cannot find the" in result.stderr
    assert "on Debian:" in result.stderr


@pytest.mark.needs("cortex-m")
@pytest.mark.parametrize("target", ["cortex-m7", "cortex-m33"])
def test_other_microcontrollers(target):
    assert "identical" in call(AOTC, "validate", MODEL, "--target", target).stdout


@pytest.mark.needs("aarch64", "make")
def test_aarch64_links_with_no_library(tmp_path):
    call(AOTC, MODEL, "--target", "aarch64", "-o", tmp_path)
    (tmp_path / "Makefile").write_text(
        "include digits.mk\n"
        "image: $(DIGITS_OBJECTS)\n"
        "\t$(CC) -static -nostdlib -Wl,--gc-sections,-e,digits_run $^ -o $@ $(PROVIDED)\n"
    )
    # Every freestanding C compiler needs these three.
    provided = " ".join(f"-Wl,--defsym={name}=0" for name in ("memcpy", "memmove", "memset"))
    tools = ["CC=aarch64-linux-gnu-gcc", "CXX=aarch64-linux-gnu-g++"]
    flags = ["CFLAGS=-ffreestanding", "CXXFLAGS=-ffreestanding", f"PROVIDED={provided}"]
    call("make", "image", *tools, *flags, cwd=tmp_path)
    assert " T digits_run" in call("aarch64-linux-gnu-nm", tmp_path / "image").stdout


def make_example(name, tmp_path):
    folder = Path("examples", name)
    return call("make", "-C", folder, "run", f"AOTC={AOTC}", f"OUT={tmp_path}")


@pytest.mark.needs("cortex-m", "make")
def test_firmware_example(tmp_path):
    assert "digit 7\n" in make_example("cortex_m4", tmp_path).stderr


@pytest.mark.needs("aarch64", "make")
def test_linux_example(tmp_path):
    assert "digit 7," in make_example("linux_aarch64", tmp_path).stdout
