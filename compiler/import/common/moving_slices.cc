#include "compiler/import/common/moving_slices.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <optional>
#include <vector>

#include "compiler/import/common/indices.h"
#include "compiler/import/common/operands.h"
#include "compiler/ops/common/checks.h"

namespace aotc {
namespace {

using enum BinaryKind;

// One element of a tensor of integers, as factor * source[element] + offset. Both numbers wrap.
class Bound {
 public:
  Bound(Value tensor, int64_t element) : source_(tensor), element_(element) {
    constexpr int kMostSteps = 64;
    for (int i = 0; i < kMostSteps && StepBack();) ++i;
  }

  // These saturate, as ConstantIntegers does.
  std::optional<int64_t> constant() const {
    return source_ ? std::nullopt : std::optional(Saturated(offset_));
  }
  std::optional<int64_t> DistanceTo(const Bound& end) const {
    if (source_ != end.source_ || element_ != end.element_ || factor_ != end.factor_)
      return std::nullopt;
    return Saturated(end.offset_ - offset_);
  }

 private:
  static int64_t Saturated(uint64_t number) {
    constexpr int64_t kLimit = int64_t{1} << 31;
    return std::clamp(static_cast<int64_t>(number), -kLimit, kLimit);
  }

  // Moves to the operand that the element comes from. Returns false where the trail ends.
  bool StepBack() {
    if (const Tensor* known = source_.constant()) {
      offset_ += factor_ * static_cast<uint64_t>(known->Integer(element_));
      source_ = {};
      return false;
    }
    const Node& node = *source_.node;
    if (const auto* binary = node.As<Binary>())
      return !binary->output.clamps() && StepThrough(binary->kind);
    const bool vector = source_.type().rank() == 1;
    int operand = 0;
    if (const auto* slice = node.As<Slice>(); slice != nullptr && vector) {
      element_ = slice->begin[0] + element_ * slice->Step(0);
    } else if (node.As<Concat>() && vector) {
      while (element_ >= node.input(operand).type().elements()) {
        element_ -= node.input(operand++).type().elements();
      }
    } else if (!node.As<Reshape>() && !(node.As<Convert>() && Widens(node))) {
      return false;
    }
    source_ = node.input(operand);
    return true;
  }

  static bool Widens(const Node& convert) {
    return convert.input().type().element == ElementType{DType::kI32} &&
           convert.type().dtype() == DType::kI64;
  }

  bool StepThrough(BinaryKind kind) {
    const Node& node = *source_.node;
    const int side = node.input(0).constant() != nullptr ? 0 : 1;
    const Tensor* known = node.input(side).constant();
    if (known == nullptr || source_.type().rank() > 1 ||
        (kind != kAdd && kind != kSub && kind != kMul))
      return false;
    const auto number = static_cast<uint64_t>(known->Integer(element_ % known->size()));
    if (kind == kMul) {
      factor_ *= number;
    } else {
      offset_ += factor_ * (kind == kSub && side == 1 ? -number : number);
      if (kind == kSub && side == 0) factor_ = -factor_;
    }
    source_ = node.input(1 - side);
    element_ %= source_.type().elements();
    return true;
  }

  Value source_;  // No value for a constant.
  int64_t element_;
  uint64_t factor_ = 1;
  uint64_t offset_ = 0;
};

// `count` elements along an axis, from the one that the single index `first` names.
Value TakeRun(GraphBuilder& b, Value x, int64_t axis, Value first, int64_t count, int64_t stride) {
  const int64_t extent = x.shape()[axis];
  if (count < 0 || (count - 1) * std::abs(stride) >= std::max<int64_t>(extent, 1)) {
    return b.Fail(Invalid("a slice of ", count, " elements does not fit axis ", axis, " of ",
                          ToString(x.shape())));
  }
  if (count != 1) {
    if (!b.Spend(8 * count)) return x;
    std::vector<int64_t> steps(count);
    for (int64_t i = 0; i < count; ++i) steps[i] = i * stride;
    first = ClampIndices(b, first, {-extent}, {2 * extent});  // So that no sum wraps.
    first = b.Binary(kAdd, first, b.Integers(steps, first.type().dtype()));
  }
  return GatherAlong(b, x, first, axis, 0);
}

bool CheckEntries(GraphBuilder& b, Value begin, Value other, int64_t count) {
  if (begin.shape() != Shape{count} || other.shape() != begin.shape()) {
    b.Fail(Invalid("its bounds must have shape ", ToString(Shape{count})));
  }
  return b.ok();
}

}  // namespace

Value MovingSlice(GraphBuilder& b, Value x, Value begin, Value size) {
  begin = AsIndices(b, begin);
  if (begin.constant() && size.constant()) {
    const Shape corner = ConstantIntegers(b, begin, "the beginning");
    return SliceBySize(b, x, corner, ConstantIntegers(b, size, "the size"));
  }
  const int rank = x.type().rank();
  if (!CheckEntries(b, begin, size, rank)) return x;
  if (size.constant() == nullptr) return {};
  const Shape sizes = ConstantIntegers(b, size, "the size");
  if (!b.ok()) return x;
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] == -1 && !Bound(begin, axis).constant()) return {};
  }
  Shape corner(rank);
  for (int axis = 0; b.ok() && axis < rank; ++axis) {
    if (sizes[axis] == x.shape()[axis]) continue;
    if (const std::optional<int64_t> first = Bound(begin, axis).constant()) {
      corner[axis] = *first;
    } else {
      x = TakeRun(b, x, axis, b.SliceAxis(begin, 0, axis, 1), sizes[axis], 1);
    }
  }
  return SliceBySize(b, x, corner, sizes);
}

Value MovingStridedSlice(GraphBuilder& b, Value x, Value begin, Value end, StridedSliceSpec spec) {
  begin = AsIndices(b, begin);
  end = AsIndices(b, end);
  const int64_t entries = std::ssize(spec.strides);
  if (entries > 32) return b.Fail(Invalid("a slice can have at most 32 entries"));
  if (!CheckEntries(b, begin, end, entries)) return x;
  const auto has = [](int64_t mask, int64_t entry) { return (mask >> entry & 1) != 0; };
  const auto bits = [&](int64_t mask) {
    return static_cast<uint64_t>(mask) & ((uint64_t{1} << entries) - 1);
  };
  const int64_t indexed = entries - std::popcount(bits(spec.ellipsis_mask | spec.new_axis_mask));

  // Each axis that moves is gathered, which leaves a constant slice of the result.
  spec.begin = spec.end = Shape(entries);
  for (int64_t i = 0, next = 0; b.ok() && i < entries; ++i) {
    if (has(spec.ellipsis_mask, i)) next += x.type().rank() - indexed;
    if (has(spec.ellipsis_mask | spec.new_axis_mask, i)) continue;
    const int64_t axis = next++, stride = spec.strides[i];
    if (axis < 0 || axis >= x.type().rank() || stride == 0)
      break;  // StridedSlice says what is wrong.
    const Bound from(begin, i), to(end, i);
    const bool dropped = has(spec.shrink_axis_mask, i);
    const bool has_begin = dropped || !has(spec.begin_mask, i),
               has_end = !dropped && !has(spec.end_mask, i);
    if ((!has_begin || from.constant()) && (!has_end || to.constant())) {
      spec.begin[i] = from.constant().value_or(0);
      spec.end[i] = to.constant().value_or(0);
      continue;
    }
    const std::optional<int64_t> distance = dropped                ? stride
                                            : has_begin && has_end ? from.DistanceTo(to)
                                                                   : std::nullopt;
    if (!distance || *distance * stride <= 0) {
      return b.Fail(
          Unsupported("its size is known only at run time. Use a slice of constant size, such as "
                      "x[i : i + 4]"));
    }
    const int64_t count = (std::abs(*distance) - 1) / std::abs(stride) + 1;
    const Value first = b.SliceAxis(begin, 0, i, 1);
    const Value extent = b.Splat(first.type(), static_cast<double>(x.shape()[axis]));
    const Value negative = b.Binary(kLess, first, b.Splat(first.type(), 0));
    x = TakeRun(b, x, axis, b.Select(negative, b.Binary(kAdd, first, extent), first), count,
                stride);
    spec.end[i] = count;
    spec.strides[i] = 1;
  }
  return StridedSlice(b, x, spec);
}

}  // namespace aotc
