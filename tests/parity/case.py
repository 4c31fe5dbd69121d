"""A generated case, and the registry that the *_cases.py files fill."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from tests.support.graph import Shape, Tensor
from tests.support.network import Network
from tests.support.quantizer import Kind

T = TypeVar("T")
Layers = Callable[..., Tensor | Sequence[Tensor]]

# The other kinds differ from the main ones only in their weights, so they repeat few cases.
ALL_KINDS = tuple(Kind)
MAIN_KINDS = (Kind.FP32, Kind.INT8_PER_CHANNEL, Kind.UINT8)
EIGHT_BIT = (Kind.INT8_PER_CHANNEL, Kind.UINT8)

FUSED_ACTIVATIONS = ("NONE", "RELU", "RELU6", "RELU_N1_TO_1")


@dataclass(frozen=True)
class Case:
    name: str
    layers: Layers
    arguments: tuple[Any, ...]
    kinds: Collection[Kind]
    saturates: bool  # Its outputs are meant to take only a few values.


class Cases(list[Case]):
    def add(
        self, kinds: Collection[Kind], each: Iterable[Any] = ((),), saturates: bool = False
    ) -> Callable[[Layers], Layers]:
        """Registers `layers(net, *arguments)` for each tuple of arguments, or single argument."""

        def register(layers: Layers) -> Layers:
            for item in each:
                arguments = item if isinstance(item, tuple) else (item,)
                name = "_".join([layers.__name__, *map(_label, arguments)])
                self.append(Case(name, layers, arguments, kinds, saturates))
            return layers

        return register


def _label(argument: Any) -> str:
    if isinstance(argument, tuple | list):
        return "x".join(map(_label, argument)) or "scalar"
    return f"{argument:g}" if isinstance(argument, float) else str(argument).lower()


def pick(net: Network, choices: Sequence[T]) -> T:
    return choices[between(net, 0, len(choices) - 1)]


def between(net: Network, low: int, high: int) -> int:
    return int(net.rng.integers(low, high + 1))


def channel_count(net: Network) -> int:
    """Returns 1 to 150: fewer than a vector, around a multiple of 16, or anything."""
    around_tile = 16 * between(net, 1, 9) + between(net, -1, 1)
    return pick(net, [between(net, 1, 8), between(net, 1, 40), around_tile, between(net, 1, 150)])


def image_shape(net: Network, smallest: Sequence[int] = (1, 1), channels: int = 0) -> Shape:
    height, width = (extent + between(net, 0, 10) for extent in smallest)
    return pick(net, [1, 1, 1, 2, 3]), height, width, channels or channel_count(net)
