"""The output folder builds on its own, and its objects suit firmware."""

import re
import shutil
from pathlib import Path

import pytest

from tests.cli import models
from tests.cli.tools import DIGITS, ROOT, aotc, call, classify_seven, cmake_build

# Every C library for firmware has these.
ALLOWED_SYMBOLS = {
    *("memcpy", "memmove", "memset", "lrintf", "nearbyintf", "expf", "sqrtf", "fmaxf", "fminf"),
    *("_GLOBAL_OFFSET_TABLE_", "__stack_chk_fail"),
}

TWO_MODELS = """
#include <stdio.h>
#include <string.h>
#include "a/a.h"
#include "b/b.h"

#define CHECK(condition) if (!(condition)) return puts(#condition), 1

_Alignas(64) static char arena[A_ARENA_BYTES + B_ARENA_BYTES + 64];
static float input[A_INPUT_ELEMENTS], first[5], other[5], again[5];

int main(void) {
  for (int i = 0; i < A_INPUT_ELEMENTS; ++i) input[i] = (float)(i % 7) - 3;
  CHECK(a_run(arena, A_ARENA_BYTES, input, first) == AOTC_OK);
  CHECK(b_run(arena, B_ARENA_BYTES, input, other) == AOTC_OK);
  CHECK(a_run(arena, A_ARENA_BYTES, input, again) == AOTC_OK);
  CHECK(memcmp(first, again, sizeof first) == 0);
  CHECK(memcmp(first, other, sizeof first) != 0);
  CHECK(a_run(arena, A_ARENA_BYTES - 1, input, first) == AOTC_ARENA_TOO_SMALL);
  CHECK(a_run(arena + 1, A_ARENA_BYTES, input, first) == AOTC_MISALIGNED);
  return 0;
}
"""

RUN_ONCE = """
#include <stdio.h>
#include "m.h"

_Alignas(64) static char arena[M_ARENA_BYTES];
static float input[M_INPUT_ELEMENTS], output[M_OUTPUT_ELEMENTS];

int main(void) { puts(aotc_status_text(m_run(arena, sizeof arena, input, output))); }
"""

MAKEFILE = """
include a/a.mk b/b.mk
program: main.c $(A_OBJECTS) $(B_OBJECTS)
\t$(CC) $(CFLAGS) $^ -Wl,--gc-sections,--fatal-warnings -lm -o $@
"""


def symbols(file, *flags):
    """Addresses and types by name."""
    rows = [line.split() for line in call("nm", "-P", *flags, file).stdout.splitlines()]
    return {row[0]: row[1:3] for row in rows if len(row) > 1 and not row[-1].endswith(":")}


@pytest.mark.parametrize(
    ("cc", "cxx", "kernels"),
    [
        pytest.param("gcc", "g++", "auto", marks=pytest.mark.needs("cmake", "gcc")),
        pytest.param("clang", "clang++", "xnnpack", marks=pytest.mark.needs("cmake", "clang")),
    ],
)
def test_moved_folder_builds_with_cmake(cc, cxx, kernels):
    aotc(DIGITS, "--kernels", kernels)
    shutil.move("digits", "moved élsewhere")
    cmake_build("moved élsewhere", f"-DCMAKE_C_COMPILER={cc}", f"-DCMAKE_CXX_COMPILER={cxx}")

    library = "build/libdigits.a"
    defined = symbols(library, "--defined-only")
    assert set(symbols(library, "--undefined-only")) - set(defined) <= ALLOWED_SYMBOLS
    assert not [name for name, (kind, _) in defined.items() if kind in "bBdD"]
    call(cxx, "-std=c++17", ROOT / "examples/classify.cc", "-Imoved élsewhere", library)
    assert classify_seven("./a.out").startswith("digit 7")


@pytest.mark.needs("make")
def test_two_models_share_an_image_and_an_arena():
    for seed, (name, flag) in enumerate(
        [("a", "--weights-section=.flash.a"), ("b", "--weights-as-array")]
    ):
        aotc(models.save(models.convnet(seed=seed), f"{name}.tflite"), "--kernels=xnnpack", flag)
    Path("main.c").write_text(TWO_MODELS)
    Path("Makefile").write_text(MAKEFILE)
    call("make", "program", "CFLAGS=-Wall -Wextra -Werror", "CXXFLAGS=-Wall -Wextra -Werror")
    call("./program")

    linked = symbols("program")
    kernels = [name for name in linked if "xnn_" in name and not name.startswith("_Z")]
    assert kernels
    assert len({name.partition("xnn_")[2] for name in kernels}) == len(kernels)
    for weights in ("a_weights", "b_weights"):
        kind, address = linked[weights]
        assert (kind, int(address, 16) % 64) == ("R", 0)
    assert ".flash.a" in call("size", "-A", "program").stdout


@pytest.mark.needs("make")
def test_make_rebuilds_every_object_for_another_target():
    model = models.identity((4,))
    Path("Makefile").write_text("include identity/identity.mk\nall: $(IDENTITY_OBJECTS)\n")
    for target, rebuilt in [("scalar", True), ("scalar", False), ("x86-64", True)]:
        aotc(model, "--target", target)
        assert ("identity_weights.S" in call("make").stdout) == rebuilt


def test_weights_of_another_model_are_refused():
    aotc(DIGITS)
    Path("digits_weights.bin").write_bytes(b"stale")
    result = call("cc", "-Idigits", "-c", "digits/digits_weights.S", exits=1)
    assert "does not belong to this model" in result.stderr


def build_objects(folder, *flags):
    """Compiles the sources at the top of the folder, and gives the objects by their stems."""
    sources = [file for file in Path(folder).iterdir() if file.suffix in (".c", ".cc", ".S")]
    for file in sources:
        standard = ["-std=c++17"] if file.suffix == ".cc" else []
        call("cc", *standard, *flags, "-c", file, "-o", file.with_suffix(".o"))
    return {file.stem: file.with_suffix(".o") for file in sources}


@pytest.mark.parametrize("form", [[], ["--weights-as-array"]], ids=["incbin", "array"])
def test_weights_of_the_same_size_do_not_link(form):
    for seed, folder in enumerate(["new", "old"]):
        model = models.save(models.convnet(seed=seed), "m.tflite")
        aotc(model, "--target=scalar", "-o", folder, *form)
    Path("main.c").write_text(RUN_ONCE)
    new, old = build_objects("new", "-flto"), build_objects("old", "-flto")
    call("cc", "-Inew", "main.c", *new.values(), "-lm")
    assert call("./a.out").stdout == "ok\n"
    mixed = new | {"m_weights": old["m_weights"]}
    errors = call("cc", "-Inew", "main.c", *mixed.values(), "-lm", exits=1).stderr
    assert re.search("undefined reference to .m_weights_[0-9a-f]{8}", errors)


def test_swapped_bytes_of_the_same_size_do_not_run():
    for seed, folder in enumerate(["new", "old"]):
        aotc(models.save(models.convnet(seed=seed), "m.tflite"), "--target=scalar", "-o", folder)
    Path("main.c").write_text(RUN_ONCE)
    # A stale file in the working directory is passed over.
    for stale, printed in [("m_weights.bin", "ok"), ("new/m_weights.bin", "the weights are not")]:
        shutil.copy("old/m_weights.bin", stale)
        call("cc", "-Inew", "main.c", *build_objects("new").values(), "-lm")
        assert call("./a.out").stdout.startswith(printed)


@pytest.mark.parametrize(
    ("target", "cc"),
    [
        ("x86-64", "cc"),
        pytest.param("aarch64", "aarch64-linux-gnu-gcc", marks=pytest.mark.needs("aarch64")),
    ],
)
def test_every_shared_symbol_has_the_version_and_the_target(target, cc):
    model = models.save(models.convnet(), "m.tflite")
    aotc(model, "--target", target, "--kernels=xnnpack", "--threads=2")
    version = re.sub(r"\W", "_", aotc("--version").stdout.strip())
    sources = [file for file in Path("m").iterdir() if file.suffix in (".c", ".cc", ".S")]
    call(cc, "-r", "-nostdlib", *sources, "-o", "m.o")
    exported = set(symbols("m.o", "--extern-only", "--defined-only"))
    shared = {name for name in exported if not name.startswith(("m_", "DW.ref."))}
    assert any("xnn_f32_igemm" in name for name in shared)
    assert not [name for name in shared if f"{version}_{target.replace('-', '_')}" not in name]
    assert f"inline namespace {version} " in Path("m/runtime/spin_pool.h").read_text()


def test_licence_ships_with_the_runtime():
    aotc(DIGITS)
    assert "SPDX-License-Identifier: Apache-2.0" in Path("digits/runtime/LICENSE").read_text()
