"""aotc replaces only what it wrote and nobody has changed."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.cli import models
from tests.cli.tools import AOTC, DIGITS, aotc, call, contents, error_of, script
from tests.support.graph import side_by_side

# A command for each kind of output, and a file that it writes.
WRITERS = {
    "compile": ("compile identity.tflite -o out", "out/CMakeLists.txt"),
    "runtime": ("compile identity.tflite -o out", "out/runtime/aotc.h"),
    "run": ("run identity.tflite --reference --input x.npy -o out", "out/output_0.npy"),
    "dump": ("inspect identity.tflite --dump-ir out", "out/00-import.ir"),
    "tune": ("tune identity.tflite --seconds 0 -o out/choices", "out/choices"),
    "save": ("bench identity.tflite --save-program out/timer", "out/timer"),
}
NO_COMPILER = {"CXX": "absent++"}  # A refusal must come before any build.


@pytest.fixture(params=WRITERS)
def writer(request):
    models.identity((4,))
    np.save("x.npy", np.zeros(4))
    command, path = WRITERS[request.param]
    return [*command.split(), "--target=scalar"], Path(path)


def assert_refused(arguments, path):
    before = contents(".")
    message = error_of(*arguments, env=NO_COMPILER)
    assert str(path) in message
    assert contents(".") == before
    return message


def test_only_force_replaces_what_is_the_users(writer):
    arguments, path = writer
    path.parent.mkdir(parents=True)
    path.write_text("mine")
    assert "--force" in assert_refused(arguments, path)
    aotc(*arguments, "--force")

    models.identity((2, 2))
    np.save("x.npy", np.ones((2, 2)))
    aotc(*arguments)
    written = path.read_bytes()
    for edited in (written + b"# Mine.\n", written[:20] + b"~" + written[21:]):
        path.write_bytes(edited)
        assert "--force" in assert_refused(arguments, path)


def test_not_even_force_replaces_the_model(writer):
    arguments, path = writer
    path.parent.mkdir(parents=True)
    Path("identity.tflite").rename(path)
    Path("identity.tflite").symlink_to(path)
    assert "this command reads it" in assert_refused([*arguments, "--force"], path)


def test_only_regular_files_are_replaced(writer):
    arguments, path = writer
    path.parent.mkdir(parents=True)
    os.mkfifo(path)
    assert_refused([*arguments, "--force"], path)
    assert path.is_fifo()


def test_other_inputs_are_safe_too():
    model = models.identity((4,))
    np.save("x.npy", np.zeros(4))
    aotc("run", model, "--reference", "--input", "x.npy", "-o", "out")
    Path("op.c").touch()
    script("board", 'exec "$1"')
    for path, command in {
        "out/output_0.npy": ["run", "--input", "out/output_0.npy", "-o", "out"],
        "op.c": ["bench", "--link", "op.c", "--save-program", "op.c"],
        "board": ["tune", "--runner", "./board", "-o", "board"],
    }.items():
        assert "reads it" in assert_refused([*command, model, "--force"], path)


def test_a_second_model_does_not_remove_the_first():
    aotc(DIGITS, "-o", "out")
    model = models.identity((4,))
    assert "another model" in assert_refused([model, "-o", "out"], "out/digits.cc")
    aotc(model, "-o", "out", "--force")
    aotc(model, "-o", "fresh")
    assert contents("out") == contents("fresh")


def test_a_retrained_model_updates_a_folder_whose_line_endings_changed():
    aotc(models.save(models.convnet(seed=0), "net.tflite"))
    for path in Path("net").rglob("*"):
        if path.is_file() and path.suffix != ".bin":
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    aotc(models.save(models.convnet(seed=1), "net.tflite"))
    aotc("net.tflite", "-o", "fresh")
    assert contents("net") == contents("fresh")


def test_what_version_0_2_wrote_is_updated():
    Path("digits").mkdir()
    for name in ("digits.cc", "stale.h"):
        Path("digits", name).write_text("123456789")
    Path("digits/.aotc-files").write_text("e3069283 digits.cc\ne3069283 stale.h\n")
    aotc(DIGITS)
    aotc(DIGITS, "-o", "fresh")
    assert contents("digits") == contents("fresh")

    tune = ("tune", models.identity((4,)), "--target=scalar", "--seconds=0")
    old = "aotc-tuning 1\r\ntarget x86-64\r\nf32:1x4x4x8:1x4x4x8:window3x3 winograd_f32_4x4\r\n"
    Path("identity.tuning").write_text(old + "# Mine.\n")
    assert_refused(tune, "identity.tuning")
    Path("identity.tuning").write_text(old)
    aotc(*tune)
    aotc("identity.tflite", "--target=scalar", "--tuning", "identity.tuning")


def test_no_stale_results_or_dumps_remain():
    np.save("x.npy", np.zeros((1, 6, 6, 8)))
    two = models.save(side_by_side([models.convnet(), models.convnet()]), "two.tflite")
    run = ("run", "--reference", "--input", "x.npy", "-o", "out")
    aotc(DIGITS, "-o", "out", "--dump-ir", "out")
    aotc(*run, two, "--input", "x.npy")
    assert Path("out/output_1.npy").exists()
    one = models.save(models.convnet(), "one.tflite")
    aotc(*run, one, "--dump-ir", "out")
    aotc(DIGITS)
    new = {"output_0.npy", ".aotc-results", "00-import.ir"}
    assert set(contents("out")) == set(contents("digits")) | new

    np.save("out/output_1.npy", np.zeros(3))
    assert_refused([*run, one], "out/output_1.npy")


@pytest.mark.parametrize("names", [["net"] * 4, ["a", "b", "c", "d"]], ids=["one name", "four"])
def test_compiles_at_once_leave_one_whole_result(names):
    commands, wholes = [], []
    for seed, name in enumerate(names):
        model = models.save(models.convnet(seed=seed), f"{seed}.tflite")
        commands.append([AOTC, model, "--name", name, f"--kernels={['auto', 'xnnpack'][seed % 2]}"])
        call(*commands[-1], "-o", f"whole{seed}")
        wholes.append(contents(f"whole{seed}"))
    for folder in map(str, range(10)):
        processes = [subprocess.Popen([*command, "-o", folder]) for command in commands]
        assert [process.wait() for process in processes].count(0) == names.count(names[0])
        assert contents(folder) in wholes
