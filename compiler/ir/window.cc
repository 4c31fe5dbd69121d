#include "compiler/ir/window.h"

#include <algorithm>
#include <vector>

#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr int64_t kMaxWindowParameter = int64_t{1} << 24;

int64_t DivideUp(int64_t dividend, int64_t divisor) {
  return dividend > 0 ? (dividend + divisor - 1) / divisor : 0;
}

// A list of any other length than two leaves zeros, which Check refuses.
void VisitPair(FieldVisitor& visit, std::string_view name, int64_t& rows, int64_t& cols) {
  std::vector<int64_t> pair = {rows, cols};
  visit(name, &pair);
  if (pair.size() != 2) pair = {0, 0};
  rows = pair[0];
  cols = pair[1];
}

absl::StatusOr<int64_t> CheckedOutputExtent(const WindowAxis& axis, int64_t input) {
  AOTC_RETURN_IF_ERROR(axis.Check());
  if (axis.padding.before < 0 || axis.padding.after < 0) return Invalid("padding is negative");
  if (input > 0 && axis.OutputExtent(input) == 0) {
    return Invalid("a window that spans ", axis.span(), " does not fit an extent of ", input,
                   " with ", axis.padding.total(), " of padding");
  }
  return axis.OutputExtent(input);
}

double Reach(const WindowAxis& axis, int64_t input) {
  return static_cast<double>(std::max({input + axis.padding.total(), axis.stride, axis.dilation}));
}

}  // namespace

Range Range::Within(int64_t extent) const {
  const int64_t first = std::clamp<int64_t>(begin, 0, extent);
  return {first, std::clamp(end, first, extent)};
}

int64_t WindowAxis::OutputExtent(int64_t input) const {
  return DivideUp(input + padding.total() - span() + 1, stride);
}

Range WindowAxis::TapsWithin(int64_t output, int64_t input_extent) const {
  const int64_t first = InputIndex(output, 0);
  return Range{DivideUp(-first, dilation), DivideUp(input_extent - first, dilation)}.Within(size);
}

absl::Status WindowAxis::Check() const {
  if (std::min({size, stride, dilation}) < 1 ||
      std::max({size, stride, dilation}) > kMaxWindowParameter) {
    return Invalid("window size ", size, ", stride ", stride, " and dilation ", dilation,
                   " must each be from 1 to ", kMaxWindowParameter);
  }
  if (std::min(padding.before, padding.after) < -kMaxTensorBytes ||
      std::max(padding.before, padding.after) > kMaxTensorBytes) {
    return Invalid("padding ", padding.before, ":", padding.after, " is out of range");
  }
  return absl::OkStatus();
}

Padding WindowAxis::SamePadding(int64_t input) const {
  if (input == 0) return {};
  const int64_t total =
      std::max<int64_t>(0, (DivideUp(input, stride) - 1) * stride + span() - input);
  return {total / 2, total - total / 2};
}

absl::StatusOr<Shape> Window2D::OutputShape(const Shape& input) const {
  if (input.size() != 4) return Invalid("the input ", ToString(input), " must have rank 4");
  AOTC_ASSIGN_OR_RETURN(const int64_t height, CheckedOutputExtent(rows, input[kHeight]));
  AOTC_ASSIGN_OR_RETURN(const int64_t width, CheckedOutputExtent(cols, input[kWidth]));
  // Kernels step through the padded image in 32 bits.
  if (Reach(rows, input[kHeight]) * Reach(cols, input[kWidth]) *
          static_cast<double>(input[kChannels]) >
      kMaxTensorBytes) {
    return Unsupported("its padding, strides or dilation stretch the image ", ToString(input),
                       " past the limit of 2^31 elements");
  }
  return Shape{input[kBatch], height, width, input[kChannels]};
}

void Window2D::Fields(FieldVisitor& visit) {
  VisitPair(visit, "window", rows.size, cols.size);
  VisitPair(visit, "stride", rows.stride, cols.stride);
  VisitPair(visit, "dilation", rows.dilation, cols.dilation);
  std::vector<Padding> padding = {rows.padding, cols.padding};
  visit("padding", &padding);
  if (padding.size() != 2) padding.assign(2, {kMaxTensorBytes + 1, 0});  // Likewise refused.
  rows.padding = padding[0];
  cols.padding = padding[1];
}

}  // namespace aotc
