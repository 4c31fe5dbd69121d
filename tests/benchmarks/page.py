"""Lets each benchmark write its own section of docs/performance.md."""

import argparse
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from tests.support import aotc, manual

PAGE = "performance.md"


def parse_arguments(
    parser: argparse.ArgumentParser, choosing: Iterable[str] = ()
) -> argparse.Namespace:
    """Adds --publish. A section has one method, so only the `choosing` options may come with it."""
    parser.add_argument("--publish", action="store_true", help=f"rewrite a section of docs/{PAGE}")
    args = parser.parse_args()
    for name, value in vars(args).items():
        if (
            args.publish
            and name not in ("publish", *choosing)
            and value != parser.get_default(name)
        ):
            parser.error(f"--publish has its own settings; leave out --{name.replace('_', '-')}")
    return args


def this_machine() -> str:
    cpu = dict(re.findall(r"^(.+?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    kind = "virtual cores" if "hypervisor" in cpu.get("flags", "") else "cores"
    name = cpu.get("model name", os.uname().machine)
    return f"{name} with {os.cpu_count()} {kind} (target `{aotc.host_target()}`)"


def version_of(program: str) -> str:
    text = subprocess.check_output([program, "--version"], text=True)
    numbers = re.findall(r"\d+\.\d+\.\d+", text)
    return f"{Path(program).name} {numbers[0]}"


def section(command: str, method: str, setup: Sequence[str], results: Sequence[str]) -> str:
    """`setup` names the machine and the versions. `results` are tables and paragraphs."""
    measured = f"Measured with: {'; '.join(setup)}."
    return "\n\n".join(
        [
            f"```sh\n./bazelw run {command} --publish\n```",
            *map(manual.paragraph, (method, measured)),
            *results,
        ]
    )


def replace_section(page: str, name: str, text: str) -> str:
    begin, end = f"<!-- begin {name} -->\n", f"<!-- end {name} -->\n"
    before, _, rest = page.partition(begin)
    _, found, after = rest.partition(end)
    if not found:
        raise SystemExit(f"docs/{PAGE} needs the lines\n{begin}{end}")
    return f"{before}{begin}\n{text}\n\n{end}{after}"


def publish(
    name: str, command: str, method: str, setup: Sequence[str], results: Sequence[str]
) -> None:
    path = manual.folder() / PAGE
    text = section(command, method, [version_of(os.environ["AOTC"]), *setup], results)
    path.write_text(replace_section(path.read_text(), name, text))
    print(f"Wrote the section {name} of {path}")
