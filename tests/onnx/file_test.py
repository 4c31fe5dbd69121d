"""What the flags do to an ONNX file, and which files are refused."""

import os
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

from tests.onnx import models
from tests.onnx.model_folder import list_models
from tests.onnx.models import Model
from tests.support import aotc

EVALUATOR = ["--reference"]
TWICE = """
#include "runtime/aotc.h"
int twice(const aotc_custom_call* call) {
  for (size_t i = 0; i < call->outputs[0].elements; ++i)
    ((float*)call->outputs[0].data)[i] = 2 * ((const float*)call->inputs[0].data)[i];
  return 0;
}
"""


def refusal(proto, *flags):
    with models.saved(proto) as path, pytest.raises(aotc.RefusedError) as error:
        aotc.compile_model(path, flags)
    return str(error.value)


def accumulator():
    m = Model()
    total = m.op("Add", m.input((2,), "x"), m.input((2,), "before"))
    return m.output(m.op("Neg", total), total), total


def test_a_pair_becomes_state():
    m, total = accumulator()
    x = m.normal(4, 2)
    with models.saved(m.proto()) as path:
        (found,) = aotc.run(path, [x], ["--state", f"before={total}"])
    np.testing.assert_allclose(found, -x.cumsum(0), rtol=1e-6)
    assert 'the inputs are "x", "before"' in refusal(m.proto(), "--state", f"h={total}")
    m.output(m.op("Concat", "x", "x", axis=0))
    assert "cannot feed" in refusal(m.proto(), "--state", f"before={m.outputs[-1].name}")


def test_cuts():
    m = Model()
    inner = m.op("Relu", m.input((2, 3)))
    wanted = m.op("Neg", inner)
    m.output(m.op("Det", wanted))
    assert "--custom-op Det=FUNCTION" in refusal(m.proto())
    x = m.normal(2, 3)
    (found,) = models.run(m.proto(), [x], [*EVALUATOR, "--inputs", inner, "--outputs", wanted])
    np.testing.assert_array_equal(found, -x)


def test_open_shapes():
    m = Model()
    m.output(m.op("Add", *(m.input((1, 5), name, ["batch", "time"]) for name in "ab")))
    assert "--input-shape a=1,64" in refusal(m.proto())
    models.check(m, [*EVALUATOR, "--input-shape", "a=1,5"])


def test_a_c_function_stands_for_an_op(tmp_path):
    m = Model()
    y = m.op("own.Twice", m.input(np.float32([1, 2, 3])))
    flags = ["--custom-op", "own.Twice=twice"]
    assert f"--result-shape {y}=SIZE" in refusal(m.output(y).proto(), *flags)
    (tmp_path / "twice.c").write_text(TWICE)
    flags += ["--result-shape", f"{y}=3", "--link", str(tmp_path / "twice.c")]
    np.testing.assert_array_equal(models.run(m.proto(), list(m.feeds.values()), flags), [[2, 4, 6]])


def external(folder, location, offset=4):
    """Saves a model that adds the three floats at this place to its input."""
    m = Model()
    m.output(m.op("Add", m.input((3,)), m.normal(3)))
    tensor = m.initializers[0]
    onnx.external_data_helper.set_external_data(tensor, location, offset, 12)
    tensor.ClearField("raw_data")
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(m.proto().SerializeToString())
    return folder / "model.onnx"


def test_external_data_is_read_from_under_the_folder(tmp_path):
    path = external(tmp_path / "real", "data/weights")
    (tmp_path / "real/data").mkdir()
    np.float32([9, 1, 2, 3]).tofile(tmp_path / "real/data/weights")
    (tmp_path / "sandbox/data").mkdir(parents=True)
    for name in ("model.onnx", "data/weights"):
        (tmp_path / "sandbox" / name).symlink_to(tmp_path / "real" / name)
    for model in (path, tmp_path / "sandbox/model.onnx"):
        found = aotc.run(model, [np.zeros((1, 3), np.float32)], EVALUATOR)
        np.testing.assert_array_equal(found, [[[1, 2, 3]]])


@pytest.mark.parametrize(
    ("location", "offset", "reason"),
    [
        ("../private", 0, "not under the model's folder"),
        ("{root}/private", 0, "not under the model's folder"),
        ("link", 0, "not under the model's folder"),
        ("up/private", 0, "not under the model's folder"),
        ("pipe", 0, "not a regular file"),
        ("absent", 0, "Put that file beside the model"),
        ("short", 8, "has 8 bytes of data"),
        ("short", 99, "offset"),
    ],
)
def test_other_external_data_is_refused(location, offset, reason, tmp_path):
    path = external(tmp_path / "model", location.format(root=tmp_path), offset)
    (tmp_path / "private").write_bytes(bytes(16))
    path.with_name("short").write_bytes(bytes(16))
    path.with_name("link").symlink_to(tmp_path / "private")
    path.with_name("up").symlink_to(tmp_path)
    os.mkfifo(path.with_name("pipe"))
    with pytest.raises(aotc.RefusedError, match=reason):
        aotc.compile_model(path)


def test_all_refusals_come_at_once():
    m = Model()
    x = m.input((2, 2))
    m.output(
        m.op("Tanh", m.op("Det", x)),
        m.op("Relu", x, slope=2),
        m.op("Reshape", x, m.input(np.int64([4]))),
        m.op("Cast", x, to=onnx.TensorProto.DOUBLE),
    )
    message = refusal(m.proto())
    for part in ("(Det)", 'attribute "slope"', "the shape must be a constant", "float64"):
        assert part in message
    assert "Tanh" not in message


def calls(depth, width):
    """Each function calls the next one `width` times."""
    m = Model()
    proto = m.output(m.op("own.F0", m.input((1,)))).proto()
    for i in range(depth):
        op, domain = (f"F{i + 1}", "own") if i + 1 < depth else ("Neg", "")
        nodes = [
            helper.make_node(op, [f"x{n}"], [f"x{n + 1}"], domain=domain) for n in range(width)
        ]
        proto.functions.append(
            helper.make_function("own", f"F{i}", ["x0"], [f"x{width}"], nodes, [])
        )
    return proto


def test_limits():
    assert "nest more than 16 deep" in refusal(calls(17, 1))
    assert "passes the limit of 1048576 nodes" in refusal(calls(12, 10))
    m = Model()
    m.output(m.op("Expand", m.input((1,)), [1 << 20, 1 << 20]))
    assert "2 GiB" in refusal(m.proto())
    old = Model(opset=6)
    old.output(old.op("PRelu", old.input((1, 8, 8, 8)), old.normal(8)))
    assert "need opset 7" in refusal(old.proto())
    m = Model(opset=99)
    assert "opset 99" in refusal(m.output(m.input((1,))).proto())
    m = Model()
    m.nodes += [helper.make_node("Neg", [a], [b]) for a, b in ("ab", "ba")]
    assert "depends on itself" in refusal(m.output("a").proto())


def test_nodes_may_come_in_any_order():
    m, _ = accumulator()
    m.nodes.reverse()
    models.check(m, EVALUATOR)


def ties_in_order(found, expected, scores):
    """A detector's rows whose scores differ by rounding alone may come in either order."""
    best_first = expected[scores][0]
    if best_first.ndim != 1 or (np.diff(best_first) > 0).any():
        return found, expected
    tie = np.cumsum(-np.diff(best_first, prepend=best_first[0]) > 1e-5 * best_first)

    def ordered(outputs):
        order = np.lexsort((sum(y.reshape(len(tie), -1).sum(axis=1) for y in outputs), tie))
        return [y[:, order] for y in outputs]

    return [y[None] for y in ordered([y[0] for y in found])], ordered(expected)


@pytest.mark.needs("models", "models-onnx")
def test_real_models():
    entries = list_models(Path(os.environ["AOTC_MODELS"]).parent / "onnx")
    assert entries
    for entry in entries:
        session = models.session(entry.path)
        feeds = entry.feeds(session)
        found = aotc.run(entry.path, [x[None] for x in feeds.values()], [*EVALUATOR, *entry.flags])
        expected = session.run(None, feeds)
        if "scores" in (names := [port.name for port in session.get_outputs()]):
            found, expected = ties_in_order(found, expected, names.index("scores"))
        for (ours,), theirs in zip(found, expected, strict=False):
            real = ours[: found[-1][0]] if len(found) > len(expected) else ours
            limit = 1e-3 * np.abs(theirs).max(initial=0) + 1e-6
            np.testing.assert_allclose(real, theirs, atol=limit, err_msg=entry.path.name)
