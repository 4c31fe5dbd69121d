// Conditions that many ops put on their inputs.
#ifndef AOTC_COMPILER_OPS_COMMON_CHECKS_H_
#define AOTC_COMPILER_OPS_COMMON_CHECKS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "compiler/ir/op.h"
#include "compiler/ir/status.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc {

inline bool IsFloat(const ElementType& element) { return element.dtype == DType::kF32; }
inline bool IsHalf(const ElementType& element) { return element.dtype == DType::kF16; }
inline bool IsQuantized8(const ElementType& element) {
  return element.quantized() && ByteSize(element.dtype) == 1;
}
inline bool IsPlainInteger(const ElementType& element) {
  return IsInteger(element.dtype) && !element.quantized();
}
// f32, or quantized in 8 or 16 bits.
inline bool IsReal(const ElementType& element) {
  return IsFloat(element) || (element.quantized() && ByteSize(element.dtype) <= 2);
}

absl::Status CheckInputCount(InputTypes in, size_t count);
// Exactly `count` inputs, none of them quantized per channel.
absl::Status CheckInputs(InputTypes in, size_t count);
absl::Status CheckAxis(int64_t axis, const TensorType& type);
absl::Status CheckOnePerAxis(std::string_view attribute, size_t size, const TensorType& type);
absl::Status CheckLimits(const ResultSpec& output);
absl::Status UnsupportedType(std::string_view op, const ElementType& element);

// The type that an op on `input` delivers. Only a quantized type may change, to another one.
absl::StatusOr<ElementType> ResultElement(const ElementType& input,
                                          const std::optional<ElementType>& requested);

// The ranks must be equal; axes of extent 1 repeat.
absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_COMMON_CHECKS_H_
