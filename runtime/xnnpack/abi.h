// The signatures and parameter layouts of the XNNPACK microkernels that generated code calls.
// Declaring them here keeps XNNPACK's large headers out of the model's build.
#ifndef AOTC_RUNTIME_XNNPACK_ABI_H_
#define AOTC_RUNTIME_XNNPACK_ABI_H_

#include "runtime/kernels/requantize.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Sizes and strides are in bytes unless a name says otherwise.
using IgemmKernel = void(size_t pixels, size_t channels, size_t depth, size_t indirection_bytes,
                         const void** indirection, const void* weights, void* output,
                         size_t pixel_stride, size_t panel_stride, size_t input_offset,
                         const void* zero, const void* params);
using GemmKernel = void(size_t pixels, size_t channels, size_t depth, const void* input,
                        size_t input_stride, const void* weights, void* output, size_t pixel_stride,
                        size_t panel_stride, const void* params);

// `ranges` has a zero point and a scale for every row of the tile.
using DynamicGemmKernel = void(size_t rows, size_t channels, size_t depth, const void* input,
                               size_t input_stride, const void* weights, float* output,
                               size_t output_stride, size_t panel_stride, const void* params,
                               const void* ranges);
using DwconvKernel = void(size_t channels, size_t pixels, const void** indirection,
                          const void* weights, void* output, intptr_t indirection_stride,
                          size_t output_gap, size_t input_offset, const void* zero,
                          const void* params);
using UnaryKernel = void(size_t input_bytes, const void* input, void* output, const void* params);
using BinaryKernel = void(size_t bytes, const void* a, const void* b, void* output,
                          const void* params);
using ExpKernel = void(size_t bytes, const float* input, const float* max, float* output,
                       float* sum, const void* params);
using TransposeKernel = void(const void* input, void* output, size_t input_stride,
                             size_t output_stride, size_t input_cols, size_t input_rows);

// How far past its input a microkernel may read.
inline constexpr int kOverreadBytes = 16;

// Each is built from the limits that our own kernels take.
struct XnnFloatParams {
  using Element = float;
  using Limits = FloatLimits;
  float min;
  float max;

  explicit XnnFloatParams(Limits limits) : min(limits.min), max(limits.max) {}
};

// The bits of fp16 values.
struct XnnFp16Params {
  using Element = int16_t;
  using Limits = XnnFp16Params;
  uint16_t min;
  uint16_t max;
};

struct XnnInt8Family {
  using Element = int8_t;
  using Limits = Int8Limits;
  static constexpr float kMagic = 12582912.0F;
  static constexpr int32_t kMagicBits = 0x4B400000;
};

template <typename Limit>
struct XnnPlainParams : XnnInt8Family {
  int16_t zero_point;
  Limit min;
  Limit max;

  explicit XnnPlainParams(Limits limits)
      : zero_point(limits.zero_point), min(limits.min), max(limits.max) {}
};
using XnnScalarParams = XnnPlainParams<int16_t>;
using XnnNeonV8Params = XnnPlainParams<int8_t>;

struct XnnNeonParams : XnnInt8Family {
  float magic = kMagic;
  int32_t magic_less_zero_point;
  int8_t min;
  int8_t max;

  explicit XnnNeonParams(Limits limits)
      : magic_less_zero_point(kMagicBits - limits.zero_point), min(limits.min), max(limits.max) {}
};

struct XnnSimd32Params : XnnInt8Family {
  float magic = kMagic;
  int32_t magic_less_zero_point;
  uint32_t min;
  uint32_t max;

  explicit XnnSimd32Params(Limits limits)
      : magic_less_zero_point(kMagicBits - limits.zero_point),
        min(static_cast<uint8_t>(limits.min) * 0x01010101U),
        max(static_cast<uint8_t>(limits.max) * 0x01010101U) {}
};

// Generated code spells these out.
struct XnnNoParams {};
struct XnnLeakyReluParams {
  float slope;
};
struct XnnEluParams {
  float prescale;
  float alpha;
  float beta;
};
struct XnnQuantizeParams {
  float scale;
  int16_t zero_point;
};
struct XnnDequantizeParams {
  int32_t zero_point;
  float scale;
};
struct XnnAddParams {
  int8_t a_zero_point;
  int8_t b_zero_point;
  int32_t bias;
  int32_t a_multiplier;
  int32_t b_multiplier;
  int32_t shift;
  int16_t zero_point;
  int8_t min;
  int8_t max;
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_XNNPACK_ABI_H_
