"""ONNX's node tests pass, or are refused for a reason that the manual gives."""

import re

import pytest

from tests.onnx import conformance, models
from tests.support import aotc

# What may be refused although aotc has the op.
REFUSED = "|".join(
    [
        "this op is not supported",
        "(cannot have|computes in) (float64|bfloat16|float8|uint16|uint32|uint64|string)",
        "(uint64|float8|float4|string|non-tensor) values are not supported",
        "training",
    ]
)
# Their shapes depend on an input, or they use a part of Attention that aotc lacks.
OUT_OF_REACH = "(affine_grid|pack|center_crop_pad).*_expanded|^test_attention_(?!.*_expanded)"
# They spell out log(1 + 3e-8) in float32, and expect what float64 gives.
UNATTAINABLE = "logsoftmax_small_log_probability_float32.*_expanded"


def test_the_evaluator():
    passed, unexpected = 0, []
    for case in conformance.cases():
        if re.search(UNATTAINABLE, case.name):
            continue
        try:
            case.check(models.run(case.model, case.inputs, ["--reference"]))
            passed += 1
        except aotc.RefusedError as error:
            if not re.search(REFUSED, str(error)) and not re.search(OUT_OF_REACH, case.name):
                unexpected.append(f"{case.name}: {error}")
    assert not unexpected, "\n".join(unexpected)
    assert passed >= 1370


# One for each way in which the importer composes ops that no other format composes.
COMPILED = """
    atan averagepool_3d_dilations_small convinteger_with_padding convtranspose_group_2 dft_irfft
    cast_FLOAT_to_FLOAT16 cast_FLOAT16_to_FLOAT dequantizelinear_blocked dynamicquantizelinear
    gather_elements_negative_indices gridsample_reflection_padding gru_reverse
    if isinf isnan logsoftmax_small_log_probability_float32_axis_1 loop11 lstm_with_peepholes
    matmulinteger maxpool_2d_uint8 maxpool_with_argmax_2d_precomputed_strides mish mod_int64_fmod
    mod_float_edge_cases_fmod_0_float32 onehot_negative_indices pow_types_int64_float32
    resize_downsample_scales_cubic_antialias scan9_sum scatternd_max scatter_elements_mean_integer
    stft_with_window top_k_smallest triu_neg wrap_pad asinh bitwise_and_i32_2d col2im_pads
    roialign_aligned_true rotary_embedding_interleaved"""


def test_generated_code():
    by_name = {case.name: case for case in conformance.cases()}
    cases = [by_name[f"test_{name}"] for name in COMPILED.split()]
    found = models.run(conformance.joined(cases), [x for case in cases for x in case.inputs])
    for case in cases:
        case.check([found.pop(0) for _ in case.outputs])


@pytest.mark.parametrize("name", ["two_classes", "center_point_box_format"])
def test_generated_suppression(name):
    (case,) = (c for c in conformance.cases() if c.name == f"test_nonmaxsuppression_{name}")
    case.check(models.run(case.model, case.inputs))
