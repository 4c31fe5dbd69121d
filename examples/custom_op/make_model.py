"""Writes the example's model: SoftClip(4 * x) + 1."""

import argparse
import struct

from tests.support.graph import pack
from tests.support.model_folder import caller_path
from tests.tflite_ops.cases import FLOAT, Cases


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=caller_path)
    graph, shape = Cases(), (1, 8)
    x = graph.op("MUL", [graph.input(shape), graph.constant(4, FLOAT)], result=graph.tensor(shape))
    x = graph.op("SoftClip", [x], struct.pack("<f", 2), graph.tensor(shape))
    graph.case("ADD", [x, graph.constant(1, FLOAT)], result=graph.tensor(shape))
    parser.parse_args().output.write_bytes(pack(graph.model()))


if __name__ == "__main__":
    main()
