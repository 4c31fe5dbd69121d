"""Judges the records that .ci/run keeps: tally.py FOLDER [FAILED_STEP...]

The folder holds Bazel's build events as CONFIG.events, the labels of all tests in `tests`, and in
`excused` those that may be skipped. Any other skip is a failure, inside pytest or GoogleTest too.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def skipped_cases(result: dict[str, Any]) -> Iterator[str]:
    for output in result.get("testActionOutput", []):
        if output["name"] == "test.xml":
            for case in ElementTree.parse(unquote(urlparse(output["uri"]).path)).iter("testcase"):
                if case.find("skipped") is not None or case.get("status") == "notrun":
                    yield case.attrib["name"]


def verdicts(events: list[dict[str, Any]]) -> dict[str, str]:
    """What went wrong with each test that ran, by its label. Empty if it passed."""
    found: dict[str, str] = {}
    for event in events:
        if result := event.get("testResult"):
            label = event["id"]["testResult"]["label"]
            if cases := list(skipped_cases(result)):
                found[label] = f"skipped {', '.join(cases)}"
        elif summary := event.get("testSummary"):
            label = event["id"]["testSummary"]["label"]
            status = summary.get("overallStatus", "NO_STATUS")
            found[label] = found.get(label, "") if status == "PASSED" else status
    return found


def main(folder: Path, failed_steps: list[str]) -> int:
    passed, failures = 0, list(failed_steps)
    not_run = set((folder / "tests").read_text().split())
    for path in sorted(folder.glob("*.events")):
        events = [json.loads(line) for line in path.read_text().splitlines()]
        found = verdicts(events)
        not_run -= found.keys()
        problems = [f"{label} ({path.stem}): {why}" for label, why in found.items() if why]
        passed += len(found) - len(problems)
        # A build error outside any test leaves no failing result behind.
        ends = [event["finished"]["exitCode"]["name"] for event in events if "finished" in event]
        failures += problems or ([] if ends == ["SUCCESS"] else [f"the build for {path.stem}"])

    skipped = not_run.intersection((folder / "excused").read_text().split())
    failures += [f"{label}: did not run" for label in sorted(not_run - skipped)]
    for label in sorted(skipped):
        print("SKIPPED", label)
    for failure in failures:
        print("FAILED", failure)
    print(f"{passed} passed, {len(failures)} failed, {len(skipped)} skipped")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
