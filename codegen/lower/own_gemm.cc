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

// How the taps of one output pixel divide into runs of memory.
struct Runs {
  int64_t count;
  int64_t depth;
  int64_t step;  // Elements that one multiplication takes from a run.

  int64_t steps() const { return count * CeilDiv(depth, step); }
};

Runs RunsOf(const ConvProblem& problem, const SimdShape& simd) {
  const int64_t merged = CanMergeCols(problem, problem.quantized()) ? problem.window.cols.size : 1;
  return {problem.window.taps() / merged, problem.depth() * merged,
          problem.quantized() ? simd.dot_depth : 1};
}

std::string TileType(const ConvProblem& problem, const GemmTile& tile) {
  const bool residual = problem.residual.has_value();
  return problem.quantized() ? Runtime("Int8Tile", {tile.pixels, tile.vectors, residual,
                                                    problem.filter_zero_point() != 0})
                             : Runtime("FloatTile", {tile.pixels, tile.vectors, residual});
}

// For a core that does two multiplications and two loads in a cycle, with a latency of four.
double TileCycles(const ConvProblem& problem, const GemmTile& tile, const SimdShape& simd) {
  const Runs runs = RunsOf(problem, simd);
  const auto pixels = static_cast<double>(tile.pixels);
  const auto vectors = static_cast<double>(tile.vectors);
  const bool widens = problem.quantized() && simd.dot_depth == 2;
  const double arithmetic = (pixels + (widens ? 0.5 : 0)) * vectors / 2;
  const double loads = (pixels + 2 * vectors) / 2;
  const double step = std::max({arithmetic, loads, widens ? 2.0 : 4.0}) + 0.1 * loads;
  const double residual = problem.residual ? 1 : 0;
  const double finish = problem.quantized() ? vectors * (1.2 + 2 * residual) + 2 : vectors * 1.2;
  return static_cast<double>(runs.steps()) * step + 2 * static_cast<double>(runs.count) +
         pixels * finish + 8;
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

// Channels [first, first + count) of the filter, in a panel `width` wide.
void AppendPanel(const ConvProblem& problem, const SimdShape& simd, int64_t first, int64_t count,
                 int64_t width, std::string& bytes) {
  const Runs runs = RunsOf(problem, simd);
  const auto append_header = [&](const auto& value) {
    for (int64_t i = 0; i < count; ++i) AppendBytes(bytes, value(first + i));
    bytes.append(4 * (width - count), '\0');
  };
  if (!problem.quantized()) {
    append_header([&](int64_t channel) { return problem.bias.data<float>()[channel]; });
    return AppendPanelWeights<float>(problem, runs, first, count, width, bytes);
  }
  const int64_t size = runs.count * runs.depth;
  append_header([&](int64_t channel) {
    int64_t sum = -size * problem.filter_zero_point();
    for (const int8_t weight : problem.filter.data<int8_t>().subspan(channel * size, size)) {
      sum += weight;
    }
    return FoldedBias(problem, channel, sum, simd.dot_unsigned ? 128 : 0);
  });
  append_header([&](int64_t channel) { return problem.scales[channel]; });
  AppendPanelWeights<int8_t>(problem, runs, first, count, width, bytes);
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
  const int64_t width = tile.vectors * simd.lanes;
  ConvEngine engine = {.name = absl::StrCat(quantized ? "gemm_i8_" : "gemm_f32_", tile.pixels, "x",
                                            width, problem.residual ? "_add" : ""),
                       .type = TileType(problem, tile),
                       .header = "runtime/gemm.h",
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
      AppendPanel(problem, simd, group * problem.channels() + first,
                  std::min(width, problem.channels() - first), width, engine.weights);
    }
  }
  return engine;
}

// `count` neighbouring output pixels as one with more channels, which fills the vectors when
// channels are few. Only the shapes: SpreadFilter does the rest.
std::optional<ConvProblem> JoinPixels(ConvProblem problem, int64_t count) {
  const Shape& shape = problem.output.shape;
  WindowAxis& cols = problem.window.cols;
  if (problem.groups > 1 || cols.dilation > 1 || shape[kWidth] % count != 0) return std::nullopt;
  const auto join = [count](View& view) {
    const auto joined = view.Reshaped({view.shape[kBatch], view.shape[kHeight],
                                       view.shape[kWidth] / count, view.shape[kChannels] * count});
    if (!joined || joined->strides[kChannels] != 1) return false;
    view = *joined;
    return true;
  };
  if (!join(problem.output) || (problem.residual && !join(problem.residual->view))) {
    return std::nullopt;
  }
  if (problem.window.pointwise() && join(problem.input)) return problem;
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
  std::string bias;
  for (int64_t i = 0; i < count; ++i) bias.append(narrow.bias.bytes());
  joined.bias = Tensor(narrow.bias.type().WithShape({count * channels}), bias);
  for (int64_t i = 1; i < count; ++i) {
    joined.scales.insert(joined.scales.end(), narrow.scales.begin(), narrow.scales.end());
  }
}

}  // namespace

GemmTile ChooseGemmTile(const ConvProblem& problem, Lowering& lowering) {
  const SimdShape& simd = lowering.target().simd;
  // A product that is added by a second instruction needs a register in between.
  const bool fused = problem.quantized() ? simd.dot_depth == 4 : simd.lanes > 4;
  const int64_t spare_registers = fused ? 1 : 2;
  const double new_code_penalty = lowering.may_grow() ? 1.02 : 1.5;
  const int64_t height = problem.output.shape[kHeight];
  const int64_t width = problem.output.shape[kWidth];
  const bool flat = IsFlat(problem);

  GemmTile best = {.cycles = std::numeric_limits<double>::infinity()};
  for (const bool vertical : {false, true}) {
    if (vertical && (flat || width >= 4)) continue;
    const int64_t line = flat ? height * width : vertical ? height : width;
    for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
      for (int64_t pixels = 1; pixels <= kMostPixels; ++pixels) {
        if ((pixels + 1) * vectors + spare_registers > simd.registers) continue;
        GemmTile tile = {pixels, vectors, vertical};
        const int64_t tiles = problem.output.shape[kBatch] * problem.groups *
                              (height * width / line) * CeilDiv(line, pixels) *
                              CeilDiv(problem.channels(), vectors * simd.lanes);
        tile.cycles = static_cast<double>(tiles) * TileCycles(problem, tile, simd);
        if (!lowering.instantiated().contains(TileType(problem, tile))) {
          tile.cycles *= new_code_penalty;
        }
        if (tile.cycles < best.cycles) best = tile;
      }
    }
  }
  return best;
}

void AddOwnGemm(ConvProblem problem, Lowering& lowering) {
  GemmTile tile = ChooseGemmTile(problem, lowering);
  std::optional<ConvProblem> best;
  const int64_t most_channels = lowering.may_grow() ? 4 * lowering.target().simd.lanes : 0;
  for (int64_t count = 2; count * problem.channels() <= most_channels; ++count) {
    std::optional<ConvProblem> joined = JoinPixels(problem, count);
    if (!joined) continue;
    const GemmTile candidate = ChooseGemmTile(*joined, lowering);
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
