// Ops that map elements one to one. Unless it says otherwise, an op on quantized values means:
// Convert to f32, compute in f32, Convert back.
#ifndef AOTC_COMPILER_OPS_ELEMENTWISE_H_
#define AOTC_COMPILER_OPS_ELEMENTWISE_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/op.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc {

enum class UnaryKind {
  kAbs,
  kCeil,
  kCos,
  kElu,
  kErf,
  kErfc,
  kExp,
  kFixedLog2,   // On i32, as fixed_point::Log2.
  kFixedRsqrt,  // On i32, as fixed_point::Rsqrt.
  kFloor,
  kGelu,
  kGeluTanh,
  kHardSwish,
  kLeakyRelu,
  kLog,
  kLogicalNot,
  kNeg,
  kRound,
  kRsqrt,
  kSigmoid,
  kSign,
  kSin,
  kSqrt,
  kSquare,
  kSwish,
  kTanh,
};
std::string_view Name(UnaryKind kind);  // "hard_swish"

struct Unary {
  static constexpr std::string_view kName = "unary";
  UnaryKind kind = UnaryKind::kAbs;
  float alpha = 0;                                 // The slope of kLeakyRelu.
  std::optional<ElementType> type = std::nullopt;  // Unset: that of the input.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// ReLU and its relatives. With another output type, it is Convert and then ResultSpec::Limits.
struct Clamp {
  static constexpr std::string_view kName = "clamp";
  ResultSpec output = {};

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

enum class BinaryKind {
  kAdd,
  kSub,
  kMul,
  kDiv,
  kMin,
  kMax,
  kSquaredDifference,
  kPrelu,
  kPow,
  kAtan2,
  kFloorDiv,
  kFloorMod,
  kBitwiseXor,
  kShiftRight,
  // These give bool.
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kLogicalAnd,
  kLogicalOr,
};
std::string_view Name(BinaryKind kind);  // "squared_difference"

// The ranks are equal, and axes of extent 1 broadcast. 8-bit add and sub follow AddMultipliers.
// 8-bit mul requantizes (a - zero point) * (b - zero point) by ProductScale. Plain integers wrap,
// and dividing them by zero gives zero.
struct Binary {
  static constexpr std::string_view kName = "binary";
  BinaryKind kind = BinaryKind::kAdd;
  ResultSpec output = {};

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// Changes the element type and keeps the real value as well as it can.
// - f32 to quantized: saturate(round_to_even(x * (1 / scale)) + zero point); NaN is unspecified.
// - Quantized to f32: float(x - zero point) * scale.
// - Quantized to quantized: x - zero point, requantized by input scale / output scale. For an i32
//   result, which has more bits than an f32, the quotient and the product are in f64.
// - Plain to plain: a C cast; f32 to integer saturates.
struct Convert {
  static constexpr std::string_view kName = "convert";
  ElementType type;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// Between integer types of up to 32 bits, whatever their scales say: x less its zero point, through
// the FixedPointScale, plus the result's zero point, saturated.
struct Rescale {
  static constexpr std::string_view kName = "rescale";
  int64_t multiplier = 0;
  int64_t shift = 0;
  ElementType type;

  FixedPointScale scale() const {
    return {static_cast<int32_t>(multiplier), static_cast<int>(shift)};
  }

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// PReLU in fixed point: (x i8, slopes i32), broadcast as for Binary. x less its zero point is
// multiplied by the slope if it is negative, and otherwise by `multiplier`. The product wraps, and
// has `bits` fractional bits; halves round up. Then it gets the result's zero point, and saturates.
struct IntegerPrelu {
  static constexpr std::string_view kName = "integer_prelu";
  int64_t multiplier = 0;
  int64_t bits = 0;
  ElementType type;

  int64_t Apply(int64_t steps, int64_t slope) const;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// table[x's byte, read as unsigned], for 8-bit x. The result has the table's element type.
struct Lookup {
  static constexpr std::string_view kName = "lookup";
  Tensor table;  // 256 8-bit entries.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

// (condition, if_true, if_false), broadcast as for Binary. Both choices have one element type.
struct Select {
  static constexpr std::string_view kName = "select";

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  Region InputRegion(InputTypes in, int input, int axis) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_ELEMENTWISE_H_
