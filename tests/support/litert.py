"""Runs models on LiteRT."""

import enum
from collections.abc import Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from tests.support.graph import Array

# What LiteRT raises for a model that it cannot load or run.
ERRORS = (RuntimeError, ValueError)


class Kernels(enum.Enum):
    REFERENCE = OpResolverType.BUILTIN_REF
    OPTIMIZED = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    XNNPACK = OpResolverType.BUILTIN


def load(model: bytes, kernels: Kernels) -> Interpreter:
    interpreter = Interpreter(
        model_content=model, num_threads=1, experimental_op_resolver_type=kernels.value
    )
    interpreter.allocate_tensors()
    return interpreter


def run(model: bytes, inputs: Sequence[Array], kernels: Kernels) -> list[Array]:
    """Inputs and outputs have a leading axis of runs; state is carried from run to run."""
    interpreter = load(model, kernels)
    input_details = interpreter.get_input_details()
    output_details = interpreter.get_output_details()
    runs = []
    for values in zip(*inputs, strict=True):
        for detail, value in zip(input_details, values, strict=True):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        runs.append([interpreter.get_tensor(detail["index"]) for detail in output_details])
    return [np.stack(output) for output in zip(*runs, strict=True)]
