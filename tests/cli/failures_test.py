"""An interrupt, a full disk or a lack of memory leaves everything as it was."""

import resource
import signal
from pathlib import Path

import numpy as np
import pytest

from tests.cli import models
from tests.cli.tools import AOTC, DIGITS, aotc, call, contents, error_of, script

# A library to preload, in which the third call of a function raises a signal.
INTERRUPTING = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
long FUNCTION(void* a, void* b, void* c, void* d) {
  static int calls;
  if (++calls == 3) raise(SIGNAL);
  return ((long (*)(void*, void*, void*, void*))dlsym(RTLD_NEXT, __func__))(a, b, c, d);
}
"""


def interrupt(function, number):
    Path("interrupting.c").write_text(INTERRUPTING)
    defines = [f"-DFUNCTION={function}", f"-DSIGNAL={number}"]
    call("cc", "-w", "-shared", "-fPIC", *defines, "interrupting.c", "-o", "interrupting.so")
    return {
        "env": {"LD_PRELOAD": "./interrupting.so"},
        "preexec_fn": lambda: signal.signal(number, signal.SIG_DFL),
        "exits": -number,
    }


def limit(kind, size):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (size, size))}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_while_files_are_written(number):
    options = interrupt("fwrite", number)
    aotc(models.identity((4,)), "--name", "digits", "-o", "out")
    before = contents(".")
    for folder in ("out", "new/folder"):
        aotc(DIGITS, "-o", folder, **options)
    assert contents(".") == before


def test_an_interrupt_while_files_change_places_waits_for_them_all():
    aotc(models.identity((4,)), "--name", "digits", "-o", "out")
    aotc(DIGITS, "-o", "out", **interrupt("rename", signal.SIGINT))
    aotc(DIGITS, "-o", "fresh")
    assert contents("out") == contents("fresh")


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "identity.tflite", "--reference", "--input", "x.npy", "-o"),
        ("inspect", DIGITS, "--dump-ir"),
    ],
    ids=["run", "dump-ir"],
)
def test_a_full_disk(arguments):
    np.save("x.npy", np.zeros(1000))
    models.identity((1000,))
    aotc(*arguments, "out")
    np.save("x.npy", np.ones(1000))
    if arguments[0] == "inspect":  # Files that are right already would not be written.
        arguments = ("inspect", models.chain([f"layer{i}" for i in range(99)]), "--dump-ir")
    before = contents(".")
    for folder in ("out", "new/folder"):
        assert "File too large" in error_of(*arguments, folder, **limit(resource.RLIMIT_FSIZE, 512))
    assert contents(".") == before


def test_a_full_disk_keeps_the_saved_program():
    # Only the compiler may write large files, and it makes the program larger than any source.
    script(
        "padding",
        'ulimit -f unlimited; c++ "$@" || exit; case "$*" in *--gc-sections\\ *)'
        ' while [ "$1" != -o ]; do shift; done; truncate -s 2M "$2";; esac',
    )
    Path("timer").write_text("earlier")
    message = error_of(
        *("bench", models.identity((4,)), "--target=scalar", "--save-program=timer", "--force"),
        env={"CXX": "./padding"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, -1)),
    )
    assert "timer: File too large" in message
    assert Path("timer").read_text() == "earlier"


def test_standard_output_on_a_full_disk():
    script("full", 'exec "$@" >/dev/full')
    assert "standard output" in call("./full", AOTC, "list", "ops", exits=1).stderr


def test_too_little_memory():
    model = models.identity((1 << 28,))
    assert "out of memory" in error_of("validate", model, **limit(resource.RLIMIT_DATA, 1 << 28))
