"""Shared libraries, and programs that ask whether their CPU runs a model."""

from pathlib import Path

import pytest

from tests.cli.tools import DIGITS, ROOT, aotc, call, classify_seven, cmake_build, error_of

CHOOSER = """
#include <stdio.h>
#include "fast/fast.h"
#include "plain/plain.h"

int main(void) {
  _Alignas(64) static char arena[FAST_ARENA_BYTES + PLAIN_ARENA_BYTES];
  int8_t image[64] = {0}, scores[10];
  const int fast = aotc_cpu_has(FAST_CPU_FEATURES);
  puts(fast ? "fast" : "plain");
  return (fast ? fast_run : plain_run)(arena, sizeof arena, image, scores);
}
"""

ONE_LIBRARY = """
#include <stdio.h>
#include "digits.h"

int main(void) {
  _Alignas(DIGITS_ARENA_ALIGN) static char arena[DIGITS_ARENA_BYTES];
  int8_t image[64], scores[10];
  for (int i = 0; i < 64; ++i) image[i] = (int8_t)(i * i);
  const aotc_status status = digits_run(arena, sizeof arena, image, scores);
  printf("%s", status == AOTC_OK ? digits_target() : aotc_status_text(status));
  for (int i = 0; status == AOTC_OK && i < 10; ++i) printf(" %d", scores[i]);
  return status != AOTC_OK;
}
"""


def test_a_shared_library_exports_the_api_alone():
    aotc(DIGITS, "--shared-library", "--kernels=xnnpack")
    symbols = call("nm", "-D", "--defined-only", "digits/libdigits.so").stdout.split()[2::3]
    assert symbols == ["digits_run", "digits_step"]
    link = ["-Idigits", "-Ldigits", "-ldigits", "-Wl,-rpath,$ORIGIN/digits"]
    call("c++", "-std=c++17", ROOT / "examples/classify.cc", *link, "-o", "classify")
    assert classify_seven("./classify").startswith("digit 7")


def test_a_microcontroller_has_no_shared_libraries():
    refusal = error_of(DIGITS, "--shared-library", "--target=cortex-m4", exits=2)
    assert "operating system" in refusal
    assert not Path("digits").exists()


@pytest.mark.needs("aarch64")
def test_a_program_chooses_by_its_cpu():
    for name, target in (("fast", "cortex-a76"), ("plain", "cortex-a53")):
        aotc(DIGITS, "--shared-library", "--name", name, "--target", target)
    Path("main.c").write_text(CHOOSER)
    call(
        "aarch64-linux-gnu-gcc",
        "-Wall",
        "-Werror",
        "main.c",
        "fast/libfast.so",
        "plain/libplain.so",
    )
    qemu = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-E", "LD_LIBRARY_PATH=fast:plain"]
    chosen = [call(*qemu, "-cpu", cpu, "a.out").stdout for cpu in ("cortex-a76", "cortex-a53")]
    assert chosen == ["fast\n", "plain\n"]


def build_chooser(compiler):
    Path("main.c").write_text(ONE_LIBRARY)
    Path("Makefile").write_text(
        "include digits/digits.mk\nmain: main.c $(DIGITS_OBJECTS)\n"
        "\t$(CC) -Wall -Werror -Idigits $^ -lm -static -o $@\n"
    )
    call("make", "main", f"CC={compiler}gcc", f"CXX={compiler}g++")


@pytest.mark.needs("aarch64", "make")
def test_one_library_runs_the_best_target_of_each_cpu():
    aotc(DIGITS, "--target=cortex-a76,aarch64,aarch64-i8mm", "--kernels=xnnpack")
    build_chooser("aarch64-linux-gnu-")
    cpus = {"cortex-a53": "aarch64", "cortex-a76": "cortex-a76", "max": "aarch64-i8mm"}
    printed = [call("qemu-aarch64", "-cpu", cpu, "main").stdout.split() for cpu in cpus]
    assert [words[0] for words in printed] == list(cpus.values())
    assert len({tuple(words[1:]) for words in printed}) == 1


@pytest.mark.needs("aarch64", "make")
def test_a_cpu_that_runs_none_gets_a_status():
    aotc(DIGITS, "--target=cortex-a76,aarch64-i8mm")
    build_chooser("aarch64-linux-gnu-")
    assert "runs none" in call("qemu-aarch64", "-cpu", "cortex-a53", "main", exits=1).stdout


@pytest.mark.needs("cmake", "x86-64-avx2")
def test_several_targets_build_with_cmake_and_as_a_shared_library():
    aotc(DIGITS, "--target=x86-64,x86-64-avx2", "--shared-library")
    symbols = call("nm", "-D", "--defined-only", "digits/libdigits.so").stdout.split()[2::3]
    assert symbols == ["digits_run", "digits_step", "digits_target"]
    Path("main.c").write_text(ONE_LIBRARY)
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(main C CXX)\nadd_subdirectory(digits)\n"
        "add_executable(main main.c)\ntarget_link_libraries(main digits)\n"
    )
    cmake_build(".")
    assert call("build/main").stdout.startswith("x86-64-avx2 ")
    assert Path("digits/reports/x86-64/report.html").exists()


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["--target=x86-64,aarch64"], "different architectures"),
        (["--target=cortex-m4,cortex-m7"], "no operating system"),
        (["--target=cortex-a55,cortex-a76"], "Keep one"),
        (["--target=x86-64-avxvnni,x86-64-avx512"], "Add x86-64-avx2"),
        (["--target=x86-64,x86-64-avx2", "--ports=arena"], "one target"),
        (["bench", "--target=x86-64,x86-64-avx2"], "once for each"),
    ],
)
def test_targets_that_cannot_share_a_library_are_refused(arguments, advice):
    assert advice in error_of(*arguments, DIGITS, exits=2)
    assert not Path("digits").exists()


def test_the_host_target_agrees_with_linux():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {
        "x86-64": {"sse2"},
        "x86-64-avx2": {"avx2", "fma"},
        "x86-64-avxvnni": {"avx_vnni"},
        "x86-64-avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"},
        "x86-64-avx512vnni": {"avx512_vnni"},
    }
    host = aotc("list", "targets").stdout.partition("\n")[0].split()[-1]
    met = [target for target, wanted in needs.items() if wanted <= flags]
    assert host == met[-1] if met else not host.startswith("x86")
