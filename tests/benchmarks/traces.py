"""What one run executed under QEMU, and an estimate of its cycles on an AArch64 core."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from tests.benchmarks import timers

LLVM_MCA = "llvm-mca-19"
_LLVM_MC = "llvm-mc-19"
_PRICED_SHARE = 0.99  # Of the instructions. The rest are taken to cost the same on average.
_ITERATIONS = 20


@dataclass(frozen=True)
class Block:
    """Instructions up to a branch."""

    runs: int
    length: int
    address: int
    function: str
    code: bytes

    @property
    def instructions(self) -> int:
        return self.runs * self.length


@dataclass(frozen=True)
class Trace:
    blocks: list[Block]
    stack_bytes: int

    @staticmethod
    def read(report: Path) -> "Trace":
        stack, *lines = report.read_text().splitlines()
        blocks = [
            Block(int(runs), int(length), int(address), function, bytes.fromhex(code))
            for runs, length, address, function, code in map(str.split, lines)
        ]
        return Trace(blocks, int(stack))

    @property
    def instructions(self) -> int:
        return sum(block.instructions for block in self.blocks)

    def instructions_by_function(self) -> dict[str, float]:
        return by_function({block: block.instructions for block in self.blocks})

    def cycles(self, core: str) -> dict[Block, float]:
        """Prices each block as if it looped, with every load from the first-level cache."""
        total, covered, hot = self.instructions, 0, []
        for block in sorted(rejoined(self.blocks), key=lambda block: -block.instructions):
            if covered >= _PRICED_SHARE * total:
                break
            hot.append(block)
            covered += block.instructions
        prices = _price(disassemble(hot), core)
        return {b: b.runs * price * total / covered for b, price in zip(hot, prices, strict=True)}


def rejoined(blocks: list[Block]) -> list[Block]:
    """Undoes QEMU's cuts of long blocks and at page ends, whose halves would be priced as loops."""
    by_address: dict[int, Block] = {}
    for block in blocks:
        earlier = by_address.get(block.address)
        by_address[block.address] = replace(
            block, runs=block.runs + (earlier.runs if earlier else 0)
        )
    for address in sorted(by_address, reverse=True):
        head = by_address[address]
        tail = by_address.get(address + len(head.code))
        if tail and tail.runs >= head.runs and not _is_branch(head.code[-4:]):
            length, code = head.length + tail.length, head.code + tail.code
            by_address[address] = replace(head, length=length, code=code)
            by_address[tail.address] = replace(tail, runs=tail.runs - head.runs)
    return [block for block in by_address.values() if block.runs > 0]


def _is_branch(instruction: bytes) -> bool:
    word = int.from_bytes(instruction, "little")
    return word >> 26 & 7 == 5 and word >> 24 != 0xD5  # System instructions share the group.


def build_plugin(folder: Path) -> Path:
    return timers.build("instruction_counts_plugin.cc", folder, "c++", "-shared", "-fPIC")


def by_function(costs: Mapping[Block, float]) -> dict[str, float]:
    totals: dict[str, float] = defaultdict(float)
    for block, cost in costs.items():
        totals[block.function] += cost
    return totals


def print_functions(costs: Mapping[str, float]) -> None:
    """Leaves out those below 0.5%."""
    least = sum(costs.values()) / 200
    ranked = sorted(costs.items(), key=lambda item: -item[1])
    text = "".join(f"{cost:>16,.0f}  {name}\n" for name, cost in ranked if cost > least)
    print(re.sub(r"aotc::rt::\w+::", "", _filter(text, "c++filt", "-p")), end="")


def disassemble(blocks: list[Block]) -> list[list[str]]:
    text = " ".join(f"{byte:#04x}" for block in blocks for byte in block.code)
    listing = _filter(text, _LLVM_MC, "--disassemble", "-triple=aarch64", "-mattr=+all")
    lines = iter(re.findall(r"^\s*([a-z].*)", listing, re.MULTILINE))
    return [[next(lines) for _ in range(block.length)] for block in blocks]


def _price(blocks: list[list[str]], core: str) -> list[float]:
    # llvm-mca gives every call a latency of 100 cycles.
    source = "".join("\n".join(["# LLVM-MCA-BEGIN", *b, "# LLVM-MCA-END\n"]) for b in blocks)
    report = _filter(
        re.sub(r"^(bl|blr|br|ret)\b.*", "nop", source, flags=re.MULTILINE),
        *(LLVM_MCA, "-mtriple=aarch64", f"-mcpu={core}", "-mattr=+lse,+rdm"),
        *(f"-iterations={_ITERATIONS}", "-all-views=false", "-summary-view"),
        "-skip-unsupported-instructions=any",
    )
    return [int(total) / _ITERATIONS for total in re.findall(r"Total Cycles:\s+(\d+)", report)]


def _filter(text: str, *command: str) -> str:
    return subprocess.run(command, input=text, text=True, check=True, capture_output=True).stdout
