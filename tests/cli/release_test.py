"""The release archive does the main job from a CMake project, outside the checkout."""

from pathlib import Path

from tests.cli.tools import DIGITS, ROOT, call, classify_seven, cmake_build

PROJECT = f"""
cmake_minimum_required(VERSION 3.16)
project(firmware CXX)
set(CMAKE_CXX_STANDARD 17)
find_package(aotc REQUIRED)
aotc_add_library(digits MODEL "{DIGITS}" RAM_LIMIT ${{limit}} FLASH_LIMIT ${{flash}}
                 TUNING digits.tuning FLAGS --kernels xnnpack)
add_executable(classify "{ROOT}/examples/classify.cc")
target_link_libraries(classify digits)
"""


def test_cmake_function():
    call("tar", "-xf", ROOT / "compiler/integration/aotc.tar.gz")
    Path("CMakeLists.txt").write_text(PROJECT)
    Path("digits.tuning").write_text("aotc-tuning 1\ntarget x86-64\n")
    cmake_build(".", f"-DCMAKE_PREFIX_PATH={Path.cwd() / 'aotc'}", "-Dlimit=64K", "-Dflash=64K")
    assert classify_seven("build/classify").startswith("digit 7")
    assert "does not fit" in call("cmake", "-B", "build", "-Dlimit=16", exits=1).stderr
    too_small = call("cmake", "-B", "build", "-Dlimit=64K", "-Dflash=6K", exits=1)
    assert "code and weights need" in too_small.stderr
    Path("digits.tuning").write_text("aotc-tuning 1\ntarget scalar\n")
    assert "was tuned for" in call("cmake", "-B", "build", exits=1).stderr


def test_cmake_function_takes_a_quantization():
    call("tar", "-xf", ROOT / "compiler/integration/aotc.tar.gz")
    stored = ROOT / "tests/quantize/testdata"
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(firmware CXX)\nfind_package(aotc REQUIRED)\n"
        f'aotc_add_library(tiny MODEL "{stored}/tiny.onnx" QUANTIZATION "{stored}/version_1.txt")\n'
    )
    cmake_build(".", f"-DCMAKE_PREFIX_PATH={Path.cwd() / 'aotc'}")
    assert "TINY_INPUT_SCALE" in next(Path("build").rglob("tiny.h")).read_text()


def test_cmake_function_takes_a_version_a_launcher_and_quoted_flags():
    call("tar", "-xf", ROOT / "compiler/integration/aotc.tar.gz")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(firmware CXX)\n"
        "find_package(aotc ${version} REQUIRED)\n"
        f'aotc_add_library(digits MODEL "{DIGITS}" FLASH_LIMIT 1M FLAGS --dump-ir ir)\n'
    )
    Path("a b.h").touch()
    Path("c d.h").write_text("#include HEADER\n")
    flags = f"""-DCMAKE_CXX_FLAGS=-DHEADER='"a b.h"' -include "{Path.cwd()}/c d.h" """
    found = f"-DCMAKE_PREFIX_PATH={Path.cwd() / 'aotc'}"
    call("cmake", "-B", "build", found, flags, "-Dversion=0.3", env={"CXX": "env c++"})
    assert Path("ir/99-program.ir").exists()
    assert "requested version" in call("cmake", "-B", "build", "-Dversion=99", exits=1).stderr


def test_licence_is_in_the_release():
    call("tar", "-xf", ROOT / "compiler/integration/aotc.tar.gz")
    assert "Apache-2.0" in Path("aotc/share/doc/aotc/LICENSE").read_text()
    others = Path("aotc/share/doc/aotc/THIRD-PARTY-LICENSES").read_text()
    for holder in ("Cincinnati", "Mapbox", "Niels Lohmann", "XNNPACK"):
        assert holder in others


def test_armv7_does_not_default_to_neon():
    call("tar", "-xf", ROOT / "compiler/integration/aotc.tar.gz")
    Path("default.cmake").write_text(
        "include(aotc/lib/cmake/aotc/aotc-config.cmake)\n"
        '_aotc_default_target(target)\nmessage("${target}")\n'
    )
    printed = call("cmake", "-DCMAKE_SYSTEM_PROCESSOR=armv7l", "-P", "default.cmake").stderr
    assert printed == "scalar\n"
