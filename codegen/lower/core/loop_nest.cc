#include "codegen/lower/core/loop_nest.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

// Cutting a long vector any finer wastes time on tails.
constexpr int64_t kVectorGrain = 64;
constexpr int64_t kFewRuns = 4;
constexpr int64_t kShortRun = 128;  // Its loop and its tail take as long as its work.
// Larger rows would keep a chain of layers from running in stripes that fit a cache.
constexpr int64_t kMostRowBytes = 64 << 10;

// Makes an operand's map right for a kernel that counts `parts` rows for each index of its axis.
// They are the indices of the next axis, if the operand has one of that extent.
void SubdivideRows(Operand& operand, int64_t parts) {
  View& view = operand.view;
  const int axis = operand.axis;
  if (axis == Operand::kWhole) return;
  if (axis + 2 < view.rank() && view.shape[axis + 1] == parts &&
      view.strides[axis] == view.strides[axis + 1] * parts) {
    view.shape[axis + 1] *= std::exchange(view.shape[axis], 1);
    operand.axis = axis + 1;
    return;
  }
  operand.map = IndexMap::Shared(parts);
}

}  // namespace

LoopNest::LoopNest(std::vector<View> views) : views_(std::move(views)), elementwise_(true) {
  const Shape shape = views_[0].shape;
  MergeAxes(views_);
  axes_.resize(views_[0].rank());
  std::iota(axes_.begin(), axes_.end(), 0);
  // Axes in the middle cost a call for each index, so the kernel's own loop gets the longer one.
  if (const Shape& merged = views_[0].shape;
      merged.size() == 4 && merged[2] <= kFewRuns && merged[1] > merged[2]) {
    std::swap(axes_[1], axes_[2]);
  }

  // Neighbouring layers work in rows of the original shape, or in those of a later axis if these
  // are large.
  const View& result = views_.back();
  const int64_t row_bytes =
      result.elements() / std::max<int64_t>(result.shape[0], 1) * result.element_bytes();
  grain_ = std::max<int64_t>(result.shape[0], 1);
  for (const int64_t extent : shape) {
    const bool whole = grain_ == result.shape[0];
    if (extent < 1 || grain_ % extent != 0 || (!whole && grain_ * row_bytes <= kMostRowBytes))
      break;
    grain_ /= extent;
  }
  if (axes_.size() == 1) grain_ *= CeilDiv(kVectorGrain, grain_);
  rows_are_runs_ = axes_.size() == 3 && result.dense() &&
                   result.strides[0] * result.element_bytes() > kMostRowBytes;
  if (rows_are_runs_) grain_ = 1;
}

LoopNest::LoopNest(std::vector<View> views, int run_axis, int inner) : views_(std::move(views)) {
  for (int axis = 0; axis < views_[0].rank(); ++axis) {
    if (axis != run_axis && axis != inner) axes_.push_back(axis);
  }
  axes_.push_back(run_axis);
  if (axes_.size() == 1) grain_ = kVectorGrain;
}

Call LoopNest::Map(const MapKernel& kernel) const {
  const Shape& shape = views_[0].shape;
  const bool flat = axes_.size() == 1;
  const bool has_runs = axes_.size() > 2;
  const int run_axis = has_runs ? axes_[axes_.size() - 2] : -1;

  Call call = {.function = Runtime("Map"),
               .params_type = Runtime("MapParams", {kernel.type, {"operands", views_.size()}}),
               .rows = shape[axes_[0]] * (rows_are_runs_ ? shape[run_axis] : 1),
               .known = !flat && run_length() <= kShortRun};
  std::vector<Literal> strides;
  for (size_t i = 0; i < views_.size(); ++i) {
    const View& view = views_[i];
    Operand operand =
        i + 1 == views_.size() ? Operand::Write(view, axes_[0]) : Operand::Read(view, axes_[0]);
    operand.elementwise = elementwise_;
    if (rows_are_runs_) SubdivideRows(operand, shape[run_axis]);
    if (!kernel.pointees.empty()) operand.pointee = kernel.pointees[i];
    call.operands.push_back(std::move(operand));
    const int64_t unit = in_bytes_ ? view.element_bytes() : 1;
    strides.emplace_back(StridesLiteral(view.strides[axes_[0]] * unit,
                                        has_runs ? view.strides[run_axis] * unit : 0));
  }
  for (size_t i = 1; i + 2 < axes_.size(); ++i) {
    Repeat& repeat = call.repeats.emplace_back(Repeat{shape[axes_[i]], {}});
    for (const View& view : views_) {
      repeat.byte_steps.push_back(view.strides[axes_[i]] * view.element_bytes());
    }
  }
  const Literal nest = Fields({{"runs", has_runs ? shape[run_axis] : 1},
                               {"width", flat ? 1 : run_length()},
                               {"strides", Braces(strides)},
                               {"flat", flat},
                               {"rows_are_runs", rows_are_runs_}});
  call.params = Fields({{"nest", nest}, {"kernel", kernel.value}});
  return call;
}

}  // namespace aotc::codegen
