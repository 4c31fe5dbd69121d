"""run_on_board.sh as a --runner."""

import getpass
import os
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from tests.cli.tools import DIGITS, ROOT, aotc, call

RUNNER = ROOT / "tests/device/run_on_board.sh"
SSHD = "/usr/sbin/sshd"


@pytest.fixture(params=["local shell", pytest.param("ssh", marks=pytest.mark.needs("ssh"))])
def board(request, tmp_path):
    """A remote shell command. The ssh server takes one connection and one fresh key."""
    if request.param == "local shell":
        yield ["sh", "-c"]
        return
    key = tmp_path / "key"
    call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    settings = [
        f"AuthorizedKeysFile={key}.pub",
        "StrictModes=no",
        "AuthenticationMethods=publickey",
    ]
    server = [SSHD, "-i", "-e", "-f", os.devnull, "-h", key, *(f"-o{s}" for s in settings)]
    call(*server, "-t")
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
    result = aotc("validate", DIGITS, "--target", "scalar", "--runner", runner)
    assert "identical" in result.stdout


def test_board_runner_reports_failure_and_cleans_up(board, tmp_path):
    program = tmp_path / "a program"
    program.write_text('#!/bin/sh\necho "$0"\nexit 7\n')
    copy = Path(call(RUNNER, *board, program, exits=7).stdout.strip())
    assert copy != program
    assert not copy.exists()
