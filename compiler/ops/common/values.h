// Whole tensors as plain arrays, so that reference arithmetic is written once for every dtype.
#ifndef AOTC_COMPILER_OPS_COMMON_VALUES_H_
#define AOTC_COMPILER_OPS_COMMON_VALUES_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "compiler/ir/op.h"
#include "compiler/ir/tensor.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc {

// Runs one op on constants. ResultOf is for operands that it is known to take.
absl::StatusOr<std::vector<Tensor>> Compute(const Op& op, const std::vector<Tensor>& inputs);
Tensor ResultOf(const Op& op, const std::vector<Tensor>& inputs);

// Each value of an 8-bit type, in the order of a Lookup's table.
Tensor EveryByte(const ElementType& element);

// Stored values less the zero point. Exact for f32 and for 8- and 16-bit integers.
std::vector<float> CenteredValues(const Tensor& tensor);
// As Convert to f32 gives them.
std::vector<float> RealValues(const Tensor& tensor);

// Stores into a quantized tensor: clamp(round_to_even(value) + zero point).
void StoreSteps(absl::Span<const float> steps, const ResultSpec& limits, Tensor& out);
// Stores into an f32 or quantized tensor, as Convert does, and clamps.
void StoreReals(absl::Span<const float> reals, const ResultSpec& limits, Tensor& out);

// The extents before, at and after an axis, each as one number.
struct AxisSplit {
  AxisSplit(const Shape& shape, int64_t axis)
      : outer(ElementCount({shape.begin(), shape.begin() + axis})),
        extent(shape[axis]),
        inner(ElementCount({shape.begin() + axis + 1, shape.end()})) {}

  int64_t outer;
  int64_t extent;
  int64_t inner;
};

Tensor Transposed(const Tensor& tensor, const std::vector<int64_t>& permutation);
Tensor Broadcasted(const Tensor& tensor, const Shape& shape);

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_COMMON_VALUES_H_
