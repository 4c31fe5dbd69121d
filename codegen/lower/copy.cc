#include "codegen/lower/copy.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/lower/walk.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPlanes = 4;
constexpr int64_t kSmallestTile = 4;
constexpr int64_t kLongRunBytes = 4096;  // Shorter writes to each plane defeat the prefetcher.
constexpr int64_t kFewestStripes = 16;

std::string WordType(const View& view) {
  return absl::StrCat("uint", 8 * view.element_bytes(), "_t");
}

Layer& AddCopy(const Walk& walk, const View& from, std::string_view name,
               const std::string& kernel_type, const std::string& kernel, Lowering& lowering) {
  const std::string word = WordType(from);
  Layer& layer = lowering.AddLayer(std::string(name), "runtime/copy.h",
                                   walk.Map(kernel_type, kernel, {word, word}));
  layer.grain = walk.grain();
  return layer;
}

bool ChangesAxisOrder(const View& from) {
  int64_t previous = 0;
  for (const int64_t stride : from.strides) {
    if (stride == 0) continue;
    if (previous != 0 && std::abs(stride) > previous) return true;
    previous = std::abs(stride);
  }
  return false;
}

// A copy from the arena to an output takes its rows in the order of the source, so that it can run
// in stripes with the layer that writes them. Any other copy follows the destination, for the layer
// after it.
bool FollowsSource(const View& from, const View& to, const Lowering& lowering) {
  const bool broadcasts = std::count(from.strides.begin(), from.strides.end(), 0) > 0;
  return lowering.options().fold_output_layout && lowering.MayOverread(from) &&
         !lowering.MayOverread(to) && !broadcasts;
}

void PutSlowestSourceAxisFirst(std::vector<View>& views) {
  const Shape& strides = views[0].strides;
  std::vector<int64_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  const auto slowest =
      order.begin() + (std::max_element(strides.begin(), strides.end()) - strides.begin());
  std::rotate(order.begin(), slowest, slowest + 1);
  for (View& view : views) view = view.Transposed(order);
}

// For merged views whose adjacent elements lie along different axes. Null if no kernel suits.
Layer* AddTranspose(const std::vector<View>& views, Lowering& lowering) {
  const View& from = views[0];
  const View& to = views[1];
  const auto adjacent_axis = [](const View& view) {
    return static_cast<int>(std::find(view.strides.begin(), view.strides.end(), 1) -
                            view.strides.begin());
  };
  const int inner = adjacent_axis(to);
  const int across = adjacent_axis(from);
  if (across == inner || std::max(across, inner) == to.rank() || !lowering.may_grow())
    return nullptr;

  const std::string word = WordType(from);
  if (to.shape[inner] <= kMostPlanes && to.strides[across] == to.shape[inner]) {
    return &AddCopy(Walk(views, across, inner), from, "interleave",
                    Runtime("PlanarRun", {word, to.shape[inner], false}),
                    Braces({from.strides[inner]}), lowering);
  }
  if (to.shape[across] <= kMostPlanes && from.strides[inner] == to.shape[across]) {
    return &AddCopy(Walk(views, inner, across), from, "deinterleave",
                    Runtime("PlanarRun", {word, to.shape[across], true}),
                    Braces({to.strides[across]}), lowering);
  }
  const XnnpackKernel* kernel = FindXnnpackKernel(
      absl::StrCat("x", 8 * from.element_bytes(), "-transposec"), lowering.target());
  if (!kernel || from.strides[inner] < to.shape[across] ||
      std::min(to.shape[inner], to.shape[across]) < kSmallestTile) {
    return nullptr;
  }
  std::vector<View> padded = views;
  if (!lowering.MayOverread(from)) {
    // A plain copy and a tiled transpose are still far quicker than one element at a time.
    const Range bytes = Operand::Read(from).Footprint({0, 1});
    const View copy = lowering.Temporary(DType::kU8, {bytes.size()});
    Copy({from.buffer, bytes.begin, DType::kU8, copy.shape, copy.strides}, copy, lowering);
    padded[0].buffer = copy.buffer;
    padded[0].offset -= bytes.begin;
  }
  const bool by_input_row = inner < across;
  const int run_axis = std::min(inner, across);
  const int covered = std::max(inner, across);
  Layer& layer = AddCopy(Walk(padded, run_axis, covered), from, "",
                         Runtime("TransposeRun", {kernel->Symbol(), word, by_input_row}),
                         Fields({{"length", to.shape[covered]},
                                 {"input_stride", from.strides[inner]},
                                 {"output_stride", to.strides[across]}}),
                         lowering);
  const CodegenOptions& options = lowering.options();
  if (by_input_row && options.goal == Goal::kSpeed && !options.ram_limit) {
    layer.grain =
        std::clamp<int64_t>(layer.rows() / kFewestStripes, 1, kLongRunBytes / to.element_bytes());
  }
  Lowering::Uses(layer, *kernel);
  return &layer;
}

Layer& AddPlainCopy(const View& from, const View& to, Lowering& lowering) {
  const std::string word = WordType(from);
  const Walk walk({from, to});
  if (walk.step(1) == 1 && walk.step(0) == 1) {
    return AddCopy(walk, from, "copy", Runtime("CopyRun", {word}), "{}", lowering);
  }
  if (walk.step(1) == 1 && walk.step(0) == 0) {
    return AddCopy(walk, from, "fill", Runtime("FillRun", {word}), "{}", lowering);
  }
  return AddCopy(walk, from, "strided_copy", Runtime("StridedRun", {word}),
                 Braces({walk.step(0), walk.step(1)}), lowering);
}

}  // namespace

void Copy(const View& from, const View& to, Lowering& lowering) {
  if (from == to || to.elements() == 0) return;
  std::vector<View> merged = {from, to};
  MergeAxes(merged);
  const bool transposes = ChangesAxisOrder(merged[0]);
  const bool follows_source = transposes && FollowsSource(merged[0], to, lowering);
  if (follows_source) PutSlowestSourceAxisFirst(merged);
  Layer* layer = AddTranspose(merged, lowering);
  if (!layer)
    layer = follows_source ? &AddPlainCopy(merged[0], merged[1], lowering)
                           : &AddPlainCopy(from, to, lowering);
  if (transposes) layer->op = "transpose";
}

std::vector<View> ConcatParts(const Node& concat, const View& whole, int64_t axis) {
  std::vector<View> parts;
  int64_t begin = 0;
  for (const Value& input : concat.inputs()) {
    parts.push_back(whole.Sliced(static_cast<int>(axis), begin, input.shape()[axis]));
    begin += input.shape()[axis];
  }
  return parts;
}

View PadInterior(View whole, const std::vector<Padding>& amounts) {
  for (int axis = 0; axis < whole.rank(); ++axis) {
    whole = whole.Sliced(axis, amounts[axis].before, whole.shape[axis] - amounts[axis].total());
  }
  return whole;
}

}  // namespace aotc::codegen
