// Arithmetic that takes more than one op.
#ifndef AOTC_COMPILER_IMPORT_COMMON_ARITHMETIC_H_
#define AOTC_COMPILER_IMPORT_COMMON_ARITHMETIC_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ops/common/builder.h"
#include "compiler/ops/reduction.h"

namespace aotc {

// Axes may be negative, repeated and in any order. `type` is that of the result.
Value ReduceAxes(GraphBuilder& b, ReduceKind kind, Value x, const std::vector<int64_t>& axes,
                 bool keep_dims, const std::optional<ElementType>& type = std::nullopt);
// Drops the axis.
Value ArgMaxAlong(GraphBuilder& b, Value x, int64_t axis, bool smallest, DType index_type);

// [..., rows, depth] by [..., depth, channels], each after its transpose, with NumPy's broadcast of
// the leading axes. One constant f32 matrix on the right gives a Dense.
Value MatMul(GraphBuilder& b, Value left, Value right, bool transpose_left, bool transpose_right,
             const ResultSpec& output = {});

// As TopK, from either end. Empty after an error.
std::vector<Value> Ranked(GraphBuilder& b, Value x, int64_t k, bool ascending);

Value SwapLastAxes(GraphBuilder& b, Value x);  // It must have two.

// A float16 activation is held and computed as f32, and rounded only by a cast and at an output.
Value RoundedToHalf(GraphBuilder& b, Value x);

// As TensorFlow does it, by at most the width of the type less one.
Value RightShift(GraphBuilder& b, Value x, Value bits);

Value LogSoftmax(GraphBuilder& b, Value x);  // f32, along the last axis.

// Each source op counts the steps in its own way, and near a tie the ways give different steps.
enum class StepCounting {
  kLiteRt,     // Times 1 / scale.
  kByInverse,  // Times steps / range: TensorFlow, with attributes or with a range for each channel.
  kByDivision,  // Divided by the scale: TensorFlow, with one range among the inputs.
};

// Rounds f32 values to a grid of 2^bits points that holds zero, with the source op's own bits.
// There is one range, or one for each index of the last axis.
Value FakeQuantize(GraphBuilder& b, Value x, absl::Span<const float> min,
                   absl::Span<const float> max, int64_t bits, bool narrow_range,
                   StepCounting counting);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_ARITHMETIC_H_
