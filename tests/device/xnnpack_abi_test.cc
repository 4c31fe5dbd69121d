// Checks the runtime's copies of XNNPACK's parameter layouts against its headers, on each CPU.
#include <string.h>

#include "runtime/kernels/conv/dynamic_range.h"
#include "runtime/xnnpack/abi.h"
#include "tests/device/expect.h"
#include "xnnpack/microparams-init.h"
#include "xnnpack/microparams.h"

namespace {

namespace rt = aotc::rt;

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                 \
  static_assert(offsetof(rt::Ours, ours) == offsetof(Theirs, scalar.theirs) && \
                __is_same(decltype(rt::Ours::ours), decltype(Theirs().scalar.theirs)))

SAME_FIELD(XnnFloatParams, min, xnn_f32_minmax_params, min);
SAME_FIELD(XnnFloatParams, max, xnn_f32_minmax_params, max);
SAME_FIELD(XnnLeakyReluParams, slope, xnn_f32_lrelu_params, slope);
SAME_FIELD(XnnEluParams, prescale, xnn_f32_elu_params, prescale);
SAME_FIELD(XnnEluParams, alpha, xnn_f32_elu_params, alpha);
SAME_FIELD(XnnEluParams, beta, xnn_f32_elu_params, beta);
SAME_FIELD(XnnQuantizeParams, scale, xnn_f32_qs8_cvt_params, scale);
SAME_FIELD(XnnQuantizeParams, scale, xnn_f32_qu8_cvt_params, scale);
SAME_FIELD(XnnQuantizeParams, zero_point, xnn_f32_qs8_cvt_params, output_zero_point);
SAME_FIELD(XnnQuantizeParams, zero_point, xnn_f32_qu8_cvt_params, output_zero_point);
SAME_FIELD(XnnDequantizeParams, scale, xnn_qs8_f32_cvt_params, scale);
SAME_FIELD(XnnDequantizeParams, scale, xnn_qu8_f32_cvt_params, scale);
SAME_FIELD(XnnDequantizeParams, zero_point, xnn_qs8_f32_cvt_params, zero_point);
SAME_FIELD(XnnDequantizeParams, zero_point, xnn_qu8_f32_cvt_params, zero_point);
SAME_FIELD(XnnAddParams, a_zero_point, xnn_qs8_add_minmax_params, a_zero_point);
SAME_FIELD(XnnAddParams, b_zero_point, xnn_qs8_add_minmax_params, b_zero_point);
SAME_FIELD(XnnAddParams, bias, xnn_qs8_add_minmax_params, bias);
SAME_FIELD(XnnAddParams, a_multiplier, xnn_qs8_add_minmax_params, a_multiplier);
SAME_FIELD(XnnAddParams, b_multiplier, xnn_qs8_add_minmax_params, b_multiplier);
SAME_FIELD(XnnAddParams, shift, xnn_qs8_add_minmax_params, shift);
SAME_FIELD(XnnAddParams, zero_point, xnn_qs8_add_minmax_params, output_zero_point);
SAME_FIELD(XnnAddParams, min, xnn_qs8_add_minmax_params, output_min);
SAME_FIELD(XnnAddParams, max, xnn_qs8_add_minmax_params, output_max);
static_assert(sizeof(rt::XnnFp16Params) == sizeof(xnn_f16_minmax_params) &&
              offsetof(rt::XnnFp16Params, max) == offsetof(xnn_f16_minmax_params, scalar.max));
static_assert(sizeof(rt::ItemRange) == sizeof(xnn_qd8_quantization_params) &&
              offsetof(rt::ItemRange, scale) == offsetof(xnn_qd8_quantization_params, inv_scale));
static_assert(rt::kOverreadBytes >= XNN_EXTRA_BYTES);

// Whether XNNPACK's function fills in the same bytes as our constructor. Padding follows `max`.
template <typename Ours, typename Function>
bool SameBytes(Function initialize) {
  constexpr rt::Int8Limits kLimits = {-7, -100, 93};
  const Ours ours(kLimits);
  xnn_qs8_qc8w_conv_minmax_params theirs = {};
  return initialize(&theirs, kLimits.zero_point, kLimits.min, kLimits.max) == sizeof ours &&
         memcmp(&ours, &theirs, offsetof(Ours, max) + sizeof ours.max) == 0;
}

}  // namespace

int main() {
  EXPECT(SameBytes<rt::XnnScalarParams>(xnn_init_qs8_qc8w_conv_minmax_fp32_scalar_params));
#if XNN_ARCH_ARM || XNN_ARCH_ARM64
  EXPECT(SameBytes<rt::XnnNeonParams>(xnn_init_qs8_qc8w_conv_minmax_fp32_neon_params));
  EXPECT(SameBytes<rt::XnnNeonV8Params>(xnn_init_qs8_qc8w_conv_minmax_fp32_neonv8_params));
#endif
#if XNN_ARCH_ARM
  EXPECT(SameBytes<rt::XnnSimd32Params>(xnn_init_qs8_qc8w_conv_minmax_fp32_armsimd32_params));
#endif
  return failures;
}
