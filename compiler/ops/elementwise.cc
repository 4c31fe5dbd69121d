#include "compiler/ops/elementwise.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>
#include <vector>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/regions.h"
#include "compiler/ops/common/values.h"

namespace aotc {
namespace {

constexpr std::string_view kUnaryNames[] = {
    "abs",        "ceil",        "cos",    "elu",   "erf",       "erfc",       "exp",
    "fixed_log2", "fixed_rsqrt", "floor",  "gelu",  "gelu_tanh", "hard_swish", "leaky_relu",
    "log",        "logical_not", "neg",    "round", "rsqrt",     "sigmoid",    "sign",
    "sin",        "sqrt",        "square", "swish", "tanh"};

constexpr std::string_view kBinaryNames[] = {
    "add",   "sub",       "mul",   "div",        "min",         "max",         "squared_difference",
    "prelu", "pow",       "atan2", "floor_div",  "floor_mod",   "bitwise_xor", "shift_right",
    "equal", "not_equal", "less",  "less_equal", "logical_and", "logical_or"};

bool Accepts(UnaryKind kind, const ElementType& element) {
  using enum UnaryKind;
  if (kind == kLogicalNot) return element.dtype == DType::kBool;
  if (kind == kFixedLog2 || kind == kFixedRsqrt) return element == ElementType{DType::kI32};
  const bool exact = kind == kAbs || kind == kNeg || kind == kSign || kind == kSquare;
  return IsReal(element) || (exact && IsPlainInteger(element));
}

bool Accepts(BinaryKind kind, const ElementType& element) {
  using enum BinaryKind;
  const bool boolean = element.dtype == DType::kBool;
  if (IsHalf(element)) return kind == kAdd;
  if (kind == kLogicalAnd || kind == kLogicalOr) return boolean;
  if (kind == kBitwiseXor || kind == kShiftRight) return IsPlainInteger(element);
  if (kind == kPrelu || kind == kAtan2) return IsReal(element);
  return IsReal(element) || IsPlainInteger(element) ||
         (boolean && (kind == kEqual || kind == kNotEqual));
}

// In double, so that the result is the nearest f32.
double ApplyReal(UnaryKind kind, double x, double alpha) {
  using enum UnaryKind;
  constexpr double kSqrt2OverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  switch (kind) {
    case kAbs:
      return std::abs(x);
    case kCeil:
      return std::ceil(x);
    case kCos:
      return std::cos(x);
    case kElu:
      return x < 0 ? std::expm1(x) : x;
    case kErf:
      return std::erf(x);
    case kErfc:
      return std::erfc(x);
    case kExp:
      return std::exp(x);
    case kFloor:
      return std::floor(x);
    case kGelu:
      return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    case kGeluTanh:
      return x / 2 * (1 + std::tanh(kSqrt2OverPi * (x + 0.044715 * x * x * x)));
    case kHardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case kLeakyRelu:
      return x < 0 ? x * alpha : x;
    case kLog:
      return std::log(x);
    case kLogicalNot:
      return x == 0;
    case kNeg:
      return -x;
    case kRound:
      return std::rint(x);
    case kRsqrt:
      return 1 / std::sqrt(x);
    case kSigmoid:
      return 1 / (1 + std::exp(-x));
    case kSign:
      return (x > 0) - (x < 0);
    case kSin:
      return std::sin(x);
    case kSqrt:
      return std::sqrt(x);
    case kSquare:
      return x * x;
    case kSwish:
      return x / (1 + std::exp(-x));
    case kTanh:
      return std::tanh(x);
    case kFixedLog2:
    case kFixedRsqrt:
      break;
  }
  return x;
}

// There is no table for 16 bits, so each step of a formula rounds to f32, as on the device.
float ApplyToInt16(UnaryKind kind, float x, float alpha) {
  if (kind == UnaryKind::kHardSwish) return x * std::clamp(x + 3, 0.0F, 6.0F) * (1.0F / 6);
  if (kind == UnaryKind::kRsqrt) return 1 / std::sqrt(x);
  return static_cast<float>(ApplyReal(kind, x, alpha));
}

int64_t WrappingProduct(uint64_t a, uint64_t b) { return static_cast<int64_t>(a * b); }
int64_t WrappingDifference(uint64_t a, uint64_t b) { return static_cast<int64_t>(a - b); }

int64_t ApplyInteger(UnaryKind kind, int64_t x) {
  switch (kind) {
    case UnaryKind::kAbs:
      return x < 0 ? WrappingDifference(0, x) : x;
    case UnaryKind::kFixedLog2:
      return fixed_point::Log2(x);
    case UnaryKind::kFixedRsqrt:
      return fixed_point::Rsqrt(x);
    case UnaryKind::kNeg:
      return WrappingDifference(0, x);
    case UnaryKind::kSign:
      return (x > 0) - (x < 0);
    case UnaryKind::kSquare:
      return WrappingProduct(x, x);
    default:
      return x == 0;
  }
}

bool GivesBool(BinaryKind kind) { return kind >= BinaryKind::kEqual; }

template <typename T>
bool Compare(BinaryKind kind, T a, T b) {
  switch (kind) {
    case BinaryKind::kEqual:
      return a == b;
    case BinaryKind::kNotEqual:
      return a != b;
    case BinaryKind::kLess:
      return a < b;
    case BinaryKind::kLessEqual:
      return a <= b;
    case BinaryKind::kLogicalAnd:
      return a != 0 && b != 0;
    default:
      return a != 0 || b != 0;
  }
}

// Gives a C remainder the sign of the divisor.
template <typename T>
T FloorRemainder(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

float ApplyReal(BinaryKind kind, float a, float b) {
  using enum BinaryKind;
  switch (kind) {
    case kAdd:
      return a + b;
    case kSub:
      return a - b;
    case kMul:
      return a * b;
    case kDiv:
      return a / b;
    case kMin:
      return std::min(a, b);
    case kMax:
      return std::max(a, b);
    case kSquaredDifference:
      return (a - b) * (a - b);
    case kPrelu:
      return a < 0 ? a * b : a;
    case kPow:
      return std::pow(a, b);
    case kAtan2:
      return std::atan2(a, b);
    case kFloorDiv:
      return std::floor(a / b);
    case kFloorMod:
      return FloorRemainder(std::fmod(a, b), b);
    default:
      return Compare(kind, a, b);
  }
}

// A negative exponent gives 1 / base^-exponent, rounded toward zero.
int64_t IntegerPower(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  int64_t power = 1;
  for (uint64_t bits = exponent; bits != 0; bits /= 2) {
    if (bits % 2 != 0) power = WrappingProduct(power, base);
    base = WrappingProduct(base, base);
  }
  return power;
}

int64_t Quotient(int64_t a, int64_t b) { return b == 0 || b == -1 ? WrappingProduct(a, b) : a / b; }
int64_t Remainder(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

int64_t ApplyInteger(BinaryKind kind, int64_t a, int64_t b) {
  using enum BinaryKind;
  switch (kind) {
    case kAdd:
      return WrappingDifference(a, WrappingDifference(0, b));
    case kSub:
      return WrappingDifference(a, b);
    case kMul:
      return WrappingProduct(a, b);
    case kDiv:
      return Quotient(a, b);
    case kMin:
      return std::min(a, b);
    case kMax:
      return std::max(a, b);
    case kSquaredDifference:
      return IntegerPower(WrappingDifference(a, b), 2);
    case kPow:
      return IntegerPower(a, b);
    case kFloorDiv:
      return Quotient(a, b) - (FloorRemainder(Remainder(a, b), b) != Remainder(a, b));
    case kFloorMod:
      return FloorRemainder(Remainder(a, b), b);
    case kBitwiseXor:
      return a ^ b;
    case kShiftRight:
      return a >> std::clamp<int64_t>(b, 0, 63);
    default:
      return Compare(kind, a, b);
  }
}

void ClampIntegers(const ResultSpec& output, Tensor& tensor) {
  if (!output.clamps()) return;
  const StoredRange range = output.Limits(tensor.type().element);
  std::vector<int64_t> values = tensor.Integers();
  for (int64_t& value : values) {
    // StoredRange is narrower than i64, so a side without a limit must be left alone.
    if (output.min != ResultSpec{}.min) value = std::max<int64_t>(value, range.min);
    if (output.max != ResultSpec{}.max) value = std::min<int64_t>(value, range.max);
  }
  tensor.SetIntegers(values);
}

bool Is8BitArithmetic(const ElementType& a, const ElementType& b, const ElementType& out) {
  return IsQuantized8(a) && IsQuantized8(b) && IsQuantized8(out);
}

bool IsAddOrSub(BinaryKind kind) { return kind == BinaryKind::kAdd || kind == BinaryKind::kSub; }

void Add8Bit(const Binary& op, const Tensor& a, const Tensor& b, Tensor& out) {
  const ElementType& element = out.type().element;
  const AddMultipliers m =
      *MakeAddMultipliers(a.type().element, b.type().element, element, op.kind == BinaryKind::kSub);
  const StoredRange range = op.output.Limits(element);
  std::vector<int64_t> values = a.Integers();
  const std::vector<int64_t> others = b.Integers();
  for (size_t i = 0; i < values.size(); ++i) {
    const int64_t sum = m.bias + values[i] * m.a_multiplier + others[i] * m.b_multiplier;
    values[i] = std::clamp<int64_t>((sum >> m.shift) + element.zero_point(), range.min, range.max);
  }
  out.SetIntegers(values);
}

void Multiply8Bit(const Binary& op, const Tensor& a, const Tensor& b, Tensor& out) {
  const float scale =
      ProductScale(a.type().element.scale(), b.type().element.scale(), out.type().element.scale());
  std::vector<float> values = CenteredValues(a);
  const std::vector<float> others = CenteredValues(b);
  for (size_t i = 0; i < values.size(); ++i) values[i] = values[i] * others[i] * scale;
  StoreSteps(values, op.output, out);
}

}  // namespace

std::string_view Name(UnaryKind kind) { return kUnaryNames[static_cast<int>(kind)]; }
std::string_view Name(BinaryKind kind) { return kBinaryNames[static_cast<int>(kind)]; }

void Unary::Fields(FieldVisitor& visit) {
  visit.Enum("kind", kind, kUnaryNames);
  visit("alpha", &alpha);
  visit("type", &type);
}

absl::StatusOr<TensorType> Unary::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  if (!Accepts(kind, in[0].element)) return UnsupportedType(Name(kind), in[0].element);
  if (!std::isfinite(alpha)) return Invalid("alpha is ", alpha);
  AOTC_ASSIGN_OR_RETURN(ElementType element, ResultElement(in[0].element, type));
  return TensorType{element, in[0].shape};
}

Region Unary::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Unary::Evaluate(InputTensors in, Tensor& out) const {
  if (IsReal(out.type().element)) {
    std::vector<float> values = RealValues(in[0]);
    const bool wide = out.type().dtype() == DType::kI16 || in[0].type().dtype() == DType::kI16;
    for (float& x : values) {
      x = wide ? ApplyToInt16(kind, x, alpha) : static_cast<float>(ApplyReal(kind, x, alpha));
    }
    return StoreReals(values, {}, out);
  }
  std::vector<int64_t> values = in[0].Integers();
  for (int64_t& value : values) value = ApplyInteger(kind, value);
  out.SetIntegers(values);
}

void Clamp::Fields(FieldVisitor& visit) { output.Fields(visit); }

absl::StatusOr<TensorType> Clamp::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckLimits(output));
  const ElementType element = output.type.value_or(in[0].element);
  if (!IsReal(element) && !IsPlainInteger(element)) return UnsupportedType(kName, element);
  return Convert{element}.Infer(in);
}

Region Clamp::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Clamp::Evaluate(InputTensors in, Tensor& out) const {
  Convert{out.type().element}.Evaluate(in, out);
  if (!IsFloat(out.type().element)) return ClampIntegers(output, out);
  StoreReals(RealValues(out), output, out);
}

void Binary::Fields(FieldVisitor& visit) {
  visit.Enum("kind", kind, kBinaryNames);
  output.Fields(visit);
}

absl::StatusOr<TensorType> Binary::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 2));
  AOTC_RETURN_IF_ERROR(CheckLimits(output));
  const ElementType &a = in[0].element, &b = in[1].element;
  if (!Accepts(kind, a)) return UnsupportedType(Name(kind), a);
  if (a != b && !(a.quantized() && b.quantized() && IsReal(b))) {
    return Unsupported(Name(kind), " cannot combine ", ToString(a), " with ", ToString(b));
  }
  AOTC_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(in[0].shape, in[1].shape));
  if (GivesBool(kind) && output.clamps()) return Invalid(Name(kind), " cannot have limits");
  AOTC_ASSIGN_OR_RETURN(
      ElementType element,
      ResultElement(GivesBool(kind) ? ElementType{DType::kBool} : a, output.type));
  if (IsAddOrSub(kind) && Is8BitArithmetic(a, b, element)) {
    AOTC_RETURN_IF_ERROR(MakeAddMultipliers(a, b, element, kind == BinaryKind::kSub).status());
  }
  return TensorType{element, shape};
}

Region Binary::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Binary::Evaluate(InputTensors in, Tensor& out) const {
  const Tensor a = Broadcasted(in[0], out.shape()), b = Broadcasted(in[1], out.shape());
  if (Is8BitArithmetic(a.type().element, b.type().element, out.type().element)) {
    if (IsAddOrSub(kind)) return Add8Bit(*this, a, b, out);
    if (kind == BinaryKind::kMul) return Multiply8Bit(*this, a, b, out);
  }
  if (IsReal(a.type().element) || IsHalf(a.type().element)) {
    std::vector<float> values = RealValues(a);
    const std::vector<float> others = RealValues(b);
    for (size_t i = 0; i < values.size(); ++i) values[i] = ApplyReal(kind, values[i], others[i]);
    if (!GivesBool(kind)) return StoreReals(values, output, out);
    return out.SetIntegers(std::vector<int64_t>(values.begin(), values.end()));
  }
  std::vector<int64_t> values = a.Integers();
  const std::vector<int64_t> others = b.Integers();
  for (size_t i = 0; i < values.size(); ++i) values[i] = ApplyInteger(kind, values[i], others[i]);
  out.SetIntegers(values);
  ClampIntegers(output, out);
}

void Convert::Fields(FieldVisitor& visit) { visit("type", &type); }

absl::StatusOr<TensorType> Convert::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputCount(in, 1));
  const ElementType& from = in[0].element;
  const auto is_plain = [](const ElementType& e) {
    return !e.quantized() && e.dtype != DType::kC64 && !IsHalf(e);
  };
  const bool dequantizes = from.quantized() && IsFloat(type);
  const bool quantizes = (IsFloat(from) || from.quantized()) && type.quantized() &&
                         type.dtype != DType::kI64 && !from.quantization.per_channel() &&
                         !type.quantization.per_channel();
  const bool changes_precision = (IsFloat(from) && IsHalf(type)) || (IsHalf(from) && IsFloat(type));
  if (!dequantizes && !quantizes && !changes_precision && !(is_plain(from) && is_plain(type))) {
    return Unsupported("cannot convert ", ToString(from), " to ", ToString(type));
  }
  return TensorType{type, in[0].shape};
}

Region Convert::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Convert::Evaluate(InputTensors in, Tensor& out) const {
  const ElementType& from = in[0].type().element;
  if (from == type) {
    out = in[0];
  } else if (from.quantized() && type.quantized() && type.dtype == DType::kI32) {
    const double scale = double{from.scale()} / type.scale();
    for (int64_t i = 0; i < out.size(); ++i) {
      const double steps = std::rint((in[0].Stored(i) - from.zero_point()) * scale);
      out.SetInteger(i, Saturate(steps + type.zero_point(), type.dtype));
    }
  } else if (from.quantized() && type.quantized()) {
    const float scale = from.scale() / type.scale();
    std::vector<float> steps = CenteredValues(in[0]);
    for (float& step : steps) step *= scale;
    StoreSteps(steps, {}, out);
  } else if (from.quantized() || type.quantized() || IsHalf(from) || IsHalf(type)) {
    StoreReals(RealValues(in[0]), {}, out);
  } else if (IsFloat(from)) {
    std::vector<int64_t> values;
    for (const float value : in[0].data<float>()) {
      values.push_back(type.dtype == DType::kBool ? value != 0 : Saturate(value, type.dtype));
    }
    out.SetIntegers(values);
  } else {
    out.SetIntegers(in[0].Integers());
  }
}

void Rescale::Fields(FieldVisitor& visit) {
  visit("multiplier", &multiplier);
  visit("shift", &shift);
  visit("type", &type);
}

absl::StatusOr<TensorType> Rescale::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  for (const ElementType& side : {in[0].element, type}) {
    if (!IsInteger(side.dtype) || side.dtype == DType::kI64 || side.quantization.per_channel())
      return UnsupportedType(kName, side);
  }
  if (multiplier < 0 || multiplier > HighestInteger(DType::kI32) || shift < -31 || shift > 30)
    return Invalid("the multiplier ", multiplier, " or the shift ", shift, " is out of range");
  return TensorType{type, in[0].shape};
}

Region Rescale::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Rescale::Evaluate(InputTensors in, Tensor& out) const {
  std::vector<int64_t> values = in[0].Integers();
  for (int64_t& value : values) {
    const auto steps = static_cast<int32_t>(
        scale().Apply(value - in[0].type().element.zero_point()) + type.zero_point());
    value = std::clamp<int64_t>(steps, LowestInteger(type.dtype), HighestInteger(type.dtype));
  }
  out.SetIntegers(values);
}

int64_t IntegerPrelu::Apply(int64_t steps, int64_t slope) const {
  const int64_t product = steps * (steps < 0 ? slope : multiplier) + (int64_t{1} << bits) / 2;
  return std::clamp((static_cast<int32_t>(product) >> bits) + type.zero_point(), -128, 127);
}

void IntegerPrelu::Fields(FieldVisitor& visit) {
  visit("multiplier", &multiplier);
  visit("bits", &bits);
  visit("type", &type);
}

absl::StatusOr<TensorType> IntegerPrelu::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 2));
  for (const ElementType& side : {in[0].element, type}) {
    if (side.dtype != DType::kI8 || side.quantization.per_channel())
      return UnsupportedType(kName, side);
  }
  if (in[1].element != ElementType{DType::kI32}) return UnsupportedType(kName, in[1].element);
  if (multiplier < 0 || multiplier > HighestInteger(DType::kI32) || bits < 1 || bits > 30)
    return Invalid("the multiplier ", multiplier, " or its ", bits, " bits are out of range");
  AOTC_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(in[0].shape, in[1].shape));
  return TensorType{type, shape};
}

Region IntegerPrelu::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void IntegerPrelu::Evaluate(InputTensors in, Tensor& out) const {
  std::vector<int64_t> values = Broadcasted(in[0], out.shape()).Integers();
  const Tensor slopes = Broadcasted(in[1], out.shape());
  for (int64_t i = 0; i < out.size(); ++i)
    values[i] = Apply(values[i] - in[0].type().element.zero_point(), slopes.Integer(i));
  out.SetIntegers(values);
}

void Lookup::Fields(FieldVisitor& visit) { visit("table", &table); }

absl::StatusOr<TensorType> Lookup::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckInputs({table.type()}, 1));
  if (ByteSize(in[0].dtype()) != 1) return UnsupportedType(kName, in[0].element);
  if (table.size() != 256 || ByteSize(table.type().dtype()) != 1) {
    return Invalid("the table must have 256 8-bit entries, not ", ToString(table.type()));
  }
  return table.type().WithShape(in[0].shape);
}

Region Lookup::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Lookup::Evaluate(InputTensors in, Tensor& out) const {
  const absl::Span<const uint8_t> x = in[0].data<uint8_t>();
  std::transform(x.begin(), x.end(), out.mutable_bytes(),
                 [&](uint8_t index) { return table.bytes()[index]; });
}

absl::StatusOr<TensorType> Select::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 3));
  if (in[0].dtype() != DType::kBool) {
    return Invalid("the condition must be bool, not ", ToString(in[0].element));
  }
  if (in[1].element != in[2].element) {
    return Invalid("cannot choose between ", ToString(in[1].element), " and ",
                   ToString(in[2].element));
  }
  AOTC_ASSIGN_OR_RETURN(Shape choices, BroadcastShapes(in[1].shape, in[2].shape));
  AOTC_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(in[0].shape, choices));
  return in[1].WithShape(shape);
}

Region Select::InputRegion(InputTypes in, int input, int axis) const {
  return SameIndexRegion(in[input], axis);
}

void Select::Fields(FieldVisitor& /*visit*/) {}

void Select::Evaluate(InputTensors in, Tensor& out) const {
  const Tensor condition = Broadcasted(in[0], out.shape());
  const Tensor if_true = Broadcasted(in[1], out.shape());
  out = Broadcasted(in[2], out.shape());
  const size_t width = ByteSize(out.type().dtype());
  char* result = out.mutable_bytes();
  for (size_t i = 0; i < condition.bytes().size(); ++i) {
    if (condition.bytes()[i] != 0)
      std::memcpy(result + i * width, &if_true.bytes()[i * width], width);
  }
}

}  // namespace aotc
