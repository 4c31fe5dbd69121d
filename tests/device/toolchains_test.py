"""Builds and runs generated code with the machine's own compilers, as a user would."""

import getpass
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

AOTC = Path(os.environ["AOTC"]).absolute()
MODEL = Path("examples/digits.tflite").absolute()
RUNNER = Path("tests/device/run_on_board.sh").absolute()
SSHD = "/usr/sbin/sshd"


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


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


@needs("arm-none-eabi-g++", "qemu-system-arm")
@pytest.mark.parametrize("target", ["cortex-m7", "cortex-m33"])
def test_other_microcontrollers(target):
    assert "identical" in call(AOTC, "validate", MODEL, "--target", target).stdout


@needs("aarch64-linux-gnu-g++", "make")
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


@needs("arm-none-eabi-g++", "qemu-system-arm", "make")
def test_firmware_example(tmp_path):
    assert "digit 7\n" in make_example("cortex_m4", tmp_path).stderr


@needs("aarch64-linux-gnu-g++", "qemu-aarch64", "make")
def test_linux_example(tmp_path):
    assert "digit 7," in make_example("linux_aarch64", tmp_path).stdout


@pytest.fixture(params=["local shell", "ssh on loopback"])
def board(request, tmp_path):
    """A remote shell command. The ssh server takes one connection and one fresh key."""
    if request.param == "local shell":
        yield ["sh", "-c"]
        return
    if not Path(SSHD).exists():
        pytest.skip("needs openssh-server")
    if os.getuid() == 0 and Path("/proc/self/setgroups").read_text().strip() == "deny":
        pytest.skip("as root in a sandbox, sshd cannot drop its privileges")
    key = tmp_path / "key"
    call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    settings = [
        f"AuthorizedKeysFile={key}.pub",
        "StrictModes=no",
        "AuthenticationMethods=publickey",
    ]
    server = [SSHD, "-i", "-e", "-f", os.devnull, "-h", key, *(f"-o{s}" for s in settings)]
    if problem := subprocess.run([*server, "-t"], capture_output=True, text=True).stderr:
        pytest.skip(f"sshd cannot run here: {problem}")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(120)

        def serve():
            with listener.accept()[0] as connection:
                subprocess.run(server, stdin=connection, stdout=connection)

        thread = threading.Thread(target=serve)
        thread.start()
        port = listener.getsockname()[1]
        known = tmp_path / "known_hosts"
        known.write_text(f"[127.0.0.1]:{port} {Path(f'{key}.pub').read_text()}")
        client = ["ssh", "-F", os.devnull, "-i", key, "-p", port, f"-oUserKnownHostsFile={known}"]
        yield [*client, "-oBatchMode=yes", "-oIdentitiesOnly=yes", f"{getpass.getuser()}@127.0.0.1"]
        thread.join()


def test_board_runner_runs_a_model(board):
    runner = " ".join(map(str, [RUNNER, *board]))
    result = call(AOTC, "validate", MODEL, "--target", "scalar", "--runner", runner)
    assert "identical" in result.stdout


def test_board_runner_reports_failure_and_cleans_up(board, tmp_path):
    program = tmp_path / "a program"
    program.write_text('#!/bin/sh\necho "$0"\nexit 7\n')
    copy = Path(call(RUNNER, *board, program, exits=7).stdout.strip())
    assert copy != program
    assert not copy.exists()
