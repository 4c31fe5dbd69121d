#include "codegen/lower/gemm_tile.h"

#include <algorithm>
#include <limits>

#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPixels = 8;  // Each needs an address register.
constexpr int64_t kMostVectors = 7;
constexpr int64_t kVectorsInNarrow = 4;  // An ordinary int8 tile narrows one row at a time.

// For a core that does two multiplications and two loads in a cycle, with a latency of four.
double TileCycles(const ConvProblem& problem, const GemmTile& tile, const SimdShape& simd) {
  const Runs runs = RunsOf(problem, simd, tile.fold);
  const auto pixels = static_cast<double>(tile.pixels);
  const auto vectors = static_cast<double>(tile.vectors);
  const bool widens = problem.quantized() && simd.dot_depth == 2;
  const double arithmetic = (pixels + (widens ? 0.5 : 0)) * vectors / 2;
  const double loads = (pixels + 2 * vectors) / 2;
  const double step = std::max({arithmetic, loads, widens ? 2.0 : 4.0}) + 0.1 * loads;
  const double per_result = problem.quantized() && problem.residual ? 3.2 : 1.2;
  double finish = vectors * per_result + (problem.quantized() ? 2 : 0);
  if (tile.fold > 0) {
    const double results = vectors / static_cast<double>(tile.fold);
    finish = (vectors - results) * 1.2 + results * (per_result + (problem.quantized() ? 0.5 : 0));
  }
  return static_cast<double>(runs.steps()) * step + 2 * static_cast<double>(runs.count) +
         pixels * finish + 12;
}

// Adds the quickest tile of this width, if any fits in the registers.
void AddQuickest(const ConvProblem& problem, GemmTile tile, Lowering& lowering,
                 std::vector<GemmTile>& tiles) {
  const SimdShape& simd = lowering.target().simd;
  // A product that is added by a second instruction needs a register in between.
  const bool fused = problem.quantized() ? simd.dot_depth == 4 : simd.lanes > 4;
  const int64_t spare_registers = fused ? 1 : 2;
  const double new_code_penalty = lowering.may_grow() ? 1.02 : 1.5;
  const Shape& shape = problem.output.shape;
  const int64_t line =
      IsFlat(problem) ? shape[kHeight] * shape[kWidth] : shape[tile.vertical ? kHeight : kWidth];
  const int64_t lines = problem.output.elements() / problem.channels() / line;
  const int64_t panels = tile.fold > 0 ? 1 : CeilDiv(problem.channels(), tile.vectors * simd.lanes);
  const bool wraps = !IsFlat(problem) && !tile.vertical &&
                     problem.output.strides[kHeight] == line * problem.output.strides[kWidth];
  GemmTile best = {.pixels = 0, .cycles = std::numeric_limits<double>::infinity()};
  for (tile.pixels = 1; tile.pixels <= kMostPixels; ++tile.pixels) {
    if ((tile.pixels + 1) * tile.vectors + spare_registers > simd.registers) break;
    // Tiles run on from row to row, but a stripe or a block may hold only a few rows.
    const int64_t joined = wraps && line >= tile.pixels ? std::min<int64_t>(shape[kHeight], 4) : 1;
    tile.cycles = static_cast<double>(lines * CeilDiv(joined * line, tile.pixels) * panels) /
                  static_cast<double>(joined) * TileCycles(problem, tile, simd);
    if (tile.cycles < best.cycles && !lowering.instantiated().contains(TileType(problem, tile))) {
      tile.cycles *= new_code_penalty;
    }
    if (tile.cycles < best.cycles) best = tile;
  }
  if (best.pixels > 0) tiles.push_back(best);
}

}  // namespace

Runs RunsOf(const ConvProblem& problem, const SimdShape& simd, int64_t fold) {
  const int64_t merged = CanMergeCols(problem, problem.quantized()) ? problem.window.cols.size : 1;
  return {problem.window.taps() / merged, problem.depth() * merged,
          (problem.quantized() ? simd.dot_depth : 1) * std::max<int64_t>(fold, 1)};
}

std::string TileType(const ConvProblem& problem, const GemmTile& tile) {
  const bool residual = problem.residual.has_value();
  if (problem.leaves_sums()) {
    return Runtime("Int8SumsTile", {tile.pixels, tile.vectors, problem.filter_zero_point() != 0});
  }
  if (tile.fold > 0) {
    return Runtime(problem.quantized() ? "NarrowInt8Tile" : "NarrowFloatTile",
                   {tile.pixels, tile.vectors, tile.fold, residual});
  }
  return problem.quantized() ? Runtime("Int8Tile", {tile.pixels, tile.vectors, residual,
                                                    problem.filter_zero_point() != 0})
                             : Runtime("FloatTile", {tile.pixels, tile.vectors, residual});
}

std::vector<GemmTile> OrdinaryTiles(const ConvProblem& problem, Lowering& lowering) {
  const int64_t most = std::min(problem.quantized() ? kVectorsInNarrow : kMostVectors,
                                CeilDiv(problem.channels(), lowering.target().simd.lanes));
  std::vector<GemmTile> tiles;
  for (int64_t vectors = 1; vectors <= most; ++vectors) {
    AddQuickest(problem, {.vectors = vectors}, lowering, tiles);
    if (!IsFlat(problem) && problem.output.shape[kWidth] < 4) {
      AddQuickest(problem, {.vectors = vectors, .vertical = true}, lowering, tiles);
    }
  }
  return tiles;
}

std::vector<GemmTile> NarrowTiles(const ConvProblem& problem, Lowering& lowering) {
  const SimdShape& simd = lowering.target().simd;
  const int64_t channels = problem.channels();
  if (!lowering.target().Has(kAvx2) || !lowering.may_grow() || problem.filter_zero_point() != 0 ||
      problem.output.strides[kWidth] != channels ||
      (problem.residual && problem.residual->view.strides[kWidth] != channels)) {
    return {};
  }
  // Only a staged input can be read past the end of a run.
  const bool staged = problem.quantized() || problem.window.padded();
  const int64_t depth = staged ? simd.lanes : RunsOf(problem, simd).depth;
  std::vector<GemmTile> tiles;
  for (int64_t fold = 1; fold <= simd.lanes && depth % fold == 0; fold *= 2) {
    const int64_t vectors = channels * fold / simd.lanes;
    const bool differs = fold > 1 || (problem.quantized() && vectors != kVectorsInNarrow);
    if (differs && channels * fold % simd.lanes == 0 && vectors <= kMostVectors) {
      AddQuickest(problem, {.vectors = vectors, .fold = fold}, lowering, tiles);
    }
  }
  return tiles;
}

}  // namespace aotc::codegen
