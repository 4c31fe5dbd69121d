"""Follows the README from top to bottom: saves its files and runs its commands."""

import os
import re
import shlex
import sys
from pathlib import Path

from tests.cli.tools import AOTC, ROOT, call, script

# What Bazel would build has been built for this test already.
BAZELW = f"""
case "$1 $2 $3" in
  "run //compiler:aotc --") shift 3 && exec {shlex.quote(str(AOTC))} "$@" ;;
  "build //compiler/integration:release ") ln -s {shlex.quote(str(ROOT))} bazel-bin ;;
  "test //... ") ;;
  *) echo "unknown to the test: bazelw $*" >&2 && exit 1 ;;
esac
"""


def test_the_commands_work_in_order():
    home = Path.cwd()
    Path("checkout").mkdir()
    script("checkout/bazelw", BAZELW)
    Path("checkout/examples").symlink_to(ROOT / "examples")
    commands = ""
    readme = (ROOT / "README.md").read_text()
    for language, text in re.findall(r"^```(\w+)\n(.*?)^```", readme, re.DOTALL | re.MULTILINE):
        if language == "sh":
            commands += text
        else:  # A file, which names itself in its first comment.
            name = re.match(r"(?:#|//) ([\w.]+)", text)[1]
            commands += f"printf %s {shlex.quote(text)} >{name}\n"

    env = {"HOME": str(home), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = call("bash", "-ec", commands, env=env, cwd="checkout", input="")
    assert Path("checkout/digits/report.html").exists()
    assert "GMAC/s" in result.stdout
    assert "the bottom is brighter" in result.stderr  # Where QEMU sends semihosting's output.
