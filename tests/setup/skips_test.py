"""A test that did not run is never counted as passed."""

import json
import os
import subprocess
import sys

import pytest

MARKED = """
import subprocess, pytest

@pytest.mark.needs("tool")
def test_marked():
    subprocess.run("true", check=True)

def test_unmarked():
    assert b'needs("tool")' in subprocess.run("true", capture_output=True).stderr
"""


@pytest.mark.parametrize(
    ("some_need", "missing", "printed"),
    [
        (["tool"], [], "2 passed in"),
        (["tool"], ["tool"], "1 passed, 1 deselected in"),
        ([], [], "add ['tool'] to some_need"),
    ],
)
def test_marks(some_need, missing, printed, tmp_path):
    (tmp_path / "marked_test.py").write_text(MARKED)
    table = dict(all_need=[], some_need=some_need, missing=missing, programs={"tool": ["true"]})
    command = [sys.executable, "-m", "pytest", "-p", "third_party.machine.pytest_needs"]
    env = os.environ | {"AOTC_NEEDS": json.dumps(table)}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert printed in result.stdout + result.stderr


@pytest.mark.parametrize(
    ("case", "status", "excused", "build", "line"),
    [
        ("/>", "PASSED", "//b", "SUCCESS", "1 passed, 0 failed, 1 skipped"),
        ("/>", "PASSED", "", "SUCCESS", "1 passed, 1 failed, 0 skipped"),
        ("/>", "PASSED", "//b", "BUILD_FAILURE", "1 passed, 1 failed, 1 skipped"),
        ("/>", "TIMEOUT", "//b", "TESTS_FAILED", "0 passed, 1 failed, 1 skipped"),
        ("><skipped/></testcase>", "PASSED", "//b", "SUCCESS", "0 passed, 1 failed, 1 skipped"),
        ('status="notrun"/>', "PASSED", "//b", "SUCCESS", "0 passed, 1 failed, 1 skipped"),
    ],
)
def test_tally(case, status, excused, build, line, tmp_path):
    xml = tmp_path / "test.xml"
    xml.write_text(f'<testsuite><testcase name="case" {case}</testsuite>')
    results = {
        "testResult": {"testActionOutput": [{"name": "test.xml", "uri": xml.as_uri()}]},
        "testSummary": {"overallStatus": status},
    }
    events = [{"id": {kind: {"label": "//a"}}, kind: body} for kind, body in results.items()]
    events.append({"finished": {"exitCode": {"name": build}}})
    (tmp_path / "host.events").write_text("\n".join(map(json.dumps, events)))
    (tmp_path / "tests").write_text("//a\n//b\n")
    (tmp_path / "excused").write_text(excused)
    command = [sys.executable, ".ci/tally.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.splitlines()[-1] == line
    assert (result.returncode == 0) == (" 0 failed" in line)
