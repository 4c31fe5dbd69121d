"""LiteRT's own AArch64 build, from its wheel."""

import hashlib
import os
import subprocess
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from tests.benchmarks import timers
from tests.benchmarks.traces import Trace

PACKAGE = "ai-edge-litert"
CXX = "aarch64-linux-gnu-g++"
_DOT = "atomics fphp asimdhp asimdrdm asimddp"


@dataclass(frozen=True)
class Core:
    qemu_cpu: str
    llvm_model: str
    # As Linux shows them. LiteRT picks its kernels by these.
    part: int
    features: str = ""


# By aotc's target. LLVM prices the Cortex-A76 well only under the name of its server twin.
CORES = {
    "cortex-a76": Core("cortex-a76", "neoverse-n1", 0xD0B, _DOT),
    "cortex-a55": Core("cortex-a76", "cortex-a55", 0xD05, _DOT),
    "cortex-a53": Core("cortex-a53", "cortex-a53", 0xD03),
    "aarch64-i8mm": Core("max,sve=off,sme=off", "neoverse-n2", 0xD49, f"{_DOT} i8mm"),
}


class ArmLiteRt:
    """Keeps the library, and what it executed for each model, in this user's cache."""

    def __init__(self, folder: Path) -> None:
        version = metadata.version(PACKAGE)
        cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "aotc")
        self._cache = cache / f"litert-aarch64-{version}"
        self._folder = folder
        self.library = self._cache / "libLiteRt.so"
        if not self.library.exists():
            self._download(f"{PACKAGE}=={version}")
        self.timer = timers.build(
            *("litert_timer.cc", folder, CXX, "-no-pie", f"-L{self._cache}", "-lLiteRt"),
            *("-Wl,-rpath,$ORIGIN", f"-Wl,-rpath,{self._cache}"),
        )

    def _download(self, requirement: str) -> None:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", requirement]
        only = ["--only-binary=:all:", "--platform", "manylinux_2_27_aarch64"]
        subprocess.run([*pip, *only, "--dest", self._folder], check=True)
        with zipfile.ZipFile(next(self._folder.glob("*.whl"))) as wheel:
            self._cache.mkdir(parents=True, exist_ok=True)
            partial = self.library.with_suffix(".part")
            partial.write_bytes(wheel.read(f"ai_edge_litert/{self.library.name}"))
            partial.replace(self.library)

    def trace(self, model: Path, target: str, plugin: Path) -> Trace:
        """The second run, since the first also allocates."""
        key = hashlib.sha256(model.read_bytes() + plugin.read_bytes()).hexdigest()[:32]
        report = self._cache / f"{key}.{target}"
        if not report.exists():
            core, partial = CORES[target], Path(f"{report}.part")
            qemu = ["qemu-aarch64", "-L", self._root(target), "-cpu", core.qemu_cpu]
            watched = ["-plugin", f"{plugin},report={partial}", self.timer, model, "0"]
            subprocess.run(list(map(str, qemu + watched)), check=True, capture_output=True)
            partial.replace(report)
        return Trace.read(report)

    def _root(self, target: str) -> str:
        """QEMU looks for files here first, so LiteRT reads of this core."""
        core, root = CORES[target], Path(tempfile.mkdtemp(dir=self._folder))
        (root / "proc").mkdir()
        (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")
        facts = {
            "Features": f"fp asimd crc32 {core.features}",
            "CPU implementer": "0x41",
            "CPU architecture": "8",
            "CPU variant": "0x1",
            "CPU part": hex(core.part),
            "CPU revision": "0",
        }
        each = "".join(f"{name}\t: {value}\n" for name, value in facts.items())
        listing = "".join(f"processor\t: {i}\n{each}\n" for i in range(os.cpu_count() or 1))
        (root / "proc/cpuinfo").write_text(listing)
        return str(root)
