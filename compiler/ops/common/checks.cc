#include "compiler/ops/common/checks.h"

namespace aotc {

absl::Status CheckInputCount(InputTypes in, size_t count) {
  if (in.size() == count) return absl::OkStatus();
  return Invalid("expected ", count, count == 1 ? " input" : " inputs", ", not ", in.size());
}

absl::Status CheckInputs(InputTypes in, size_t count) {
  for (const TensorType& type : in) {
    if (type.element.quantization.per_channel()) {
      return Unsupported("only a filter can have a scale for each channel, not ", ToString(type));
    }
  }
  return CheckInputCount(in, count);
}

absl::Status CheckAxis(int64_t axis, const TensorType& type) {
  if (axis >= 0 && axis < type.rank()) return absl::OkStatus();
  return Invalid("shape ", ToString(type.shape), " has no axis ", axis);
}

absl::Status CheckOnePerAxis(std::string_view attribute, size_t size, const TensorType& type) {
  if (size == type.shape.size()) return absl::OkStatus();
  return Invalid(attribute, " has ", size, " entries, but the input has shape ",
                 ToString(type.shape));
}

absl::Status CheckLimits(const ResultSpec& output) {
  if (output.min <= output.max) return absl::OkStatus();
  return Invalid("the limits ", output.min, " and ", output.max, " are not in order");
}

absl::Status UnsupportedType(std::string_view op, const ElementType& element) {
  return Unsupported(op, " does not take ", ToString(element));
}

absl::StatusOr<ElementType> ResultElement(const ElementType& input,
                                          const std::optional<ElementType>& requested) {
  if (!requested || *requested == input) return input;
  if (!input.quantized() || !requested->quantized() || !IsReal(*requested) ||
      requested->quantization.per_channel()) {
    return Unsupported("an input of ", ToString(input), " cannot give ", ToString(*requested));
  }
  AOTC_RETURN_IF_ERROR(Validate({*requested, {}}));
  return *requested;
}

absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b) {
  Shape shape = a;
  bool fits = a.size() == b.size();
  for (size_t axis = 0; fits && axis < a.size(); ++axis) {
    if (a[axis] == 1) shape[axis] = b[axis];
    fits = b[axis] == 1 || b[axis] == shape[axis];
  }
  if (!fits) return Invalid("shapes ", ToString(a), " and ", ToString(b), " do not broadcast");
  return shape;
}

}  // namespace aotc
