#include "codegen/lower/copy.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/lower/walk.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPlanes = 4;
constexpr int64_t kSmallestTile = 4;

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

// For merged views whose adjacent elements lie along different axes. Null if no kernel suits.
Layer* AddTranspose(const std::vector<View>& views, Lowering& lowering) {
  const View& from = views[0];
  const View& to = views[1];
  const int inner = to.rank() - 1;
  const auto across = static_cast<int>(std::find(from.strides.begin(), from.strides.end(), 1) -
                                       from.strides.begin());
  if (across >= inner || to.strides[inner] != 1 || !lowering.may_grow()) return nullptr;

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
  Layer& layer = AddCopy(Walk(padded, across, inner), from, "",
                         Runtime("TransposeRun", {kernel->Symbol(), word}),
                         Fields({{"rows", to.shape[inner]},
                                 {"input_stride", from.strides[inner]},
                                 {"output_stride", to.strides[across]}}),
                         lowering);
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
  Layer* layer = AddTranspose(merged, lowering);
  if (!layer) layer = &AddPlainCopy(from, to, lowering);
  if (ChangesAxisOrder(merged[0])) layer->op = "transpose";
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
