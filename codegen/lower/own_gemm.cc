#include "codegen/lower/own_gemm.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/candidates.h"
#include "codegen/lower/gemm_tile.h"
#include "codegen/lower/sparse.h"
#include "codegen/lower/winograd.h"
#include "codegen/lower/xnnpack_conv.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kSpareCorrectionBytes = 32;  // They are worked out eight at a time.

int64_t PanelWidth(const GemmTile& tile, const SimdShape& simd) {
  return tile.vectors * simd.lanes / std::max<int64_t>(tile.fold, 1);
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
  const int64_t width = PanelWidth(tile, simd);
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

ConvEngine OwnGemmEngine(const ConvProblem& problem, const GemmTile& tile, Lowering& lowering) {
  const SimdShape& simd = lowering.target().simd;
  const bool quantized = problem.quantized();
  const int64_t width = PanelWidth(tile, simd);
  ConvEngine engine = {
      .type = TileType(problem, tile, lowering, ShortRunsType(problem, tile, lowering)),
      .header = problem.leaves_sums() ? "runtime/partial_sums.h"
                : tile.fold > 0       ? "runtime/narrow_gemm.h"
                                      : "runtime/gemm.h",
      .stage_type = Runtime(quantized ? "Int8Stage" : "FloatLimits"),
      .stage = OwnStageLiteral(problem),
      .tile_pixels = tile.pixels,
      .merged_cols = CanMergeCols(problem, quantized),
      .vertical = tile.vertical,
      .skips_padding = tile.skips_padding,
      .always_stages = quantized,
      .staged_element_bytes = !quantized            ? 4
                              : simd.dot_depth == 2 ? 2
                                                    : 1,
      .table_bytes = problem.filter_zero_point() != 0 ? kSpareCorrectionBytes : 0,
      .pixel_bytes = problem.filter_zero_point() != 0 ? 4 : 0,
      .cycles = tile.cycles};
  lowering.instantiated().insert(TileType(problem, tile, lowering));

  engine.weights.reserve(problem.filter.bytes().size() * 9 / 8);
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
  problem.has_filler = true;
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

// `wide` is the problem with `count` pixels joined.
void AddTileCandidates(const ConvProblem& problem, const ConvProblem& wide, int64_t count,
                       Lowering& lowering, Candidates& candidates) {
  std::vector<GemmTile> tiles = OrdinaryTiles(wide, lowering);
  if (!problem.leaves_sums()) {
    for (const GemmTile& tile : NarrowTiles(wide, lowering)) tiles.push_back(tile);
  }
  const std::string_view tuned = TunedChoice(problem, lowering);
  for (const GemmTile& tile : tiles) {
    if (!tile.quickest && tuned.empty()) continue;
    std::string name = absl::StrCat(
        problem.quantized() ? "gemm_i8_" : "gemm_f32_", tile.pixels, "x",
        PanelWidth(tile, lowering.target().simd), tile.fold > 0 ? absl::StrCat("c", tile.fold) : "",
        tile.vertical ? "_vertical" : "", count > 1 ? absl::StrCat("_join", count) : "",
        problem.residual ? "_add" : "");
    // A tuning file may come from a version whose estimates preferred another height.
    if (!tile.quickest && name != tuned) continue;
    const auto add = [&problem, count, tile, &lowering]() -> Layer& {
      ConvProblem joined = count == 1 ? problem : *JoinPixels(problem, count);
      if (count > 1) SpreadFilter(problem, joined);
      return AddConvLayer(joined, OwnGemmEngine(joined, tile, lowering), lowering);
    };
    // Joining grows the weights.
    candidates.push_back({std::move(name), tile.cycles * (count > 1 ? 1.1 : 1), add});
  }
}

void AddOwnGemmCandidates(const ConvProblem& problem, Lowering& lowering, Candidates& candidates) {
  AddTileCandidates(problem, problem, 1, lowering, candidates);
  const int64_t most_channels = lowering.may_grow() ? 4 * lowering.target().simd.lanes : 0;
  for (int64_t count = 2; count * problem.channels() <= most_channels; ++count) {
    if (const std::optional<ConvProblem> wide = JoinPixels(problem, count)) {
      AddTileCandidates(problem, *wide, count, lowering, candidates);
    }
  }
}

// It has measured a little slower than our best tile, so only tuning picks it.
void AddXnnpackCandidate(const ConvProblem& problem, double own_cycles, Lowering& lowering,
                         Candidates& candidates) {
  if (problem.residual || problem.filter_zero_point() != 0 || MaySpreadNan(problem, lowering))
    return;
  candidates.push_back(
      {"xnnpack", own_cycles * (problem.quantized() ? 1.3 : 1.05), [&]() -> Layer& {
         return AddConvLayer(problem, XnnpackGemmEngine(problem, lowering), lowering);
       }});
}

}  // namespace

void AddOwnGemm(const ConvProblem& problem, Lowering& lowering) {
  Candidates candidates;
  AddOwnGemmCandidates(problem, lowering, candidates);
  if (problem.leaves_sums()) return AddBestCandidate(problem, std::move(candidates), lowering);
  const double direct =
      std::min_element(candidates.begin(), candidates.end(),
                       [](const Candidate& a, const Candidate& b) { return a.cycles < b.cycles; })
          ->cycles;
  AddWinogradCandidates(problem, direct, lowering, candidates);
  AddSparseCandidates(problem, lowering, candidates);
  AddXnnpackCandidate(problem, direct, lowering, candidates);
  AddBestCandidate(problem, std::move(candidates), lowering);
}

}  // namespace aotc::codegen
