"""The models that a benchmark can name: those of a folder, and generated ones."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from tests.benchmarks.generated_models import GENERATORS
from tests.support.model_folder import list_models

# The limits under which these models are published, in bytes.
RAM_LIMITS = {
    "mlperf_kws_int8": 10_000,
    "mlperf_resnet_int8": 20_000,
    "mlperf_vww_int8": 24_000,
    "mobilenet_v2_224_uint8": 188_000,
}


class Models:
    """Finds only those whose names match a pattern."""

    def __init__(
        self,
        given: Path,
        pattern: str,
        scratch: Path,
        generators: Mapping[str, Callable[[], bytes]] = GENERATORS,
    ) -> None:
        entries = [entry for entry in list_models(given) if not entry.must_be_refused]
        self._paths = {entry.name: entry.path for entry in entries}
        self._pattern = pattern
        self._scratch = scratch
        self._generators = generators
        self.in_folder = list(self._paths)
        self.suite = sorted([*(e.name for e in entries if e.in_speed_suite), *GENERATORS])

    def find(self, names: Sequence[str]) -> Iterator[Path]:
        for name in filter(re.compile(self._pattern).search, names):
            if name not in self._paths and (generate := self._generators.get(name)):
                self._paths[name] = self._scratch / f"{name}.tflite"
                self._paths[name].write_bytes(generate())
            if name in self._paths:
                yield self._paths[name]
