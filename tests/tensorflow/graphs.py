"""Builds frozen graphs from small cases, and compares aotc's results with TensorFlow's."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tests.support import aotc
from tests.support.graph import Array
from tests.support.numeric_rule import Expectation

EVALUATOR = ("--reference",)
GENERATED_CODE = ()


@dataclass(frozen=True)
class Case:
    name: str
    inputs: Sequence[Array]
    build: Callable[..., Any]  # From one placeholder for each input to a tensor, or a list.
    # The same result in ops that TensorFlow's CPU kernels can run, where they refuse `build`.
    reference: Callable[..., Any] | None = None


@dataclass(frozen=True)
class Frozen:
    graph: Any
    feeds: dict[str, Array]
    outputs: dict[str, str]  # Tensor name to case name.

    def write(self, folder: Path) -> Path:
        path = folder / "model.pb"
        path.write_bytes(self.graph.SerializeToString())
        return path


def freeze(cases: Sequence[Case], as_reference: bool = False) -> Frozen:
    """Puts the cases side by side in one graph, since each run of aotc has a fixed cost."""
    feeds, outputs = {}, {}
    with tf.Graph().as_default() as graph:
        for case in cases:
            placeholders = [tf.compat.v1.placeholder(x.dtype, x.shape) for x in case.inputs]
            feeds |= {p.name: x for p, x in zip(placeholders, case.inputs, strict=True)}
            build = case.reference if as_reference and case.reference else case.build
            for result in tf.nest.flatten(build(*placeholders)):
                outputs[tf.identity(result, name="out").name] = case.name
    return Frozen(graph.as_graph_def(), feeds, outputs)


def open_session(graph_def: Any) -> Any:
    """It runs each op as it is written, without TensorFlow's own rewrites."""
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=1)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph, config=config)


def run_tensorflow(graph_def: Any, feeds: dict[str, Array], outputs: Sequence[str]) -> list[Array]:
    with open_session(graph_def) as session:
        return [np.asarray(result) for result in session.run(list(outputs), feeds)]


def run_aotc(model: Path, inputs: Sequence[Array], flags: Sequence[str]) -> list[Array]:
    return [runs[0, ...] for runs in aotc.run(model, [x[np.newaxis] for x in inputs], flags)]


def mismatches(
    cases: Sequence[Case], folder: Path, engine: Sequence[str], strip_defaults: bool = False
) -> list[str]:
    model, reference = freeze(cases), freeze(cases, as_reference=True)
    if strip_defaults:
        exported = tf.compat.v1.train.export_meta_graph(
            graph_def=model.graph, graph=tf.Graph(), strip_default_attrs=True
        )
        model.graph.CopyFrom(exported.graph_def)
    expected = run_tensorflow(reference.graph, reference.feeds, list(reference.outputs))
    flags = [*engine, "--inputs", ",".join(model.feeds), "--outputs", ",".join(model.outputs)]
    actual = run_aotc(model.write(folder), list(model.feeds.values()), flags)
    failures = []
    for name, wanted, got in zip(model.outputs.values(), expected, actual, strict=True):
        if not (verdict := Expectation(wanted).judge(got)).passed:
            failures.append(f"{name}: {verdict}")
    return failures
