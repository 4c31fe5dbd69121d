"""Measures the time and memory that compiling takes, as models grow."""

import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from tests.support.graph import Graph, Operator, Tensor, options

_MEGABYTE = 1 << 20


def dense_layers(layers: int, width: int) -> Graph:
    """Each layer is a dense node, a tanh and a residual addition, and has weights of its own."""
    rng = np.random.default_rng(0)
    x = Tensor("x", (1, width))
    graph = Graph([x])
    for i in range(layers):
        weights = Tensor(f"w{i}", (width, width), data=rng.random((width, width), np.float32))
        dense, curved, y = (Tensor(f"{name}{i}", x.shape) for name in ("dense", "tanh", "sum"))
        graph.operators += [
            Operator("FULLY_CONNECTED", [x, weights, None], dense, options("FullyConnected")),
            Operator("TANH", [dense], curved),
            Operator("ADD", [curved, x], y),
        ]
        x = y
    graph.outputs = [x]
    return graph


def measure(layers: int, width: int) -> str:
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "model.tflite")
        megabytes = model.write_bytes(dense_layers(layers, width).serialize()) / _MEGABYTE
        command = ["time", "-f", "%U %S %M", os.environ["AOTC"], str(model), "-o", f"{name}/out"]
        result = subprocess.run(command, capture_output=True, text=True, check=True)
    user, system, kilobytes = map(float, result.stderr.splitlines()[-1].split())
    return (
        f"{3 * layers:6} nodes {megabytes:6.1f} MB: {user + system:5.1f} s of CPU, "
        f"{kilobytes / 1024:5.0f} MB at the peak"
    )


if __name__ == "__main__":
    for size in ((667, 16), (6667, 16), (3, 2048), (31, 2048), (1, 11400)):
        print(measure(*size), flush=True)
