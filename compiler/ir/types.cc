#include "compiler/ir/types.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "absl/strings/str_join.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr size_t kScalesInMessages = 4;

struct DTypeFacts {
  std::string_view name;
  int64_t bytes;
  bool integer = false;
  int64_t lowest = 0;
  int64_t highest = 1;
};

template <typename T>
constexpr DTypeFacts IntegerFacts(std::string_view name) {
  return {name, sizeof(T), true, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
}

const DTypeFacts& Facts(DType dtype) {
  static constexpr DTypeFacts kFacts[] = {{"f32", 4},
                                          IntegerFacts<int8_t>("i8"),
                                          IntegerFacts<uint8_t>("u8"),
                                          IntegerFacts<int16_t>("i16"),
                                          IntegerFacts<int32_t>("i32"),
                                          IntegerFacts<int64_t>("i64"),
                                          {"bool", 1},
                                          {"f16", 2},
                                          {"c64", 8}};
  return kFacts[static_cast<int>(dtype)];
}

absl::Status ValidateQuantization(const TensorType& type) {
  const Quantization& quantization = type.element.quantization;
  if (!type.quantized()) {
    return quantization == Quantization{} ? absl::OkStatus()
                                          : Invalid("a zero point needs a scale");
  }
  if (!IsInteger(type.dtype())) return Invalid(Name(type.dtype()), " cannot be quantized");
  for (const float scale : quantization.scales) {
    if (!(scale > 0) || std::isinf(scale)) {
      return Invalid("scale ", scale, " is not a positive finite number");
    }
  }
  if (quantization.zero_point < LowestInteger(type.dtype()) ||
      quantization.zero_point > HighestInteger(type.dtype())) {
    return Invalid("zero point ", quantization.zero_point, " does not fit ", Name(type.dtype()));
  }
  const int axis = quantization.axis;
  if (!quantization.per_channel()) {
    return axis == 0 ? absl::OkStatus() : Invalid("a single scale has no axis");
  }
  if (axis < 0 || axis >= type.rank() || type.shape[axis] != std::ssize(quantization.scales)) {
    return Invalid(quantization.scales.size(), " scales do not fit axis ", axis, " of shape ",
                   ToString(type.shape));
  }
  return absl::OkStatus();
}

template <typename T>
std::string ShortestText(T value) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

}  // namespace

std::string_view Name(DType dtype) { return Facts(dtype).name; }
int64_t ByteSize(DType dtype) { return Facts(dtype).bytes; }
bool IsInteger(DType dtype) { return Facts(dtype).integer; }
int64_t LowestInteger(DType dtype) { return Facts(dtype).lowest; }
int64_t HighestInteger(DType dtype) { return Facts(dtype).highest; }

int64_t ElementCount(const Shape& shape) {
  int64_t count = 1;
  for (const int64_t extent : shape) count *= extent;
  return count;
}

Shape DenseStrides(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis > 1; --axis) {
    strides[axis - 2] = strides[axis - 1] * shape[axis - 1];
  }
  return strides;
}

absl::Status Validate(const TensorType& type) {
  if (type.shape.size() > kMaxRank) {
    return Invalid("rank ", type.shape.size(), " is above the limit of ", kMaxRank);
  }
  // An empty tensor's other extents count too, so that no product of extents can overflow.
  int64_t bytes = ByteSize(type.dtype());
  for (const int64_t extent : type.shape) {
    if (extent < 0) return Invalid("shape ", ToString(type.shape), " has a negative extent");
    if (extent > kMaxTensorBytes / bytes) {
      return Invalid(ToString(type), " is above the limit of 2 GiB for one tensor");
    }
    bytes *= std::max<int64_t>(extent, 1);
  }
  return ValidateQuantization(type);
}

std::string NumberText(float value) { return ShortestText(value); }
std::string NumberText(double value) { return ShortestText(value); }

std::string ToString(const Shape& shape) {
  return absl::StrCat("[", absl::StrJoin(shape, ","), "]");
}

std::string ToString(const ElementType& element, size_t max_scales) {
  if (!element.quantized()) return std::string(Name(element.dtype));
  const Quantization& quantization = element.quantization;
  std::string scales = NumberText(quantization.scales[0]);
  if (quantization.per_channel()) {
    const size_t shown = std::min(max_scales, quantization.scales.size());
    for (size_t i = 1; i < shown; ++i) scales += "," + NumberText(quantization.scales[i]);
    if (shown < quantization.scales.size()) scales += ",...";
    scales = absl::StrCat("[", scales, "]@", quantization.axis);
  }
  return absl::StrCat(Name(element.dtype), "(", scales, ",", quantization.zero_point, ")");
}

std::string ToString(const ElementType& element) { return ToString(element, kScalesInMessages); }
std::string ToString(const TensorType& type) {
  return ToString(type.element) + ToString(type.shape);
}

}  // namespace aotc
