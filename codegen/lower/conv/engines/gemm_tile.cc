#include "codegen/lower/conv/engines/gemm_tile.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/engines/tile_cost.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPixels = 8;  // Each needs an address register.
constexpr int64_t kMostVectors = 7;
constexpr int64_t kMostShortSteps = 32;
constexpr int64_t kVectorsInNarrow = 4;  // An ordinary int8 tile narrows one row at a time.

int64_t DotDepth(const ConvProblem& problem, const SimdShape& simd) {
  if (problem.products() == Products::kInt16) return simd.wide_dot_depth;
  return problem.integer() ? simd.dot_depth : 1;
}

// For one pixel of a tile. With a pool, three in four cost only their start and a maximum.
double FinishCycles(const ConvProblem& problem, double usual, double vectors) {
  return problem.pools ? usual / 4 + 0.6 * vectors : usual;
}

// A tile of rt::ByLane or rt::ByMatrix, of this height.
double LaneTileCycles(const ConvProblem& problem, const GemmTile& tile, int64_t height,
                      const Lowering& lowering) {
  const Core& core = *lowering.target().core;
  const Runs runs = RunsOf(problem, tile, lowering);
  const auto pixels = static_cast<double>(height), vectors = static_cast<double>(tile.vectors);
  const auto at_once = static_cast<double>(std::max<int64_t>(tile.lane_steps, 1));
  Mix step = {.vector = pixels * vectors, .wide_loads = vectors, .scalar = 4 / at_once};
  (tile.lane_steps == 4 ? step.wide_loads : step.loads) += pixels / at_once;
  Mix finish = FinishMix(problem, tile.vectors);
  if (tile.split_loads && height >= 4) {
    step = {.vector = step.vector, .scalar = 9 / at_once};
    finish = {.vector = finish.vector + std::min(finish.wide_loads, 2 * vectors),
              .wide_loads = finish.wide_loads / pixels};
  } else if (IsInOrder(core)) {  // Nothing hides the loads, or the wait for the first.
    step.vector += std::exchange(step.loads, 0) + 3 / at_once;
  }
  if (tile.by_matrix) {
    step.vector += pixels / 2;
    step.wide_loads += vectors;
    finish.vector += 2 * vectors;
  }
  const double latency = problem.integer() ? 2 : core.multiply_latency;
  return static_cast<double>(runs.steps()) * std::max(MixCycles(step, core), latency) +
         pixels * FinishCycles(problem, MixCycles(finish, core), vectors) +
         OverheadCycles(4 + static_cast<double>(runs.count), core);
}

// For `pixels` in a row, of which tiles of two take what is left over.
double LaneLineCycles(const ConvProblem& problem, const GemmTile& tile, int64_t pixels,
                      const Lowering& lowering) {
  const int64_t whole = pixels / tile.pixels, edges = CeilDiv(pixels % tile.pixels, 2);
  return static_cast<double>(whole) * LaneTileCycles(problem, tile, tile.pixels, lowering) +
         static_cast<double>(edges) * LaneTileCycles(problem, tile, 2, lowering);
}

double LaneCycles(const ConvProblem& problem, GemmTile tile, const Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  // A stripe may hold only a few rows.
  const int64_t line =
      IsFlat(problem)
          ? shape[kWidth] * std::min(shape[kHeight], std::max<int64_t>(64 / shape[kWidth], 2))
          : shape[tile.vertical ? kHeight : kWidth];
  const int64_t vectors = CeilDiv(problem.channels(), 4), panels = vectors / tile.vectors;
  constexpr double kPanelCycles = 12;
  double cycles =
      static_cast<double>(panels) * (LaneLineCycles(problem, tile, line, lowering) + kPanelCycles);
  tile.vectors = vectors % tile.vectors;
  if (tile.vectors > 0) cycles += LaneLineCycles(problem, tile, line, lowering) + kPanelCycles;
  return cycles * static_cast<double>(problem.pixels() * problem.groups) /
         static_cast<double>(line);
}

double TileCycles(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  const Target& target = lowering.target();
  const SimdShape& simd = target.isa.simd;
  const Runs runs = RunsOf(problem, tile, lowering);
  const auto pixels = static_cast<double>(tile.pixels);
  const auto vectors = static_cast<double>(tile.vectors);
  if (tile.split > 0 && target.Has(kAarch64)) {
    const auto split = static_cast<double>(tile.split);
    const Mix step = {.vector = pixels * vectors, .wide_loads = pixels + vectors, .scalar = pixels};
    return static_cast<double>(runs.steps()) *
               std::max(MixCycles(step, *target.core), target.core->multiply_latency) +
           pixels * MixCycles({.vector = 2 * vectors +
                                         vectors / split * FinishMix(problem, 4).vector / 4},
                              *target.core) +
           OverheadCycles(4 * static_cast<double>(runs.count) + 12, *target.core);
  }
  // Weights are then widened as they are loaded, and a sum waits only for an addition.
  const bool widens = problem.integer() && DotDepth(problem, simd) == 2;
  const double more_instructions =
      problem.products() == Products::kInt8 ? simd.dot_instructions - 1 : 0;
  const double step = StepCycles({.multiplies = (pixels + (widens ? 0.5 : 0)) * vectors,
                                  .loads = pixels + 2 * vectors,
                                  .other_instructions = more_instructions * pixels * vectors,
                                  .latency = widens ? 2.0 : 0},
                                 *target.core);
  const double per_result = EpilogueCycles(problem, simd);
  const bool narrows = problem.epilogue == Epilogue::kInt8;
  double finish = vectors * per_result + (narrows ? 2 : 0);
  if (tile.split > 0) {
    const double results = vectors / static_cast<double>(tile.split);
    finish = (vectors - results) * 1.2 + results * (per_result + (narrows ? 0.5 : 0));
  }
  return static_cast<double>(runs.steps()) * step +
         OverheadCycles(2 * static_cast<double>(runs.count) +
                            pixels * FinishCycles(problem, finish, vectors) + 12,
                        *target.core);
}

// The share of the products that fall in rows of padding, if those may be left out. They may where
// the padding is staged as zeros.
double SkippableShare(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  const SimdShape& simd = lowering.target().isa.simd;
  const WindowAxis& rows = problem.window.rows;
  const int32_t staged_padding =
      problem.input_zero_point +
      (problem.products() == Products::kInt8 && simd.dot_unsigned ? 128 : 0);
  if (tile.vertical || rows.dilation > 1 || staged_padding != 0 || problem.ranges ||
      std::max(rows.padding.before, rows.padding.after) >= rows.size ||
      RunsOf(problem, tile, lowering).steps() <= kMostShortSteps) {
    return 0;
  }
  const int64_t height = problem.output.shape[kHeight];
  int64_t skipped = 0;
  for (int64_t y = 0; y < height; ++y) {
    const int64_t inside = rows.InputRange({y, y + 1}).Within(problem.input.shape[kHeight]).size();
    if (inside == 0) return 0;
    skipped += rows.size - inside;
  }
  return static_cast<double>(skipped) / static_cast<double>(height * rows.size);
}

bool HasSplitLoads(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  return IsInOrder(*target.core) && target.Has(kNeonDot) &&
         (lowering.MayOverread(problem.input) || problem.window.padded() ||
          AlwaysStages(problem, lowering));
}

// Whether the registers hold the tile. It goes by lanes where they hold that too.
bool Fits(const ConvProblem& problem, const Lowering& lowering, GemmTile& tile) {
  constexpr int64_t kAarch64Registers = 32;
  const Target& target = lowering.target();
  const int64_t sums = tile.pixels * tile.vectors;
  if (tile.by_matrix) return tile.pixels % 2 == 0 && sums + tile.pixels + 2 <= kAarch64Registers;
  tile.lane_steps = 0;
  tile.split_loads = HasSplitLoads(problem, lowering) && tile.pixels >= 4 && tile.split == 0;
  const int64_t held = sums + tile.pixels + (tile.split_loads ? 2 : tile.vectors);
  if (HasLanes(problem, target) && tile.split == 0 && held < kAarch64Registers) {
    const Runs runs = RunsOf(problem, tile, lowering);
    tile.lane_steps = std::gcd(CeilDiv(runs.depth, runs.step), tile.split_loads ? 2 : 4);
    return true;
  }
  tile.split_loads = false;
  const SimdShape& simd = target.isa.simd;
  // Helium's float inputs stay in ordinary registers.
  if (target.Has(kHelium) && !problem.integer())
    return sums + tile.vectors <= simd.registers && tile.pixels <= 5;
  // A product that is added by a second instruction needs a register in between.
  const bool fused = problem.integer() ? DotDepth(problem, simd) == 4 : simd.lanes > 4;
  // With one lane, integers share their registers with the addresses.
  const int64_t registers = simd.lanes == 1 && problem.integer() ? 10 : simd.registers;
  return sums + tile.vectors + (fused ? 1 : 2) <= registers;
}

// Adds every tile of this width that fits in the registers.
void AddTilesOfWidth(const ConvProblem& problem, GemmTile tile, Lowering& lowering,
                     std::vector<GemmTile>& tiles) {
  const SimdShape& simd = lowering.target().isa.simd;
  const Shape& shape = problem.output.shape;
  const int64_t line =
      IsFlat(problem) ? shape[kHeight] * shape[kWidth] : shape[tile.vertical ? kHeight : kWidth];
  const int64_t lines = problem.pixels() * problem.groups / line;
  const int64_t panels =
      tile.split > 0 ? 1 : CeilDiv(problem.channels(), tile.vectors * simd.lanes);
  const bool wraps = !IsFlat(problem) && !tile.vertical &&
                     problem.output.strides[kHeight] == line * problem.output.strides[kWidth];
  const double skippable = SkippableShare(problem, tile, lowering);
  const bool needless =
      problem.constant() && problem.filter_zero_point == 0 &&
      (problem.epilogue == Epilogue::kFloat || problem.epilogue == Epilogue::kInt8);
  const auto first = std::ssize(tiles);
  for (tile.pixels = 1; tile.pixels <= kMostPixels; ++tile.pixels) {
    if (!Fits(problem, lowering, tile)) continue;
    // Tiles run on from row to row, but a stripe or a block may hold only a few rows.
    const int64_t joined = wraps && line >= tile.pixels ? std::min<int64_t>(shape[kHeight], 4) : 1;
    tile.cycles = tile.broadcasts()
                      ? static_cast<double>(lines * CeilDiv(joined * line, tile.pixels) * panels) /
                            static_cast<double>(joined) * TileCycles(problem, tile, lowering)
                      : LaneCycles(problem, tile, lowering);
    // A line with fewer taps cannot share a tile with the next.
    tile.skips_padding =
        skippable > 0 && (joined == 1 || line % tile.pixels == 0 || !tile.broadcasts());
    if (tile.skips_padding) tile.cycles *= 1 - skippable;
    tile.cycles *= NewCodePenalty(CodeKey(problem, tile),
                                  needless && tile.broadcasts() && tile.split == 0, lowering);
    tiles.push_back(tile);
  }
  const auto best = std::min_element(tiles.begin() + first, tiles.end(), IsQuicker);
  if (best != tiles.end()) best->quickest = true;
}

}  // namespace

bool HasLanes(const ConvProblem& problem, const Target& target) {
  return target.Has(problem.integer() ? kNeonDot : kAarch64) &&
         (problem.products() == Products::kFloat || problem.products() == Products::kInt8);
}

bool AlwaysStages(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  // A run's last step may read past it.
  if (problem.products() == Products::kInt8)
    return !target.Has(kNeonDot) || !lowering.MayOverread(problem.input);
  return problem.depth() % DotDepth(problem, target.isa.simd) != 0;
}

Runs RunsOf(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  const int64_t runs = RunCount(problem, CanMergeCols(problem, AlwaysStages(problem, lowering)));
  return {runs, problem.terms() / runs,
          DotDepth(problem, lowering.target().isa.simd) *
              (tile.by_matrix ? 2 : std::max<int64_t>(tile.split, 1))};
}

std::string CodeKey(const ConvProblem& problem, const GemmTile& tile) {
  return absl::StrCat(tile.pixels, "x", tile.vectors, "c", tile.split, Name(problem.input.dtype),
                      static_cast<int>(problem.epilogue), problem.residual ? "+" : "",
                      problem.filter_zero_point != 0 ? "z" : "", "s", tile.lane_steps,
                      tile.by_matrix ? "m" : "");
}

bool HasShortRuns(const ConvProblem& problem, const GemmTile& tile, const Lowering& lowering) {
  const Runs runs = RunsOf(problem, tile, lowering);
  const Shape& shape = problem.output.shape;
  const int64_t line = shape[kWidth] * (IsFlat(problem) ? shape[kHeight] : 1);
  return lowering.may_specialize() && problem.epilogue != Epilogue::kSums && !problem.long_sums &&
         !tile.vertical && runs.count == problem.window.rows.size &&
         runs.steps() <= kMostShortSteps && line >= 3 * tile.pixels;
}

std::vector<GemmTile> OrdinaryTiles(const ConvProblem& problem, Lowering& lowering) {
  const bool one_pixel = problem.image_pixels() == 1 && HasLanes(problem, lowering.target());
  const int64_t most = std::min(one_pixel                             ? 2 * kVectorsInNarrow
                                : problem.epilogue == Epilogue::kInt8 ? kVectorsInNarrow
                                                                      : kMostVectors,
                                CeilDiv(problem.channels(), lowering.target().isa.simd.lanes));
  std::vector<GemmTile> tiles;
  for (int64_t vectors = 1; vectors <= most; ++vectors) {
    AddTilesOfWidth(problem, {.vectors = vectors}, lowering, tiles);
    if (lowering.target().Has(kNeonI8mm) && problem.products() == Products::kInt8)
      AddTilesOfWidth(problem, {.vectors = vectors, .by_matrix = true}, lowering, tiles);
    if (!IsFlat(problem) && problem.output.shape[kWidth] < 4) {
      AddTilesOfWidth(problem, {.vectors = vectors, .vertical = true}, lowering, tiles);
    }
  }
  return tiles;
}

std::vector<GemmTile> PooledTiles(const ConvProblem& problem, Lowering& lowering) {
  const Target& target = lowering.target();
  if (!HasLanes(problem, target) && !target.Has(kAvx2)) return {};
  const int64_t all = CeilDiv(problem.channels(), target.isa.simd.lanes);
  const bool by_matrix = target.Has(kNeonI8mm) && problem.integer();
  std::vector<GemmTile> tiles;
  for (int64_t vectors = 1;
       vectors <= std::min(all, problem.integer() ? kVectorsInNarrow : kMostVectors); ++vectors) {
    GemmTile tile = {.pixels = 4, .vectors = vectors, .by_matrix = by_matrix, .quickest = true};
    if (!Fits(problem, lowering, tile)) continue;
    const auto cycles = [&](int64_t width) {
      GemmTile panel = tile;
      panel.vectors = width;
      return tile.broadcasts() ? TileCycles(problem, panel, lowering)
                               : LaneTileCycles(problem, panel, 4, lowering);
    };
    const int64_t whole = all / vectors, rest = all % vectors;
    tile.cycles = static_cast<double>(problem.pixels() * problem.groups) *
                  (static_cast<double>(whole) * cycles(vectors) + (rest > 0 ? cycles(rest) : 0));
    tiles.push_back(tile);
  }
  return tiles;
}

std::vector<GemmTile> NarrowTiles(const ConvProblem& problem, Lowering& lowering) {
  const SimdShape& simd = lowering.target().isa.simd;
  const int64_t channels = problem.channels();
  const bool neon = HasLanes(problem, lowering.target());
  if (!(neon || lowering.target().Has(kAvx2)) || !lowering.may_grow() ||
      problem.filter_zero_point != 0 || problem.output.strides[kWidth] != channels ||
      (problem.residual && problem.residual->view.strides[kWidth] != channels)) {
    return {};
  }
  // Only a staged input can be read past the end of a run.
  const bool staged = AlwaysStages(problem, lowering) || problem.window.padded();
  const int64_t depth = staged ? simd.lanes : RunsOf(problem, {}, lowering).depth;
  std::vector<GemmTile> tiles;
  for (int64_t split = 1; split <= simd.lanes && depth % split == 0; split *= 2) {
    const int64_t vectors = channels * split / simd.lanes;
    // On NEON, any less than a whole vector of inputs costs a broadcast.
    const bool differs = neon ? split == simd.lanes
                              : split > 1 || (problem.integer() && vectors != kVectorsInNarrow);
    if (differs && channels * split % simd.lanes == 0 && vectors <= kMostVectors) {
      AddTilesOfWidth(problem, {.vectors = vectors, .split = split}, lowering, tiles);
    }
  }
  return tiles;
}

}  // namespace aotc::codegen
