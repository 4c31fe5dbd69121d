#include "codegen/lower/own_gemm.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/winograd.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPixels = 8;  // Each needs an address register.
constexpr int64_t kMostVectors = 4;
constexpr int64_t kMostNarrowVectors = 7;

// How the taps of one output pixel divide into runs of memory.
struct Runs {
  int64_t count;
  int64_t depth;
  int64_t step;  // Elements that one multiplication takes from a run.

  int64_t steps() const { return count * CeilDiv(depth, step); }
};

Runs RunsOf(const ConvProblem& problem, const SimdShape& simd, int64_t fold = 0) {
  const int64_t merged = CanMergeCols(problem, problem.quantized()) ? problem.window.cols.size : 1;
  return {problem.window.taps() / merged, problem.depth() * merged,
          (problem.quantized() ? simd.dot_depth : 1) * std::max<int64_t>(fold, 1)};
}

std::string TileType(const ConvProblem& problem, const GemmTile& tile) {
  const bool residual = problem.residual.has_value();
  if (tile.fold > 0) {
    return Runtime(problem.quantized() ? "NarrowInt8Tile" : "NarrowFloatTile",
                   {tile.pixels, tile.vectors, tile.fold, residual});
  }
  return problem.quantized() ? Runtime("Int8Tile", {tile.pixels, tile.vectors, residual,
                                                    problem.filter_zero_point() != 0})
                             : Runtime("FloatTile", {tile.pixels, tile.vectors, residual});
}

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

template <typename T>
void AppendPanelWeights(const ConvProblem& problem, const Runs& runs, int64_t first, int64_t count,
                        int64_t width, std::string& bytes) {
  const T* filter = problem.filter.data<T>().data() + first * runs.count * runs.depth;
  const size_t start = bytes.size();
  bytes.resize(start + runs.steps() * runs.step * width * sizeof(T));
  T* panel = reinterpret_cast<T*>(bytes.data() + start);
  for (int64_t channel = 0; channel < count; ++channel) {
    T* column = panel + channel * runs.step;
    for (int64_t run = 0; run < runs.count; ++run, filter += runs.depth) {
      for (int64_t k = 0; k < runs.depth; k += runs.step, column += width * runs.step) {
        for (int64_t i = 0; i < std::min(runs.step, runs.depth - k); ++i) column[i] = filter[k + i];
      }
    }
  }
}

void AppendBias(const ConvProblem& problem, const SimdShape& simd, int64_t channel,
                std::string& bytes) {
  if (!problem.quantized()) return AppendBytes(bytes, problem.bias.data<float>()[channel]);
  const int64_t size = problem.filter.size() / problem.bias.size();
  int64_t sum = -size * problem.filter_zero_point();
  for (const int8_t weight : problem.filter.data<int8_t>().subspan(channel * size, size))
    sum += weight;
  AppendBytes(bytes, FoldedBias(problem, channel, sum, simd.dot_unsigned ? 128 : 0));
}

// Channels [first, first + count) of the filter.
void AppendPanel(const ConvProblem& problem, const GemmTile& tile, const SimdShape& simd,
                 int64_t first, int64_t count, std::string& bytes) {
  const int64_t fold = std::max<int64_t>(tile.fold, 1);
  const int64_t width = tile.vectors * simd.lanes / fold;
  for (int64_t i = 0; i < count; ++i) {
    AppendBias(problem, simd, first + i, bytes);
    bytes.append(4 * (fold - 1), '\0');
  }
  bytes.append(4 * (width - count), '\0');
  if (problem.quantized()) {
    const int64_t scales =
        tile.fold > 0 ? RoundUp(tile.pixels * width, int64_t{4} * simd.lanes) : width;
    for (int64_t i = 0; i < scales; ++i) AppendBytes(bytes, problem.scales[first + i % count]);
  }
  (problem.quantized() ? AppendPanelWeights<int8_t>
                       : AppendPanelWeights<float>)(problem, RunsOf(problem, simd, tile.fold),
                                                    first, count, width, bytes);
}

std::string Int8StageLiteral(const ConvProblem& problem) {
  std::string residual = "{}";
  if (problem.residual) {
    AddMultipliers sum = problem.residual->sum;
    sum.bias += sum.a_multiplier * problem.output_element.zero_point();
    residual = Int8SumLiteral(sum, problem.residual->stage, problem.residual->element);
  }
  return Fields({{"limits", problem.LimitsLiteral()},
                 {"filter_zero_point", problem.filter_zero_point()},
                 {"residual", residual}});
}

ConvEngine OwnGemmEngine(const ConvProblem& problem, const GemmTile& tile, Lowering& lowering) {
  const SimdShape& simd = lowering.target().simd;
  const bool quantized = problem.quantized();
  const int64_t width = tile.vectors * simd.lanes / std::max<int64_t>(tile.fold, 1);
  ConvEngine engine = {
      .name = absl::StrCat(quantized ? "gemm_i8_" : "gemm_f32_", tile.pixels, "x", width,
                           tile.fold > 0 ? absl::StrCat("c", tile.fold) : "",
                           problem.residual ? "_add" : ""),
      .type = TileType(problem, tile),
      .header = tile.fold > 0 ? "runtime/narrow_gemm.h" : "runtime/gemm.h",
      .stage_type = Runtime(quantized ? "Int8Stage" : "FloatLimits"),
      .stage = quantized          ? Int8StageLiteral(problem)
               : problem.residual ? FloatLimitsLiteral(problem.residual->stage)
                                  : problem.LimitsLiteral(),
      .tile_pixels = tile.pixels,
      .merged_cols = CanMergeCols(problem, quantized),
      .vertical = tile.vertical,
      .always_stages = quantized,
      .staged_element_bytes = !quantized            ? 4
                              : simd.dot_depth == 2 ? 2
                                                    : 1,
      .pixel_bytes = problem.filter_zero_point() != 0 ? 4 : 0,
      .cycles = tile.cycles};
  lowering.instantiated().insert(engine.type);

  for (int64_t group = 0; group < problem.groups; ++group) {
    if (problem.filter_zero_point() != 0) {
      const int64_t depth = RunsOf(problem, simd).depth;
      engine.weights.append(depth, '\1');
      engine.weights.append(RoundUp(depth, int64_t{4} * simd.lanes) - depth, '\0');
    }
    for (int64_t first = 0; first < problem.channels(); first += width) {
      AppendPanel(problem, tile, simd, group * problem.channels() + first,
                  std::min(width, problem.channels() - first), engine.weights);
    }
  }
  return engine;
}

// `count` neighbouring output pixels as one with more channels, which fills the vectors when
// channels are few. Only the shapes: SpreadFilter does the rest.
std::optional<ConvProblem> JoinPixels(ConvProblem problem, int64_t count) {
  WindowAxis& cols = problem.window.cols;
  if (problem.groups > 1 || cols.dilation > 1) return std::nullopt;
  if (!JoinOutputPixels(problem, count)) return std::nullopt;
  if (problem.window.pointwise() && JoinViewPixels(problem.input, count)) return problem;
  cols.size += (count - 1) * cols.stride;
  cols.stride *= count;
  return problem;
}

void SpreadFilter(const ConvProblem& narrow, ConvProblem& joined) {
  const int64_t channels = narrow.channels();
  const int64_t count = joined.channels() / channels;
  const Window2D& window = narrow.window;
  joined.filter =
      GatherTaps(narrow.filter, count * channels, window.rows.size,
                 window.cols.size + (count - 1) * window.cols.stride,
                 [&](int64_t channel, int64_t row, int64_t col) -> int64_t {
                   const int64_t own = col - channel / channels * window.cols.stride;
                   if (own < 0 || own >= window.cols.size) return -1;
                   return (channel % channels * window.rows.size + row) * window.cols.size + own;
                 });
  RepeatChannels(joined, count);
}

// Replaces `best` with the quickest tile of this width, if that is quicker.
void TryTiles(const ConvProblem& problem, GemmTile tile, Lowering& lowering, GemmTile& best) {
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
  for (tile.pixels = 1; tile.pixels <= kMostPixels; ++tile.pixels) {
    if ((tile.pixels + 1) * tile.vectors + spare_registers > simd.registers) break;
    tile.cycles = static_cast<double>(lines * CeilDiv(line, tile.pixels) * panels) *
                  TileCycles(problem, tile, simd);
    if (tile.cycles < best.cycles && !lowering.instantiated().contains(TileType(problem, tile))) {
      tile.cycles *= new_code_penalty;
    }
    if (tile.cycles < best.cycles) best = tile;
  }
}

GemmTile ChooseAnyTile(const ConvProblem& problem, Lowering& lowering) {
  GemmTile best = ChooseGemmTile(problem, lowering);
  const SimdShape& simd = lowering.target().simd;
  const int64_t channels = problem.channels();
  if (!lowering.target().Has(kAvx2) || !lowering.may_grow() || problem.filter_zero_point() != 0 ||
      problem.output.strides[kWidth] != channels ||
      (problem.residual && problem.residual->view.strides[kWidth] != channels)) {
    return best;
  }
  // Floats past the end of a run could be NaN, which no zero weight would cancel.
  const int64_t depth = problem.quantized() ? simd.lanes : RunsOf(problem, simd).depth;
  for (int64_t fold = 1; fold <= simd.lanes && depth % fold == 0; fold *= 2) {
    const int64_t vectors = channels * fold / simd.lanes;
    const bool gains = fold > 1 || (problem.quantized() && vectors < kMostVectors);
    if (gains && channels * fold % simd.lanes == 0 && vectors <= kMostNarrowVectors) {
      TryTiles(problem, {.vectors = vectors, .fold = fold}, lowering, best);
    }
  }
  return best;
}

}  // namespace

GemmTile ChooseGemmTile(const ConvProblem& problem, Lowering& lowering) {
  GemmTile best = {.cycles = std::numeric_limits<double>::infinity()};
  for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
    TryTiles(problem, {.vectors = vectors}, lowering, best);
    if (!IsFlat(problem) && problem.output.shape[kWidth] < 4) {
      TryTiles(problem, {.vectors = vectors, .vertical = true}, lowering, best);
    }
  }
  return best;
}

void AddOwnGemm(ConvProblem problem, Lowering& lowering) {
  GemmTile tile = ChooseAnyTile(problem, lowering);
  std::optional<ConvProblem> best;
  const int64_t most_channels = lowering.may_grow() ? 4 * lowering.target().simd.lanes : 0;
  for (int64_t count = 2; count * problem.channels() <= most_channels; ++count) {
    std::optional<ConvProblem> joined = JoinPixels(problem, count);
    if (!joined) continue;
    const GemmTile candidate = ChooseAnyTile(*joined, lowering);
    if (candidate.cycles < 0.9 * tile.cycles) {
      tile = candidate;
      best = std::move(joined);
    }
  }
  if (AddWinogradIfQuicker(problem, tile.cycles, lowering)) return;
  if (best) {
    SpreadFilter(problem, *best);
    problem = *std::move(best);
  }
  AddConvLayer(problem, OwnGemmEngine(problem, tile, lowering), lowering);
}

}  // namespace aotc::codegen
