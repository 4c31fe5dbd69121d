#include "codegen/lower/core/copy.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPlanes = 4;
constexpr int64_t kSmallestTile = 4;
constexpr int64_t kFewestInTileRow = 32;  // For a kernel that is called on each.
constexpr int64_t kLongRunBytes = 4096;   // Shorter writes to each plane defeat the prefetcher.
constexpr int64_t kFewestStripes = 16;
constexpr int64_t kMostFixedRunBytes = 64;  // Runs this short spend their time on masks and tests.

std::string WordType(const View& view) {
  return absl::StrCat("uint", 8 * view.element_bytes(), "_t");
}

Layer& AddCopy(const LoopNest& nest, const View& from, std::string_view name,
               const Literal& kernel_type, const Literal& kernel, Lowering& lowering) {
  const std::string word = WordType(from);
  Layer& layer = lowering.AddLayer(std::string(name), "runtime/kernels/movement/copy.h",
                                   nest.Map({kernel_type, kernel, {word, word}}));
  layer.role = Role::kReformat;
  layer.grain = nest.grain();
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

// For merged views whose adjacent elements lie along different axes.
struct Transposition {
  int inner;   // Adjacent in the result.
  int across;  // Adjacent in the source.
};

std::optional<Transposition> FindTransposition(const std::vector<View>& views) {
  const auto adjacent_axis = [](const View& view) {
    return static_cast<int>(std::find(view.strides.begin(), view.strides.end(), 1) -
                            view.strides.begin());
  };
  const int inner = adjacent_axis(views[1]);
  const int across = adjacent_axis(views[0]);
  if (across == inner || std::max(across, inner) == views[0].rank()) return std::nullopt;
  return Transposition{inner, across};
}

// Null if tiles would be mostly empty, or their code too large.
const XnnpackKernel* FindTileKernel(const View& from, Transposition axes,
                                    const Lowering& lowering) {
  if (!lowering.may_grow() || from.strides[axes.inner] < from.shape[axes.across] ||
      std::min(from.shape[axes.inner], from.shape[axes.across]) < kSmallestTile) {
    return nullptr;
  }
  return FindXnnpackKernel(absl::StrCat("x", 8 * from.element_bytes(), "-transposec"),
                           lowering.target());
}

Literal TileShapeLiteral(const std::vector<View>& views, Transposition axes) {
  return Fields({{"length", views[0].shape[std::max(axes.inner, axes.across)]},
                 {"input_stride", views[0].strides[axes.inner]},
                 {"output_stride", views[1].strides[axes.across]}});
}

// For a layer whose rows are those of the source.
void PreferLongWrites(const View& to, const CodegenOptions& options, Layer& layer) {
  if (options.goal != Goal::kSpeed || options.ram_limit) return;
  layer.grain =
      std::clamp<int64_t>(layer.rows() / kFewestStripes, 1, kLongRunBytes / to.element_bytes());
}

// Null if no kernel suits.
Layer* AddTranspose(const std::vector<View>& views, Lowering& lowering) {
  const View& from = views[0];
  const View& to = views[1];
  const std::optional<Transposition> axes = FindTransposition(views);
  if (!axes || lowering.options().goal == Goal::kSize) return nullptr;
  const auto [inner, across] = *axes;

  const std::string word = WordType(from);
  if (to.shape[inner] <= kMostPlanes && to.strides[across] == to.shape[inner]) {
    return &AddCopy(LoopNest(views, across, inner), from, "interleave",
                    Runtime("PlanarRun", {word, {"planes", to.shape[inner]}, {"to_planes", false}}),
                    Braces({from.strides[inner]}), lowering);
  }
  if (to.shape[across] <= kMostPlanes && from.strides[inner] == to.shape[across]) {
    return &AddCopy(LoopNest(views, inner, across), from, "deinterleave",
                    Runtime("PlanarRun", {word, {"planes", to.shape[across]}, {"to_planes", true}}),
                    Braces({to.strides[across]}), lowering);
  }
  const XnnpackKernel* kernel = FindTileKernel(from, *axes, lowering);
  if (!kernel) return nullptr;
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
  Layer& layer =
      AddCopy(LoopNest(padded, std::min(inner, across), std::max(inner, across)), from, "",
              Runtime("TransposeRun", {kernel->Symbol(), word, {"by_input_row", by_input_row}}),
              TileShapeLiteral(views, *axes), lowering);
  if (by_input_row) PreferLongWrites(to, lowering.options(), layer);
  Lowering::Uses(layer, *kernel);
  return &layer;
}

Layer& AddPlainCopy(const View& from, const View& to, Lowering& lowering) {
  const std::string word = WordType(from);
  const LoopNest nest({from, to});
  if (nest.step(1) == 1 && nest.step(0) == 1) {
    const bool fixed = lowering.may_grow() && nest.rank() > 1 &&
                       nest.run_length() * from.element_bytes() <= kMostFixedRunBytes;
    return AddCopy(nest, from, "copy",
                   Runtime("CopyRun", {word, {"length", fixed ? nest.run_length() : 0}}), {},
                   lowering);
  }
  if (nest.step(1) == 1 && nest.step(0) == 0) {
    return AddCopy(nest, from, "fill", Runtime("FillRun", {word}), {}, lowering);
  }
  return AddCopy(nest, from, "strided_copy", Runtime("StridedRun", {word}),
                 Fields({{"input_step", nest.step(0)}, {"output_step", nest.step(1)}}), lowering);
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

Layer* AddTransposingMap(const View& from, const View& to, const MapKernel& kernel,
                         Lowering& lowering) {
  const std::optional<View> source = from.Reshaped(to.shape);
  if (!source || from.element_bytes() != 1 || !FollowsSource(*source, to, lowering)) return nullptr;
  std::vector<View> views = {*source, to};
  MergeAxes(views);
  const std::optional<Transposition> axes = FindTransposition(views);
  if (!axes || axes->inner > axes->across || views[0].shape[axes->across] <= kMostPlanes ||
      views[0].shape[axes->inner] < kFewestInTileRow) {
    return nullptr;
  }
  const XnnpackKernel* transpose = FindTileKernel(views[0], *axes, lowering);
  if (!transpose) return nullptr;
  Layer& layer = lowering.AddLayer(
      "", "runtime/kernels/movement/copy.h",
      LoopNest(views, axes->inner, axes->across)
          .Map({Runtime("TransposeThen", {transpose->Symbol(), kernel.type}),
                Braces({TileShapeLiteral(views, *axes), kernel.value}), kernel.pointees}));
  layer.role = Role::kReformat;
  PreferLongWrites(to, lowering.options(), layer);
  Lowering::Uses(layer, *transpose);
  return &layer;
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
