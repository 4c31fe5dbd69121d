"""The wheel, as pip installs it, gives the command, the CMake package and the module."""

import copy
import gc
import importlib
import os
import site
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from tests.cli import models
from tests.cli.tools import DIGITS, ROOT, call, cmake_build
from tests.support import litert
from tests.support.quantizer import Kind

(WHEEL,) = ROOT.glob("compiler/integration/*.whl")
PIP = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-cache-dir"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    call(*PIP, "--prefix", folder, WHEEL)
    return folder


@pytest.fixture(scope="module")
def aotc(prefix):
    site.addsitedir(next(prefix.rglob("aotc-*.dist-info")).parent)
    return importlib.import_module("aotc")


def test_the_command_is_installed(prefix):
    assert "digits.h" in call(prefix / "bin/aotc", DIGITS).stdout


@pytest.mark.needs("cmake")
def test_the_cmake_package_is_installed(prefix):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(firmware CXX)\nfind_package(aotc REQUIRED)\n"
        f'aotc_add_library(digits MODEL "{DIGITS}")\n'
    )
    cmake_build(".", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert list(Path("build").rglob("libdigits.a"))


def test_compile_takes_flags_and_gives_the_report(aotc):
    model = models.save(models.convnet(), "-net.tflite")
    passes = ["fuse-clamp", "fold-pad"]
    report = aotc.compile(model, "out", name="n", target="cortex-m4", disable_pass=passes)
    assert (report["target"], Path("out/n.h").exists()) == ("cortex-m4", True)
    assert not {rewrite["name"] for rewrite in report["rewrites"]} & set(passes)
    with pytest.raises(aotc.Error, match="does not fit"):
        aotc.compile(DIGITS, "small", ram_limit=16)
    with pytest.raises(aotc.Error, match="--ram-limit"):
        aotc.compile(DIGITS, "small", ram_limt=16)


@pytest.mark.parametrize("flags", [{}, {"threads": 2}, {"ports": "arena", "kernels": "xnnpack"}])
def test_one_run_and_batches(aotc, flags):
    path = models.save(models.convnet(Kind.FP32), "net.tflite")
    x = np.random.default_rng(0).standard_normal((7, 1, 6, 6, 8))
    (expected,) = litert.run(Path(path).read_bytes(), [np.float32(x)], litert.Kernels.REFERENCE)
    model = aotc.load(path, **flags)
    for part in (np.s_[0], np.s_[:], np.s_[:, 0], np.s_[::-2], np.s_[:0]):
        np.testing.assert_allclose(model(np.float32(x)[part]), expected[part], 1e-4, strict=True)
    np.testing.assert_allclose(model(x[3, 0].tolist()), expected[3], 1e-4, strict=True)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(model, [x] * 50)), [expected] * 50, 1e-4)


def test_arguments_of_other_kinds(aotc):
    models.identity((1, 3))
    (entry,) = (entry for entry in os.scandir() if entry.name == "identity.tflite")
    report = aotc.compile(entry, "out", input_shape={"x": np.array([1, 3])})
    assert report["inputs"][0]["shape"] == [1, 3]
    aotc.compile(entry, "both", target=["aarch64", "cortex-a76"])
    assert "identity_target" in Path("both/identity.h").read_text()
    Path("extra.c").write_text("int extra;")
    assert aotc.load(entry, link="extra.c")([[1, 2, 2**24 + 1]]).tolist() == [1, 2, 2**24]
    with pytest.raises(TypeError, match="path, not its bytes"):
        aotc.load(Path(entry).read_bytes())


def test_either_byte_order_fits_a_quantized_input(aotc):
    model = aotc.load(models.identity((1, 3), np.int16, scale=0.5))
    assert model(np.array([[1, 2, 300]], ">i2")).tolist() == [1, 2, 300]


def test_the_module_finds_its_binary_in_a_target_folder():
    call(*PIP, "--target", "target", WHEEL)
    script = f"import sys; sys.path[:0] = ['target']; import aotc; aotc.compile('{DIGITS}', 'out')"
    call(sys.executable, "-c", script)
    assert Path("out/digits.h").exists()


def test_a_model_gives_back_its_library_and_threads(aotc):
    maps, tasks = Path("/proc/self/maps"), Path("/proc/self/task")
    earlier = set(tasks.iterdir())
    model = aotc.load(DIGITS, name="freed", threads=3)
    model(np.zeros(model.inputs[0].shape))
    workers = set(tasks.iterdir()) - earlier
    assert ("libfreed.so" in maps.read_text(), len(workers)) == (True, 2)
    with pytest.raises(TypeError, match=r"call aotc\.load again"):
        copy.copy(model)
    del model
    assert "libfreed.so" not in maps.read_text()
    # The kernel lists a joined thread for a moment longer.
    deadline = time.monotonic() + 30
    while any(map(Path.exists, workers)):
        assert time.monotonic() < deadline


def test_a_model_in_a_cycle_refuses_a_late_call(aotc):
    class Owner:
        def __del__(self):
            with pytest.raises(aotc.Error, match="unloaded") as caught:
                self.model.reset()
            refusals.append(str(caught.value))

    refusals, owner = [], Owner()
    owner.model, owner.cycle = aotc.load(DIGITS), owner
    del owner
    gc.collect()
    assert len(refusals) == 1


def test_the_child_of_a_fork_runs_the_model_and_exits(aotc):
    script = f"""
        import os, signal, sys, threading
        sys.path[:0] = ["{Path(aotc.__file__).parents[1]}"]
        import aotc, numpy as np
        model = aotc.load("{DIGITS}", threads=3)
        x = np.ones((200, *model.inputs[0].shape), np.int8)
        expected = model(x)
        threading.Thread(target=lambda: [model(x) for _ in range(50)]).start()
        for _ in range(5):
            if os.fork() == 0:
                signal.alarm(60)
                sys.exit(0 if (model(x) == expected).all() else 1)
            assert os.wait()[1] == 0
    """
    call(sys.executable, "-c", textwrap.dedent(script))


def test_each_load_keeps_its_own_state(aotc):
    first, second = (aotc.load(models.accumulator((2,))) for _ in range(2))
    assert first([[1, 2], [3, 4]]).tolist() == [[1, 2], [4, 6]]
    assert second([1, 1]).tolist() == [1, 1]
    assert first([1, 1]).tolist() == [5, 7]
    first.reset()
    assert first([1, 1]).tolist() == [1, 1]


def test_floats_are_quantized_and_wrong_inputs_refused(aotc):
    model = aotc.load(models.identity((1, 3), np.int8, scale=0.5))
    assert (model.inputs[0].scale, model.outputs[0].zero_point) == (0.5, 3)
    with pytest.warns(match="saturate 'x', which holds -65.5 to 62") as caught:
        assert model([[1.0, -1.25, 900]]).tolist() == [5, 1, 127]
    assert caught[0].filename == __file__
    with pytest.raises(TypeError, match=r"takes int8 \(or floats to quantize\), not these uint8"):
        model(np.ones((1, 3), np.uint8))
    with pytest.raises(ValueError, match="NaN"):
        model([[np.nan, 0, 0]])
    with pytest.raises(ValueError, match=r"takes \(1, 3\)"):
        model(np.ones((3, 1), np.int8))
    with pytest.raises(TypeError, match="takes 1 inputs, not 0"):
        model()


def test_several_inputs_hold_the_same_runs(aotc):
    model = aotc.load(models.difference((2,)))
    assert model([[5, 6], [7, 8]], [[1, 2], [4, 4]]).tolist() == [[4, 4], [3, 4]]
    with pytest.raises(ValueError, match="different numbers of runs"):
        model(np.ones((3, 2)), np.ones((2, 2)))
