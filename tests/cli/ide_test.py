"""The folder builds when every source in it is compiled with a project's flags, and no others."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.cli import models
from tests.cli.tools import DIGITS, ROOT, aotc, call
from tests.support.graph import side_by_side
from tests.support.network import Network
from tests.support.quantizer import Kind

needs = pytest.mark.needs

# Prints the bits of every output, for inputs that include a NaN and an infinity.
MAIN = """
#include "m/harness/harness.h"
using namespace aotc_harness;

int main() {
  const Buffers buffers;
  buffers.LoadInputs(aotc_harness_inputs);
  const uint32_t special[] = {0x7FC00000, 0x7F800000};
  memcpy(buffers.inputs[0], special, sizeof special);
  buffers.RunOrFail();
  for (int i = 0; i < kOutputs; ++i, puts("")) {
    for (size_t at = 0; at < kOutputBytes[i]; at += 4) {
      uint32_t word = 0;
      memcpy(&word, static_cast<char*>(buffers.outputs[i]) + at, 4);
      const bool nan = kOutputValues[i] == Values::kF32 && (word << 1) > 0xFF000000;
      printf(nan ? "nan " : "%08x ", static_cast<unsigned>(word));
    }
  }
  return 0;
}

#define HOOK extern "C" __attribute__((used, no_instrument_function))
HOOK void __cyg_profile_func_enter(void*, void*) {}
HOOK void __cyg_profile_func_exit(void*, void*) {}
"""

ARDUINO = """
#ifndef __ASSEMBLER__
#include <math.h>
#include <stdlib.h>
#endif
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define abs(x) ((x) > 0 ? (x) : -(x))
#define round(x) ((x) >= 0 ? (long)((x) + 0.5) : (long)((x) - 0.5))
#define sq(x) ((x) * (x))
#define bit(b) (1UL << (b))
#define word(...) makeWord(__VA_ARGS__)
#define F(text) (text)
#define PI 3.1415926535897932384626433832795
#define INPUT 0
#define OUTPUT 1
#define DEFAULT 1
#define B0 0
#define B1 1
"""

INSTRUMENTS = "-fstack-protector-all -finstrument-functions -fno-omit-frame-pointer"


@dataclass(frozen=True)
class Board:
    target: str
    compiler: str
    link: str = ""
    emulator: str = ""


M4 = Board(
    "cortex-m4",
    "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -mfloat-abi=softfp -mfpu=fpv4-sp-d16",
    "--specs=rdimon.specs -Wl,--section-start=.vectors=0,-u,mps2_vectors startup.c",
    "qemu-system-arm -M mps2-an386 -display none -nic none -semihosting -kernel",
)
AARCH64 = Board("aarch64", "aarch64-linux-gnu-gcc", "-static", "qemu-aarch64")
THUMB = Board("armv7-neon", "arm-linux-gnueabihf-gcc -mfpu=neon-vfpv4", "-static", "qemu-arm")


def write_folder(target, *flags):
    """The folder m, of a model whose results change if a float operation does."""
    real = Network("real", Kind.FP32)
    x = real.input((4, 16))
    image = real.conv(real.input((1, 5, 5, 4)), 8, (3, 3), activation="RELU")
    outputs = [real.op(code, [x]) for code in ("EXP", "ROUND", "LOG", "LOGISTIC")]
    outputs += [real.binary("DIV", x, real.constant(np.full((16,), 3.0))), real.softmax(x), image]
    whole = Network("whole", Kind.INT8_PER_CHANNEL)
    y = whole.conv(whole.input((1, 6, 7, 4)), 8, (3, 3), padding="SAME")
    y = whole.depthwise(y, (3, 3), dilation=(2, 2), padding="SAME")
    graph = side_by_side([real.finish(*outputs), whole.finish(y, whole.softmax(y))])
    aotc(models.save(graph, "m.tflite"), "--target", target, *flags)


def sources(folder="m"):
    return sorted(p.absolute() for p in Path(folder).rglob("*") if p.suffix in (".c", ".cc", ".S"))


def compile_all(command, files):
    """From a working directory that is neither the folder nor its parent."""
    shutil.rmtree("objects", ignore_errors=True)
    Path("objects").mkdir()
    for file in files:
        standard = ["-std=gnu++17", "-fno-exceptions"] if file.suffix == ".cc" else []
        call(*command.split(), *standard, "-c", file, cwd="objects")
    return sorted(Path("objects").glob("*.o"))


def results(board, flags, folder_with_harness=False):
    Path("main.cc").write_text(MAIN)
    shutil.copyfile(ROOT / "third_party/toolchains/mps2_startup.c", "startup.c")
    if not Path("main.o").exists():
        call(*board.compiler.split(), "-std=c++17", "-c", "main.cc")
    programs = () if folder_with_harness else ("bench.cc", "self_test.cc")
    command = f"{board.compiler} -Wall -Wextra -Werror {flags}"
    objects = compile_all(command, [file for file in sources() if file.name not in programs])
    link = [*board.compiler.split(), *board.link.split(), "-Werror"]
    call(*link, "main.o", *objects, "-lm", "-o", "program")
    return call(*board.emulator.split(), "./program").stdout


@pytest.mark.parametrize(
    ("board", "flag_sets"),
    [
        pytest.param(M4, ["-O0", f"-Ofast {INSTRUMENTS}", "-Os -flto"], marks=needs("cortex-m")),
        pytest.param(AARCH64, ["-O1 -ffast-math -fPIC"], marks=needs("aarch64")),
        pytest.param(THUMB, ["-O0"], marks=needs("armv7")),
        pytest.param(Board("x86-64", "clang"), [f"-O0 {INSTRUMENTS}"], marks=needs("clang")),
    ],
    ids=["cortex-m4", "aarch64", "armv7", "clang"],
)
def test_flags_change_no_bit(board, flag_sets):
    write_folder(board.target, "--with-harness")
    expected = results(board, "-O2 -ffp-contract=off")
    assert "nan" in expected
    for flags in flag_sets:
        assert results(board, flags) == expected, flags


@needs("gcc")
def test_harness_leaves_the_program_its_main():
    write_folder("scalar", "--with-harness")
    board = Board("scalar", "gcc")
    assert results(board, "", folder_with_harness=True) == results(board, "")


@needs("clang")
@pytest.mark.parametrize(
    "flag",
    [
        *("-ffast-math", "-Ofast", "-ffinite-math-only", "-funsafe-math-optimizations"),
        *("-freciprocal-math", "-fno-signed-zeros", "-fno-honor-nans", "-ffp-contract=fast"),
    ],
)
def test_clang_stops_at_a_flag_that_no_pragma_undoes(flag):
    aotc(models.identity((4,)), "--target=scalar")
    command = ["clang++", "-std=c++17", "-mfma", "-O2", flag, "-c", "identity/identity.cc"]
    advice = "-ffp-contract=off -fno-fast-math"
    assert f"needs IEEE arithmetic: add {advice}" in call(*command, exits=1).stderr
    call(*command, *advice.split(), "-Werror")


@needs("cortex-m")
def test_beside_the_macros_of_arduino():
    write_folder("cortex-m4")
    Path("Arduino.h").write_text(ARDUINO)
    assert len(compile_all(f"{M4.compiler} -include ../Arduino.h -Werror", sources())) == 3


def test_before_cpp17_is_the_one_error():
    aotc(DIGITS, "--target=scalar")
    errors = call("c++", "-std=gnu++11", "-fsyntax-only", "digits/digits.cc", exits=1).stderr
    assert "needs C++17" in errors
    assert errors.count("error:") == 1


@pytest.mark.parametrize("language", [("-xc", "-std=c99"), ("-xc++", "-std=c++11")], ids=str)
@pytest.mark.parametrize("stateful", [False, True])
def test_example_in_the_header_compiles(language, stateful):
    aotc(models.accumulator((4,)) if stateful else DIGITS, "--name=m")
    example = Path("m/m.h").read_text().partition("\n\n")[2].partition("*/")[0]
    assert "m_run(" in example
    Path("example.c").write_text(f'#include "m/m.h"\n{example}')
    call("cc", *language, "-Wall", "-Wextra", "-pedantic", "-Werror", "-c", "example.c")


@pytest.mark.parametrize(
    ("target", "command", "feature"),
    [
        pytest.param("x86-64", "gcc -fcf-protection", "IBT, SHSTK", marks=needs("gcc")),
        pytest.param(
            "aarch64",
            "aarch64-linux-gnu-gcc -mbranch-protection=standard",
            "BTI, PAC",
            marks=needs("aarch64"),
        ),
    ],
)
def test_every_object_keeps_branch_protection(target, command, feature):
    aotc(models.save(models.convnet(), "m.tflite"), "--target", target, "--kernels=xnnpack")
    for file in compile_all(command, sources()):
        assert f"feature: {feature}" in call("readelf", "--notes", file).stdout, file
    if target == "aarch64":
        listing = call("aarch64-linux-gnu-objdump", "-d", "objects/m_kernels_asm.o").stdout
        assert listing.count("bti\tc") == listing.count("Disassembly of section") > 0


@needs("clang", "llvm")
@pytest.mark.parametrize("weights", [[], ["--weights-as-array"]], ids=["incbin", "array"])
@pytest.mark.parametrize(
    ("triple", "prefix"), [("arm64-apple-macos11", "_"), ("aarch64-w64-windows-gnu", "")]
)
def test_other_object_formats_define_what_they_use(triple, prefix, weights):
    model = models.save(models.convnet(), "m.tflite")
    aotc(model, "--target=aarch64", "--kernels=xnnpack", "--weights-section=.model", *weights)
    # The C libraries of those systems are not here, and XNNPACK takes little from them.
    Path("libc").mkdir()
    Path("libc/assert.h").write_text("#define assert(condition)\n")
    Path("libc/string.h").write_text("#define memcpy __builtin_memcpy\n")
    Path("libc/TargetConditionals.h").touch()
    command = f"clang --target={triple} -ffreestanding -nostdlibinc -isystem ../libc -Werror"
    rows = call("llvm-nm", "-Pg", *compile_all(command, sources())).stdout.splitlines()
    kinds = [row.split()[:2] for row in rows if " " in row]
    used = {name for name, kind in kinds if kind == "U"}
    defined = {name for name, kind in kinds if kind != "U"}
    assert {prefix + "m_run", prefix + "m_weights"} <= defined
    assert any("_asm_aarch64_" in name for name in used)
    assert not [name for name in used - defined if "xnn" in name or "m_weights" in name]
