"""Random forms of the ops whose node tests cover few, against ONNX Runtime."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.onnx import models
from tests.onnx.models import Model, check
from tests.support import aotc

EVALUATOR = ["--reference"]


def numbers(m, count, low, high):
    return m.rng.integers(low, high + 1, count).tolist()


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_convolutions(axes):
    m = Model(seed=axes)
    for _ in range(12):
        (groups,), size = numbers(m, 1, 1, 3), numbers(m, axes, 1, 3)
        depth, channels = numbers(m, 2, 1, 2)
        x = m.input((2, groups * depth, *numbers(m, axes, 5, 7)))
        strides = numbers(m, axes, 1, 3)
        window = {"strides": strides, "dilations": numbers(m, axes, 1, 2), "group": groups}
        window["pads"] = numbers(m, 2 * axes, 0, 2)
        bias = m.normal(groups * channels)
        m.output(m.op("Conv", x, m.normal(groups * channels, depth, *size), bias, **window))
        extra = [int(m.rng.integers(stride)) for stride in strides]
        weights = m.normal(groups * depth, channels, *size)
        m.output(m.op("ConvTranspose", x, weights, bias, output_padding=extra, **window))
    check(m, EVALUATOR)


@pytest.mark.parametrize("axes", [1, 2, 3])
def test_pools(axes):
    m = Model(seed=axes)
    for i in range(16):
        x = m.input((2, 2, *numbers(m, axes, 4, 8)))
        window = {"kernel_shape": numbers(m, axes, 2, 3), "strides": numbers(m, axes, 1, 3)}
        window |= {"pads": numbers(m, 2 * axes, 0, 1), "ceil_mode": i % 2}
        m.output(m.op("AveragePool", x, count_include_pad=i // 2 % 2, **window))
        m.output(*m.ops("MaxPool", 2, x, **window))
    check(m, EVALUATOR)


def test_resize():
    m = Model()
    modes = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    roundings = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]
    x = m.input((1, 3, 6, 9))
    for coordinates in modes:
        for size in ([12, 18], [3, 4], [7, 1], [15, 9]):
            common = (x, "", "", [1, 3, *size])
            how = {"coordinate_transformation_mode": coordinates}
            m.output(m.op("Resize", *common, mode="linear", **how))
            m.output(*(m.op("Resize", *common, nearest_mode=way, **how) for way in roundings))
    check(m, EVALUATOR)


def test_opset_7():
    m = Model(opset=7)
    x = m.input((1, 2, 4, 6))
    m.output(
        m.op("Upsample", x, scales=[1.0, 1.0, 2.0, 3.0], mode="linear"),
        m.op("Slice", x, starts=[1, -4], ends=[3, 1000], axes=[2, 3]),
        m.op("Pad", x, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=1.5),
        m.op("Clip", x, min=-0.5),
        m.op("Softmax", x, axis=2),
        *m.ops("Split", 2, x, axis=3, split=[2, 4]),
        *m.ops("TopK", 2, x, k=2),
    )
    check(m, EVALUATOR)


def test_recurrent_layers_with_lengths():
    m = Model()
    x, lengths = m.input((7, 3, 4)), m.input(np.int32([7, 2, 5]))
    for op, gates, more in [
        ("LSTM", 4, {"clip": 1.5}),
        ("GRU", 3, {"linear_before_reset": 1}),
        ("GRU", 3, {"activations": ["Sigmoid", "Relu"] * 2}),
        ("RNN", 1, {}),
    ]:
        weights = [m.normal(2, gates * 5, n, scale=0.4) for n in (4, 5)]
        inputs = (x, *weights, m.normal(2, gates * 10), lengths, m.input((2, 3, 5)))
        m.output(*m.ops(op, 2, *inputs, hidden_size=5, direction="bidirectional", **more))
    check(m, EVALUATOR)


def test_einsum_and_indexing():
    m = Model()
    a, b, c = m.input((2, 3, 4)), m.input((2, 4, 5)), m.input((5, 3))
    offset = m.input(np.int64([1]))
    box = np.stack(np.meshgrid([1], [1, 2], indexing="ij"), -1)
    rows = m.op("Tile", m.input(np.int64([[[2], [-3]], [[1], [1]]])), [1, 1, 4])
    m.output(
        m.op("Einsum", a, b, c, equation="bij,bjk,ki->bi"),
        m.op("Einsum", a, b, equation="...ij,...jk"),
        m.op("Slice", a, offset, m.op("Add", offset, [2]), [2]),
        m.op("ScatterND", a, box, m.input((1, 2, 4))),
        m.op("GatherElements", a, rows, axis=1),
    )
    check(m, EVALUATOR)


def test_transforms_of_any_length():
    m = Model()
    m.output(*(m.op("DFT", m.input((2, length, 1))) for length in (2, 15, 40, 1009)))
    for found, x in zip(
        models.run(m.proto(), [*m.feeds.values()], EVALUATOR), m.feeds.values(), strict=True
    ):
        expected = np.fft.fft(x[..., 0])
        models.assert_close(found, np.float32(np.stack([expected.real, expected.imag], -1)))


def test_sequences():
    m = Model()
    x = m.input((5, 3))
    parts = m.op("SplitToSequence", x, np.int64(2))
    columns = m.op(
        "SequenceInsert", m.op("SplitToSequence", x, axis=1, keepdims=0), m.input((5,)), -1
    )
    m.output(
        m.op("SequenceAt", parts, -1),
        m.op("SequenceLength", parts),
        m.op("ConcatFromSequence", columns, axis=1, new_axis=1),
    )
    check(m, EVALUATOR)
    with pytest.raises(aotc.RefusedError, match="is a sequence"):
        check(m.output(parts), EVALUATOR)


def loop_body(m, step):
    body = m.nested()
    counter, _, total = (body.input(x) for x in (np.int64(0), np.True_, (3,)))
    total = body.op("Add", body.op("Mul", total, step), body.op("Cast", counter, to=1))
    small = body.op("Less", body.op("ReduceMax", total, keepdims=0), 40.0)
    return body.output(small, total, body.op("Neg", total)).graph()


def test_loops_and_branches():
    m = Model()
    x, step = m.input((3,)), m.input(np.float32(0.5))
    m.output(*m.ops("Loop", 2, 9, "", x, body=loop_body(m, step)))
    branches = {name: m.nested() for name in ("then_branch", "else_branch")}
    graphs = {
        name: branch.output(branch.op(op, x, step)).graph()
        for (name, branch), op in zip(branches.items(), ("Add", "Mul"), strict=True)
    }
    m.output(*(m.op("If", m.input(np.array(taken)), **graphs) for taken in (True, False)))
    scan = m.nested()
    total = scan.op("Add", scan.input((3,)), scan.input((3,)))
    body = scan.output(total, scan.op("Tanh", total)).graph()
    layout = {"scan_input_axes": [1], "scan_input_directions": [1], "scan_output_axes": [1]}
    m.output(*m.ops("Scan", 2, x, m.input((3, 6)), body=body, num_scan_inputs=1, **layout))
    check(m)


@pytest.mark.parametrize("good", ["then_branch", "else_branch"])
@pytest.mark.parametrize(("test", "flags"), [("Equal", []), ("GreaterOrEqual", EVALUATOR)])
def test_a_branch_for_other_shapes_fails_the_run(good, test, flags):
    m = Model()
    x, rate = m.input((2, 3)), m.input(np.int64(16000 if good == "then_branch" else 8000))
    branches = {}
    for name in ("then_branch", "else_branch"):
        branch = m.nested()
        weights = m.normal(3 if name == good else 4, 5)
        branches[name] = branch.output(branch.op("MatMul", x, weights)).graph()
    m.output(m.op("Relu", m.op("If", m.op(test, rate, np.int64(16000)), **branches)))
    with models.saved(m.proto()) as path:
        aotc.validate(path)
    expected = np.maximum(m.feeds[x] @ numpy_helper.to_array(branches[good].initializer[0]), 0)
    models.assert_close(models.run(m.proto(), [m.feeds[x], m.feeds[rate]], flags)[0], expected)
    with pytest.raises(aotc.RefusedError, match="cannot run on their shapes"):
        models.run(m.proto(), [m.feeds[x], 24000 - m.feeds[rate]], flags)


def needs_16000(m, rate, x):
    """An If that gives a constant and a product, whose other branch has the wrong shapes."""
    branches = {}
    for name, rows in (("then_branch", 3), ("else_branch", 4)):
        b = m.nested()
        product = b.op("MatMul", x, m.normal(rows, 5))
        branches[name] = b.output(b.op("Identity", 2.0), product).graph()
    return m.ops("If", 2, m.op("Equal", rate, np.int64(16000)), **branches)


def only_a_constant(m, rate, x):
    return needs_16000(m, rate, x)[0]


def only_a_shape(m, rate, x):
    return m.op("Cast", m.op("Size", needs_16000(m, rate, x)[1]), to=TensorProto.FLOAT)


def only_the_shape_of_a_loop(m, rate, x):
    b = m.nested()
    _, goes_on, carried = b.input(np.int64(0)), b.input(np.array(True)), b.input((2, 3))
    b.output(b.op("Identity", goes_on), b.op("Mul", carried, only_a_constant(b, rate, carried)))
    size = m.op("Size", m.op("Loop", 9, True, x, body=b.graph()))
    return m.op("Cast", size, to=TensorProto.FLOAT)


@pytest.mark.parametrize("use", [only_a_constant, only_a_shape, only_the_shape_of_a_loop])
@pytest.mark.parametrize("flags", [["--optimize", "ram"], EVALUATOR], ids=["code", "evaluator"])
def test_a_wrong_branch_fails_whatever_reads_it(use, flags):
    m = Model()
    x, rate, image = m.input((2, 3)), m.input(np.int64(16000)), m.input((1, 1, 64, 8))
    # The check falls between two layers that run in stripes.
    wide = m.op("Relu", m.op("Conv", image, m.normal(8, 1, 3, 3)))
    factor = use(m, rate, x)
    m.output(m.op("Mul", m.op("Conv", wide, m.normal(1, 8, 3, 3)), factor))
    feeds = list(m.feeds.values())
    models.assert_close(*(models.run(m.proto(), feeds, each)[0] for each in (flags, EVALUATOR)))
    with pytest.raises(aotc.RefusedError, match="cannot run on their shapes"):
        models.run(m.proto(), [m.feeds[x], np.int64(8000), m.feeds[image]], flags)


def check_padded(m, largest):
    """Every output has the same count of real rows."""
    expected = models.session(m.proto()).run(None, m.feeds)
    *found, count = models.run(m.proto(), list(m.feeds.values()))
    assert 0 < count < largest
    for ours, theirs in zip(found, expected, strict=True):
        assert len(ours) == largest
        models.assert_close(ours[:count], theirs)
        assert not ours[count:].any()


def test_a_loop_that_ends_early():
    m = Model()
    body = loop_body(m, m.input(np.float32(2)))
    check_padded(m.output(m.ops("Loop", 2, 20, True, m.input((3,)), body=body)[1]), 20)


def detections(m):
    corners = m.rng.uniform(0, 1, (1, 90, 2))
    boxes = m.input(np.float32(np.concatenate([corners, corners + 0.4], 2)))
    scores = m.input((1, 3, 90))
    return (
        boxes,
        scores,
        m.op("NonMaxSuppression", boxes, scores, [30], np.float32([0.3]), np.float32([0.5])),
    )


def test_the_rows_of_a_suppression_stay_padded():
    m = Model()
    boxes, scores, rows = detections(m)
    rows = m.op("Slice", rows, [0], [50], [0])
    chosen = m.op("GatherND", boxes, m.op("Gather", rows, [0, 2], axis=1))
    shape = m.op("Concat", m.op("Shape", rows, end=1), [1], axis=0)
    best = m.op("Reshape", m.op("GatherND", scores, rows), shape)
    check_padded(m.output(rows, m.op("Concat", m.op("Add", chosen, 1.0), best, axis=1)), 50)


@pytest.mark.parametrize(
    ("op", "operands"),
    [("ReduceMax", []), ("Size", []), ("Gather", [[-1]]), ("Slice", [[0], [-1]]), ("CumSum", [0])],
)
def test_an_op_that_would_read_the_padding_is_refused(op, operands):
    m = Model()
    m.output(m.op(op, detections(m)[2], *operands))
    with pytest.raises(aotc.RefusedError, match=rf"\({op}\): the size of its input depends"):
        check(m, EVALUATOR)


def test_functions_take_attributes():
    m = Model()
    inner = helper.make_node("LeakyRelu", ["x"], ["y"])
    inner.attribute.append(helper.make_attribute_ref("alpha", 1, ref_attr_name="slope"))
    x = m.input(np.float32([-2, 3]))
    proto = m.output(m.op("own.Leak", x, slope=0.25), m.op("own.Leak", x)).proto()
    opsets = [helper.make_opsetid("", 21)]
    proto.functions.append(
        helper.make_function("own", "Leak", ["x"], ["y"], [inner], opsets, ["slope"])
    )
    found = models.run(proto, list(m.feeds.values()), EVALUATOR)
    np.testing.assert_allclose(found, [[-0.5, 3], [-0.02, 3]], rtol=1e-6)


def test_channels_first_costs_no_transposes(tmp_path):
    m = Model()
    x = m.op("Transpose", m.input((1, 8, 8, 8)), perm=[0, 3, 1, 2])
    for _ in range(2):  # ShuffleNet's block, with a squeeze and an excitation.
        kept, half = m.ops("Split", 2, x, axis=1, num_outputs=2)
        half = m.op("Conv", half, m.normal(4, 1, 3, 3), group=4, pads=[1] * 4)
        half = m.op("BatchNormalization", half, *(abs(m.normal(4)) for _ in range(4)))
        gate = m.op("Sigmoid", m.op("Conv", m.op("GlobalAveragePool", half), m.normal(4, 4, 1, 1)))
        x = m.op("Concat", kept, m.op("Mul", m.op("PRelu", half, m.normal(4, 1, 1)), gate), axis=1)
        x = m.op("Transpose", m.op("Reshape", x, [1, 2, 4, 8, 8]), perm=[0, 2, 1, 3, 4])
        x = m.op("Reshape", x, [1, 8, 8, 8])
    x = m.op("MaxPool", m.op("Resize", x, "", np.float32([1, 1, 2, 2])), kernel_shape=[3, 3])
    m.output(m.op("Transpose", x, perm=[0, 2, 3, 1]))
    check(m, ["--dump-ir", str(tmp_path)])
    assert (
        next(tmp_path.glob("*-fuse-loops.ir")).read_text().count("= transpose") == 2
    )  # The shuffles.


def test_norms_and_regions():
    m = Model(opset=18)
    x = m.input((2, 3, 7, 8))
    for p in (1, 2, 3):
        m.output(m.op("LpPool", x, kernel_shape=[2, 3], strides=[2, 1], pads=[1, 0, 0, 1], p=p))
        m.output(m.op("GlobalLpPool", x, p=p))
    boxes = m.input(np.float32([[0.5, 1, 6, 5], [-3, 2, 20, 9], [4, 4, 4.2, 4.1]]))
    regions = ("RoiAlign", x, boxes, m.input(np.int64([1, 0, 1])))
    for way in ("half_pixel", "output_half_pixel"):
        how = {"output_height": 2, "output_width": 3, "coordinate_transformation_mode": way}
        m.output(m.op(*regions, sampling_ratio=2, spatial_scale=0.8, **how))
    check(m, EVALUATOR)
