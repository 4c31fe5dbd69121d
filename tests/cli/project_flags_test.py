"""In the generated build files, the project's flags win, and a project with none is still fast."""

import json
import shlex
from pathlib import Path

import pytest

from tests.cli.tools import DIGITS, aotc, call

# As the Pico SDK builds for the RP2350.
SOFTFP = "-mcpu=cortex-m33 -mthumb -march=armv8-m.main+fp+dsp -mfloat-abi=softfp"
MAIN = """
#include "digits.h"
int main(void) { return digits_run(0, 0, 0, 0); }
"""


def make(flags, dry):
    Path("Makefile").write_text(
        f"CC = arm-none-eabi-gcc\nCXX = arm-none-eabi-g++\nCFLAGS = {flags}\n"
        "include digits/digits.mk\n"
        "firmware: main.c $(DIGITS_OBJECTS)\n"
        "\t$(CC) $(CFLAGS) $(DIGITS_FLAGS) -Idigits $^ --specs=nosys.specs -lm -o $@\n"
    )
    return call("make", "firmware", *(["-n"] if dry else [])).stdout.splitlines()


def cmake(flags, dry, options=""):
    Path("CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.16)\nproject(firmware C)\n{options}\n"
        "add_subdirectory(digits)\nadd_executable(firmware main.c)\n"
        "target_link_libraries(firmware digits --specs=nosys.specs)\n"
    )
    settings = {
        "SYSTEM_NAME": "Generic",
        "C_COMPILER": "arm-none-eabi-gcc",
        "CXX_COMPILER": "arm-none-eabi-g++",
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "EXPORT_COMPILE_COMMANDS": "ON",
        "C_FLAGS": flags,
    }
    call("cmake", "-B", "build", *(f"-DCMAKE_{key}={value}" for key, value in settings.items()))
    if not dry:
        call("cmake", "--build", "build")
    return [row["command"] for row in json.loads(Path("build/compile_commands.json").read_text())]


def last_flags(commands, *starts):
    """The flag of each kind that wins. All of the model's files must agree."""
    found = {
        tuple([None, *(w for w in shlex.split(command) if w.startswith(s))][-1] for s in starts)
        for command in commands
        if "main.c" not in command
    }
    assert len(found) == 1, found
    return list(found.pop())


@pytest.fixture(autouse=True)
def folder(in_own_folder):
    aotc(DIGITS, "--target=cortex-m4", "--kernels=xnnpack")
    Path("main.c").write_text(MAIN)


BUILDS = pytest.mark.parametrize(
    "build",
    [
        pytest.param(make, marks=pytest.mark.needs("make")),
        pytest.param(cmake, marks=pytest.mark.needs("cmake")),
    ],
)


@BUILDS
def test_softfp_project_in_c_links(build):
    commands = build(f"{SOFTFP} -Os -ffast-math -Werror", dry=False)
    wins = last_flags(commands, "-O", "-mcpu", "-mfloat-abi", ("-ffast-math", "-fno-fast-math"))
    assert wins == ["-Os", "-mcpu=cortex-m33", "-mfloat-abi=softfp", "-fno-fast-math"]


@BUILDS
def test_project_without_flags_gets_the_defaults(build):
    wins = last_flags(build("", dry=True), "-O", "-mcpu", "-mfloat-abi", "-munaligned")
    assert wins == ["-O2", "-mcpu=cortex-m4", "-mfloat-abi=hard", "-munaligned-access"]


@BUILDS
def test_architecture_replaces_our_cpu(build):
    commands = build("-march=armv7e-m+fp -mno-unaligned-access", dry=True)
    assert last_flags(commands, "-mcpu", "-munaligned") == [None, None]


@pytest.mark.needs("cmake")
def test_cmake_options_win_too():
    options = "add_compile_options(-march=armv7e-m+fp $<$<NOT:$<CONFIG:Debug>>:-O3>)"
    commands = cmake("-fcf-protection=none", dry=True, options=options)
    wins = last_flags(commands, "-O", "-mcpu", "-fcf-protection")
    assert wins == ["-O3", None, "-fcf-protection=none"]
