"""Fewer than 8 bits: binary-coded weights, weights in blocks, and int4 inputs and outputs."""

import itertools
import json

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import aotc, litert
from tests.support.graph import options, pack
from tests.support.needs import runnable
from tests.support.numeric_rule import Expectation
from tests.tflite_ops.cases import BOOL, FLOAT, INT32, INT64, Cases, Kind

MARK = 1_999_999_973
INT4 = schema.TensorType.INT4
RELU6 = 3

# One of each kind of vector and dot product. The ARM ones are emulated.
TARGETS = runnable("host", "scalar", "x86-64", "x86-64-avx2", "aarch64")


def engine_flags(engine):
    if engine == "evaluator":
        return ["--reference"]
    return ["--target", engine]


def assert_close(ours, theirs):
    verdicts = [Expectation(b).judge(a) for a, b in zip(ours, theirs, strict=True)]
    assert [f"{i}: {v}" for i, v in enumerate(verdicts) if not v.passed] == []


def compiled(model, folder, flags=()):
    """Returns the report and the header."""
    (folder / "m.tflite").write_bytes(model)
    aotc.compile_into(folder / "m.tflite", folder / "out", flags)
    return json.loads((folder / "out/report.json").read_text()), (folder / "out/m.h").read_text()


def ops_of(report):
    return [layer["op"] for layer in report["layers"]]


def binary_code(c, clusters, depth, by_rows=True, convention=(False, "little", 1)):
    """Returns a matrix and the outputs that code it. A cluster is its rows and planes."""
    plane_by_plane, bit_order, set_means = convention
    matrix, scales, signs = [], [], []
    for rows, planes in clusters:
        factors = c.rng.uniform(0.01, 0.2, (rows, planes, 1)).astype(np.float32)
        bits = c.rng.integers(0, 2, (rows, planes, -(-depth // 32) * 32))
        matrix.append((factors * (2 * bits[..., :depth] - 1) * set_means).sum(axis=1))
        words = np.packbits(bits, axis=-1, bitorder=bit_order)
        words = words.view("<i4" if bit_order == "little" else ">i4")
        for whole, part in ((scales, factors), (signs, words)):
            whole += list(
                (part.swapaxes(0, 1) if plane_by_plane else part).reshape(rows * planes, -1)
            )
    matrix = np.concatenate(matrix)
    sizes, planes = zip(*clusters, strict=True)
    return matrix, [
        c.constant([by_rows], BOOL),
        c.constant(np.ravel(scales), FLOAT),
        c.constant(signs),
        c.constant([len(clusters), -1]),
        c.constant([*sizes, -2]),
        c.constant(planes),
        c.constant(matrix if by_rows else matrix.T, FLOAT),
    ]


def with_codes(c, bundles):
    """Returns the model without the codes, and with them."""
    plain = pack(c.model())
    c.outputs = [c.constant([-MARK, 1, len(c.outputs), 7, MARK]), *c.outputs, *bundles]
    return plain, pack(c.model())


def coded_cases():
    c, bundles = Cases(), []
    conventions = itertools.product((False, True), ("little", "big"), (1, -1))
    for i, convention in enumerate(conventions):
        clusters = [(c.between(2, 40), c.between(1, 4)) for _ in range(1 + i % 3)]
        depth, rows = (3, 32, 45, 256, 257, 600, 70, 100)[i], (1, 2, 1, 7, 4, 1, 3, 9)[i]
        matrix, bundle = binary_code(c, clusters, depth, c.flip(), convention)
        bundles += bundle
        weights, x = c.constant(matrix, FLOAT), c.input((rows, depth))
        table = options("FullyConnected", fusedActivationFunction=c.pick(0, RELU6))
        if i == 6:
            c.case("FULLY_CONNECTED", [weights, x, c.bias(x, x, rows)], table)
        else:
            c.case("FULLY_CONNECTED", [x, weights, c.pick(None, c.bias(x, x, len(matrix)))], table)
        source, axis = c.constant(matrix.T, FLOAT) if i % 2 else weights, i // 2 % 2
        indices = c.input((2, 3), c.pick(INT32, INT64), (0, source.shape[axis]))
        c.case("GATHER", [source, indices], options("Gather", axis=axis))
    c.case("EMBEDDING_LOOKUP", [c.input((5,), INT32, (0, len(matrix))), weights], result=FLOAT)
    return c, *with_codes(c, bundles)


@pytest.mark.parametrize("engine", ["evaluator", *TARGETS])
def test_binary_codes_give_the_results_of_their_floats(engine):
    c, plain, coded = coded_cases()
    assert_close(c.run(coded, engine_flags(engine)), c.expected(model=plain))


def test_every_use_of_a_binary_code_reads_the_signs(tmp_path):
    ops = ops_of(compiled(coded_cases()[2], tmp_path)[0])
    assert (ops.count("coded_dense"), ops.count("coded_gather")) == (8, 9)


def test_a_binary_code_takes_a_bit_for_each_sign(tmp_path):
    c = Cases()
    matrix, bundle = binary_code(c, [(256, 3)], 1024)
    c.case("FULLY_CONNECTED", [c.input((1, 1024)), c.constant(matrix, FLOAT), None])
    report, _ = compiled(with_codes(c, bundle)[1], tmp_path)
    assert report["weight_bytes"] < 1.05 * matrix.size * 3 / 8


def test_floats_that_their_code_does_not_give_are_kept(tmp_path):
    c = Cases()
    _, bundle = binary_code(c, [(4, 2)], 8)
    bundle[-1].data[3, 7] += 1e-4
    c.case("FULLY_CONNECTED", [c.input((2, 8)), bundle[-1], None])
    plain, coded = with_codes(c, bundle + [c.constant([i]) for i in range(7)])
    assert "coded_dense" not in ops_of(compiled(coded, tmp_path)[0])
    assert_close(c.run(coded, engine="evaluator"), c.expected(model=plain))


def packed_int4(values):
    halves = np.append(values.ravel(), [0] * (values.size % 2)).astype(np.uint8) & 15
    return halves[::2] | halves[1::2] << 4


def in_blocks(c, shape, block, zero_points=False, bits=4):
    """Returns weights and their real values. A block is a shape, or a size along the rows."""
    extents = (1, block) if isinstance(block, int) else block
    grid = tuple(-(-a // b) for a, b in zip(shape, extents, strict=True))
    values = c.rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape).astype(np.int8)
    scales = c.constant(c.rng.uniform(0.005, 0.05, grid), Kind("float16"))
    zeros = c.constant(c.rng.integers(-3, 4, grid) * zero_points)
    details = schema.BlockwiseQuantizationT(
        scales=c.index(scales), zeroPoints=c.index(zeros) if zero_points else -1
    )
    vars(details).update({"blockSize": block} if isinstance(block, int) else {"blockShape": block})
    quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details
    )
    stored = (
        {"type": INT4, "data": packed_int4(values)} if bits == 4 else {"data": values.tobytes()}
    )
    weights = c.tensor(shape, Kind("int8"), quantization=quantization, **stored)

    def spread(tensor):
        return np.kron(tensor.data.astype(np.float32), np.ones(extents))[: shape[0], : shape[1]]

    return weights, ((values - spread(zeros)) * spread(scales)).astype(np.float32)


def blockwise_cases():
    c = Cases()
    for rows, channels, block, blocks in [
        (1, 70, 32, 3),
        (1, 4, 8, 4),
        (2, 16, 256, 2),
        (7, 33, 24, 5),
        (9, 130, 64, 4),
    ]:
        weights, _ = in_blocks(c, (channels, block * blocks), block)
        x = c.input((1, rows, block * blocks), span=c.pick((-2, 2), (0, 3), (-5, 1)))
        table = options("FullyConnected", keepNumDims=c.flip())
        c.case("FULLY_CONNECTED", [x, weights, c.pick(None, c.bias(x, x, channels))], table)
        c.case("EMBEDDING_LOOKUP", [c.input((rows,), INT32, (0, channels)), weights], result=FLOAT)
    return c


@pytest.mark.parametrize("engine", ["evaluator", *TARGETS])
def test_blockwise_int4(engine):
    c = blockwise_cases()
    assert_close(c.run(flags=engine_flags(engine)), c.expected(litert.Kernels.OPTIMIZED))


def test_older_blocks_leave_the_index_of_their_zero_points_at_0():
    c = Cases()
    x = c.input((2, 64))
    weights, _ = in_blocks(c, (8, 64), 32)
    c.case("FULLY_CONNECTED", [x, weights, None])
    expected = c.expected(litert.Kernels.OPTIMIZED)
    c.overrides[weights]["quantization"].details.zeroPoints = 0
    assert_close(c.run(engine="evaluator"), expected)


def test_blockwise_int4_stays_packed_and_heeds_its_activation(tmp_path):
    """LiteRT's own kernel drops the activation."""
    c = Cases()
    weights, _ = in_blocks(c, (64, 512), 32)
    table = options("FullyConnected", fusedActivationFunction=RELU6)
    x, y = c.input((3, 512)), c.tensor((3, 64))
    c.case("FULLY_CONNECTED", [x, weights, c.bias(x, x, 64)], table, y)
    assert compiled(pack(c.model()), tmp_path)[0]["weight_bytes"] < 64 * 512 * 0.66
    c.check([np.clip(c.expected(litert.Kernels.OPTIMIZED)[0], 0, 6)])


def test_other_blocks_become_floats():
    c, expected = Cases(), []
    for block, zero_points, bits in [
        (4, False, 4),
        (8, True, 4),
        ((2, 5), True, 8),
        (16, False, 8),
    ]:
        (weights, real), x = in_blocks(c, (5, 16), block, zero_points, bits), c.input((3, 16))
        c.case("FULLY_CONNECTED", [x, weights, None])
        c.case("MUL", [c.op("DEQUANTIZE", [weights], result=FLOAT), c.constant(2, FLOAT)])
        expected += [c.inputs[x] @ real.T, np.stack([2 * real] * c.runs)]
    assert_close(c.run(engine="evaluator"), expected)


def test_large_blocks_become_floats_before_the_model_runs(tmp_path):
    c = Cases()
    c.case("FULLY_CONNECTED", [c.input((1, 1024)), in_blocks(c, (512, 1024), 32, bits=8)[0], None])
    assert ops_of(compiled(pack(c.model()), tmp_path)[0]) == ["dense"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"blockSize": 0}, r"a block of \[1,0\]"),
        ({"blockSize": 16}, r"8 scales for \[4,1\] blocks"),
        ({"scales": 999}, "scales are no constant"),
        ({"zeroPoints": -7}, "zero points are no constant"),
    ],
)
def test_bad_blocks_are_refused(fields, message):
    c = Cases()
    weights, _ = in_blocks(c, (4, 16), 8)
    vars(c.overrides[weights]["quantization"].details).update(fields)
    c.case("FULLY_CONNECTED", [c.input((1, 16)), weights, None])
    with pytest.raises(aotc.RefusedError, match=message):
        c.run(engine="evaluator")


@pytest.mark.parametrize("engine", ["evaluator", *TARGETS])
def test_int4_ports(engine):
    c, inputs, expected = Cases(), [], []
    for shape in [(1,), (2, 3), (5, 51), (128,), (3, 129)]:
        kind = Kind("int8", 0.2, c.between(-3, 3))
        x, narrow = c.input(shape), c.input(shape, kind)
        c.overrides[narrow]["type"] = INT4
        values = c.rng.integers(-8, 8, c.inputs[narrow].shape)
        inputs += [c.inputs[x], np.stack([packed_int4(run) for run in values])]
        c.case("QUANTIZE", [x], result=c.tensor(shape, kind, type=INT4))
        c.case("DEQUANTIZE", [narrow], result=FLOAT)
        steps = np.clip(c.outputs[-2].encode(c.inputs[x]), -8, 7)
        expected.append(np.stack([packed_int4(run) for run in steps]))
        expected.append((values - kind.zero_point).astype(np.float32) * np.float32(0.2))
    results = aotc.run(pack(c.model()), inputs, engine_flags(engine))
    for ours, theirs in zip(results, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("target", runnable("x86-64", "cortex-m0plus", "cortex-m55"))
def test_int4_unpacks_to_an_odd_address(target):
    c, kind = Cases(), Kind("int8", 0.25)
    parts = [c.input((1, count), kind) for count in (3, 301)]
    values = [c.rng.integers(-8, 8, c.inputs[part].shape) for part in parts]
    for part in parts:
        c.overrides[part]["type"] = INT4
    joined = c.tensor((1, 304), kind, type=INT4)
    c.op("CONCATENATION", parts, options("Concatenation", axis=1), joined)
    c.case("DEQUANTIZE", [joined], result=FLOAT)
    inputs = [np.stack([packed_int4(run) for run in each]) for each in values]
    (found,) = aotc.run(pack(c.model()), inputs, ["--target", target])
    np.testing.assert_array_equal(found, np.concatenate(values, axis=2) / 4)


def test_int4_between_ops():
    c = Cases()
    kind = Kind("int8", 0.2, 2)
    narrow = c.op("QUANTIZE", [c.input((3, 11))], result=c.tensor((3, 11), kind, type=INT4))
    c.case("DEQUANTIZE", [narrow], result=FLOAT)
    x = c.input((40,), span=(-20, 20))
    narrow = c.op("CAST", [x], result=c.tensor((40,), Kind("int8"), type=INT4))
    c.case("CAST", [narrow], result=FLOAT)
    c.check()


def test_a_convolution_writes_int4_with_no_whole_tensor_between(tmp_path):
    c = Cases()
    x, weights = c.input((1, 64, 64, 8), c.kind("int8")), c.weights((32, 3, 3, 8), "int8", 0)
    table = options("Conv2D", strideW=1, strideH=1)
    wide = c.op("CONV_2D", [x, weights, c.bias(x, weights, 32)], table, Kind("int8", 2**-6, 5))
    c.case("QUANTIZE", [wide], result=c.tensor((1, 64, 64, 32), Kind("int8", 0.25, -1), type=INT4))
    report, header = compiled(pack(c.model()), tmp_path)
    assert report["arena_bytes"] < 64 * 64 * 32
    least = aotc.compile_model(tmp_path / "m.tflite", ["--optimize", "ram"])
    assert least["arena_bytes"] < 64 * 64 * 32 / 16
    for macro in ("ELEMENTS 131072", "BYTES 65536", "SCALE 0.25", "ZERO_POINT (-1)"):
        assert f"M_OUTPUT_{macro}" in header
    (ours,) = c.run()
    c.outputs = [wide]
    steps = np.clip(np.rint((c.run(engine="evaluator")[0].astype(int) - 5) / 16) - 1, -8, 7)
    np.testing.assert_array_equal(ours, [packed_int4(run.astype(int)) for run in steps])
