// Sums of products. Each takes (x, filter, bias), and the bias is always there.
//
//   x       filter                      bias       result
//   f32     f32                         f32        f32
//   f16     f32                         f32        f16
//   8-bit   8-bit, any zero point       i32        the sum, requantized by ProductScale
//   i16     i8                          i32        the same, summed in 64 bits
//   i16     i8                          i64        the sum, requantized by WideSumScale
//   i16     i16, in a Dense             either     as with an i8 filter
//   f32     i8 (dynamic range)          f32        f32
//
// With a Rounding in fixed point, any sum with an i32 bias wraps, and takes that ProductScale.
// An integer bias is in units of the sum and carries no quantization. Padding is real zero.
// Dynamic range quantizes each batch item of x to i8 from its own minimum and maximum. With
// `symmetric`, the zero point is 0 instead, and the largest magnitude becomes 127.
#ifndef AOTC_COMPILER_OPS_CONVOLUTION_H_
#define AOTC_COMPILER_OPS_CONVOLUTION_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/op.h"
#include "compiler/ir/window.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc {

// The filter is [output channels, height, width, input channels / groups].
struct Conv2D {
  static constexpr std::string_view kName = "conv2d";
  Window2D window;
  int64_t groups = 1;
  ResultSpec output = {};
  bool symmetric = false;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// (x, filter), of 8 or 16 bits, gives the sums of that Conv2D before any bias or scale, as plain
// i32. They wrap.
struct ConvSums {
  static constexpr std::string_view kName = "conv_sums";
  Window2D window;
  int64_t groups = 1;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
};

// The filter is [1, height, width, channels * multiplier]. Output channel o reads o / multiplier.
struct DepthwiseConv2D {
  static constexpr std::string_view kName = "depthwise_conv2d";
  Window2D window;
  ResultSpec output = {};

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// Input i and tap k add to output window.InputIndex(i, k). Padding crops the result; it is negative
// where the result has rows that no tap reaches. The filter is as for Conv2D.
struct TransposedConv2D {
  static constexpr std::string_view kName = "transposed_conv2d";
  Window2D window;
  ResultSpec output = {};

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// [..., depth] by a filter [channels, depth] gives [..., channels]. Each row is a batch item.
struct Dense {
  static constexpr std::string_view kName = "dense";
  ResultSpec output = {};
  bool symmetric = false;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// (a [..., rows, depth], b [..., channels, depth]) gives [..., rows, channels], with no bias. The
// ranks are equal, and leading axes of extent 1 broadcast. Both are f32, or both are quantized.
struct BatchMatMul {
  static constexpr std::string_view kName = "batch_matmul";
  ResultSpec output = {};

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_CONVOLUTION_H_
