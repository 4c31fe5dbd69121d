// The tiles of runtime/kernels/conv/gemm.h and narrow_gemm.h.
#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/gemm_tile.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/lean_epilogue.h"
#include "codegen/lower/conv/selection.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kSpareCorrectionBytes = 32;  // They are worked out eight at a time.

int64_t PanelWidth(const GemmTile& tile, const SimdShape& simd) {
  return tile.vectors * simd.lanes / std::max<int64_t>(tile.split, 1);
}

// The channels in the last panel.
int64_t LastChannels(const ConvProblem& problem, const GemmTile& tile, const SimdShape& simd) {
  return (problem.channels() - 1) % PanelWidth(tile, simd) + 1;
}

bool IsHeliumFloat(const ConvProblem& problem, const GemmTile& tile, const Target& target) {
  return target.Has(kHelium) && !problem.integer() && tile.split == 0;
}

std::string_view Header(const ConvProblem& problem, const GemmTile& tile, const Target& target) {
  if (IsHeliumFloat(problem, tile, target)) return "runtime/kernels/arch/helium/floats.h";
  if (tile.split > 0) return "runtime/kernels/conv/narrow_gemm.h";
  return tile.broadcasts() ? "runtime/kernels/conv/gemm.h"
                           : "runtime/kernels/arch/neon/lane_products.h";
}

// In each step, so that the tiles of one panel together fetch the next.
int64_t PrefetchBytes(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  constexpr int64_t kMostTiles = 40;  // With more, the first one's wait is lost among them.
  const Target& target = lowering.target();
  const int64_t tiles = CeilDiv(problem.image_pixels(), tile.pixels);
  if (!target.Has(kAvx2) || problem.pools || tile.split > 0 || tiles < 2 || tiles > kMostTiles ||
      problem.long_sums || !lowering.may_grow() || !HasColdWeights(problem, *target.core) ||
      HasShortRuns(problem, tile, lowering))
    return 0;
  const int64_t step_bytes = PanelWidth(tile, target.isa.simd) *
                             RunsOf(problem, tile, lowering).step * (problem.integer() ? 1 : 4);
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(CeilDiv(step_bytes, tiles))));
}

Literal ProductsType(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  Literal type = Runtime(IsHeliumFloat(problem, tile, lowering.target()) ? "HeliumFloatProducts"
                                                                         : "FloatProducts");
  if (problem.products() == Products::kInt8) {
    type = Runtime(problem.filter_zero_point != 0 ? "OffsetInt8Products" : "Int8Products");
  } else if (problem.products() == Products::kInt16) {
    type = Runtime(problem.long_sums ? "LongInt16Products" : "Int16Products");
  }
  if (tile.split > 0) type = Runtime("SplitLanes", {type, {"lanes", tile.split}});
  if (tile.lane_steps > 0)
    type =
        Runtime(tile.split_loads ? "ByLaneInOrder" : "ByLane", {type, {"steps", tile.lane_steps}});
  if (tile.by_matrix) type = Runtime("ByMatrix", {type});
  if (const int64_t bytes = PrefetchBytes(problem, tile, lowering); bytes > 0)
    type = Runtime("Prefetching", {type, {"bytes", bytes}});
  const Runs runs = RunsOf(problem, tile, lowering);
  const bool reads_past_runs =
      !problem.integer() && runs.depth % runs.step != 0 && !lowering.options().fast_math;
  return reads_past_runs || MaySpreadNan(problem, lowering) ? Runtime("WithFiller", {type}) : type;
}

BlockKernel KernelOf(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  const SimdShape& simd = lowering.target().isa.simd;
  const bool int8 = problem.products() == Products::kInt8;
  const bool stages = AlwaysStages(problem, lowering);
  std::vector<Field> arguments = {ProductsType(problem, tile, lowering), EpilogueType(problem)};
  if (!problem.pools) arguments.emplace_back("pixels", tile.pixels);
  arguments.emplace_back("vectors", tile.vectors);
  const Runs runs = RunsOf(problem, tile, lowering);
  if (problem.pools) {
    arguments.insert(arguments.end(),
                     {{"last_vectors", CeilDiv(LastChannels(problem, tile, simd), simd.lanes)},
                      {"channels", problem.channels()},
                      {"rows", problem.window.rows.size},
                      {"cols", runs.count / problem.window.rows.size},
                      {"depth", runs.depth}});
  } else if (!tile.broadcasts()) {
    const int64_t last = LastChannels(problem, tile, simd);
    arguments.insert(arguments.end(), {Runtime(tile.pixels > 2 ? "WholeTiles" : "GeneralRuns"),
                                       {"last_vectors", CeilDiv(last, simd.lanes)},
                                       {"last_channels", last}});
  } else if (HasShortRuns(problem, tile, lowering)) {
    const int64_t pixel =
        stages || problem.window.padded() ? problem.depth() : problem.input.strides[kWidth];
    arguments.emplace_back(
        Runtime("ShortRuns", {{"runs", runs.count},
                              {"depth", runs.depth},
                              {"pixel_step", pixel * problem.window.cols.stride}}));
  }
  return {.type = Runtime(problem.pools    ? "PooledTile"
                          : tile.split > 0 ? "NarrowTile"
                                           : "GemmTile",
                          std::move(arguments)),
          .header = Header(problem, tile, lowering.target()),
          .tile_pixels = problem.pools ? 1 : tile.pixels,
          .merged_cols = CanMergeCols(problem, stages),
          .vertical = tile.vertical,
          .skips_padding = tile.skips_padding,
          .overreads = tile.split_loads || (int8 && !stages),
          .overreads_staging = runs.depth % runs.step != 0,
          .always_stages = stages,
          .staging_widens = int8 && simd.dot_depth == 2,
          .staging_offset = int8 && simd.dot_unsigned ? 128 : 0,
          .table_bytes = problem.filter_zero_point != 0 ? kSpareCorrectionBytes : 0,
          .pixel_bytes = problem.filter_zero_point != 0 ? 4 : 0};
}

// A narrow tile wants each bias in the first of its lanes, and the rows that its epilogue reads for
// all of its results.
std::string WithNarrowHeaders(std::string_view panels, int64_t rows, const ConvProblem& problem,
                              const GemmTile& tile, const SimdShape& simd) {
  const int64_t width = problem.channels();
  const int64_t results =
      RoundUp(tile.pixels * width, 4 * simd.lanes / problem.output.element_bytes());
  const size_t panel_bytes = panels.size() / problem.groups;
  std::string bytes;
  for (; !panels.empty(); panels.remove_prefix(panel_bytes)) {
    for (int64_t i = 0; i < width; ++i)
      bytes.append(panels.substr(4 * i, 4)).append(4 * (tile.split - 1), '\0');
    for (int64_t i = problem.ranges ? 0 : results; i < rows * results; ++i)
      bytes.append(panels.substr(4 * (i / results * width + i % results % width), 4));
    bytes.append(panels.substr(0, panel_bytes).substr(4 * width * rows));
  }
  return bytes;
}

// `count` neighbouring output pixels as one with more channels, which fills the vectors when
// channels are few. The filter is not joined yet.
std::optional<ConvProblem> JoinPixels(ConvProblem problem, int64_t count) {
  WindowAxis& cols = problem.window.cols;
  if (problem.groups > 1 || cols.dilation > 1 || !JoinOutputPixels(problem, count))
    return std::nullopt;
  problem.has_filler = true;
  if (!problem.window.pointwise() || !JoinViewPixels(problem.input, count)) {
    cols.size += (count - 1) * cols.stride;
    cols.stride *= count;
  }
  problem.filter.view.shape = {problem.channels(), problem.window.rows.size, cols.size,
                               problem.depth()};
  return problem;
}

View PackTile(const ConvProblem& narrow, ConvProblem& problem, const GemmTile& tile,
              const PanelFormat& format, int32_t staging_offset, Lowering& lowering) {
  if (const int64_t count = problem.channels() / narrow.channels(); count > 1) {
    const WindowAxis& cols = narrow.window.cols;
    const Shape shape = std::exchange(problem.filter, narrow.filter).view.shape;
    JoinFilters(problem, count, cols.size + (count - 1) * cols.stride,
                [&](int64_t pixel, int64_t col) {
                  const int64_t own = col - pixel * cols.stride;
                  return own < cols.size ? own : -1;
                });
    problem.filter.view = *problem.filter.view.Reshaped(shape);
  }
  lowering.instantiated().insert(CodeKey(problem, tile));
  const Panels panels = Panels::Of(problem, staging_offset);
  if (tile.split == 0) return Pack(panels, format, lowering);
  return lowering.Weights(WithNarrowHeaders(PackConstant(panels, format, lowering),
                                            std::ssize(panels.headers), problem, tile,
                                            lowering.target().isa.simd));
}

// `joined` is the problem with any pixels joined.
void ListTiles(const std::shared_ptr<const ConvProblem>& narrow, ConvProblem joined,
               bool may_be_narrow, Lowering& lowering, Variants& variants) {
  const ConvProblem& problem = *narrow;
  const SimdShape& simd = lowering.target().isa.simd;
  const auto wide = std::make_shared<ConvProblem>(std::move(joined));
  const int64_t count = wide->channels() / problem.channels();
  std::vector<GemmTile> tiles = (problem.pools ? PooledTiles : OrdinaryTiles)(*wide, lowering);
  for (const GemmTile& tile :
       may_be_narrow ? NarrowTiles(*wide, lowering) : std::vector<GemmTile>())
    tiles.push_back(tile);
  // A tuning file may come from a version whose estimates preferred another height.
  const bool all = !TunedChoice(problem, lowering).empty() || lowering.scratch_limit();
  for (const GemmTile& tile : tiles) {
    if (!tile.quickest && !all) continue;
    const Runs runs = RunsOf(*wide, tile, lowering);
    const PanelFormat format = {
        .width = PanelWidth(tile, simd),
        .step = runs.step,
        .last_width = tile.broadcasts() && !problem.pools
                          ? 0
                          : RoundUp(LastChannels(*wide, tile, simd), simd.lanes),
        .run = runs.depth,
        .fill = runs.step};
    const BlockKernel kernel = KernelOf(*wide, tile, lowering);
    Variant& variant = variants.emplace_back(BlockVariant(
        absl::StrCat("gemm_", Name(problem.input.dtype), "_", tile.pixels, "x", format.width,
                     tile.split > 0 ? absl::StrCat("c", tile.split) : "",
                     tile.by_matrix ? "_mmla" : "", tile.vertical ? "_vertical" : "",
                     count > 1 ? absl::StrCat("_join", count) : "", ResidualSuffix(problem),
                     problem.pools ? "_pool" : ""),
        *wide, kernel, tile.cycles, PackedBytes(*wide, format),
        [narrow, wide, tile, format, offset = kernel.staging_offset, &lowering] {
          return PackTile(*narrow, *wide, tile, format, offset, lowering);
        },
        lowering));
    variant.cost.prefetches = PrefetchBytes(*wide, tile, lowering) > 0;
    variant.listed = tile.quickest;
    if (count > 1) variant.cost.cycles *= 1.1;  // Joining grows the weights.
  }
}

}  // namespace

void ListGemm(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  if (problem.products() == Products::kInt16 &&
      (problem.filter_zero_point != 0 || (problem.long_sums && problem.input_zero_point != 0))) {
    return;
  }
  // Several pixels are then finished at once.
  const bool one_range = problem.ranges && problem.ranges->strides[kHeight] == 0 &&
                         problem.ranges->strides[kWidth] == 0;
  const bool may_rearrange =
      problem.constant() && !problem.pools &&
      (problem.epilogue == Epilogue::kFloat || problem.epilogue == Epilogue::kInt8 || one_range);
  const auto lean = std::make_shared<const ConvProblem>(
      HasLanes(problem, lowering.target()) ? WithLeanEpilogue(problem, lowering) : problem);
  ListTiles(lean, *lean, may_rearrange, lowering, variants);
  const int64_t most_channels =
      may_rearrange && lowering.may_grow() ? 4 * lowering.target().isa.simd.lanes : 0;
  for (int64_t count = 2; count * problem.channels() <= most_channels; ++count) {
    if (std::optional<ConvProblem> wide = JoinPixels(*lean, count)) {
      ListTiles(lean, *std::move(wide), true, lowering, variants);
    }
  }
}

}  // namespace aotc::codegen
