#include "codegen/lower/dsp_conv.h"

#include <numeric>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kPixels = 3;
constexpr int64_t kUnrolledSteps = 4;
constexpr int64_t kNoInput = -1;

// Which of a channel's weights each half of each step takes.
std::vector<int64_t> StepOrder(int64_t runs, int64_t depth) {
  std::vector<int64_t> order;
  for (int64_t k = 0; k < runs * depth;) {
    const int64_t end = k + depth;
    for (; k + 4 <= end; k += 4) order.insert(order.end(), {k, k + 2, k + 1, k + 3});
    while (k < end) order.push_back(k++);
    if (depth % 2 != 0) order.push_back(kNoInput);
  }
  order.resize(RoundUp(std::ssize(order), 2 * kUnrolledSteps), kNoInput);
  return order;
}

void AppendGemmGroup(const ConvProblem& problem, const std::vector<int64_t>& order, int64_t group,
                     std::string& bytes) {
  const int64_t channels = problem.channels();
  const int64_t size = problem.window.taps() * problem.depth();
  // Channels past the last are never stored, so they may repeat it.
  const auto channel = [&](int64_t i) { return group * channels + std::min(i, channels - 1); };
  const auto filter = [&](int64_t i) {
    return problem.filter.data<int8_t>().subspan(channel(i) * size, size);
  };
  for (int64_t i = 0; i < RoundUp(channels, 4); ++i) AppendBytes(bytes, problem.scales[channel(i)]);
  for (int64_t first = 0; first < channels; first += 2) {
    for (const int64_t i : {first, first + 1}) {
      const int64_t sum =
          std::accumulate(filter(i).begin(), filter(i).end(), -size * problem.filter_zero_point());
      AppendBytes(bytes, FoldedBias(problem, channel(i), sum, 0));
    }
    const absl::Span<const int8_t> pair[] = {filter(first), filter(first + 1)};
    for (const int64_t k : order) {
      for (const auto& weights : pair) AppendBytes<int8_t>(bytes, k == kNoInput ? 0 : weights[k]);
    }
  }
}

}  // namespace

void AddDspGemm(const ConvProblem& problem, Lowering& lowering) {
  const bool merged_cols = CanMergeCols(problem, /*staged=*/false);
  const int64_t merged = merged_cols ? problem.window.cols.size : 1;
  const std::vector<int64_t> order =
      StepOrder(problem.window.taps() / merged, problem.depth() * merged);
  const int64_t width = problem.output.shape[kWidth];
  const int64_t pixels = problem.output.shape[kHeight] * width >= kPixels ? kPixels : 1;
  const std::optional<Residual>& residual = problem.residual;
  ConvEngine engine = {
      .name = absl::StrCat("dsp_gemm_i8_", pixels, "x2", residual ? "_add" : ""),
      .type = Runtime("DspGemm", {residual.has_value(), problem.filter_zero_point() != 0}),
      .header = "runtime/dsp_gemm.h",
      .stage_type = Runtime("DspStage"),
      .stage = Braces(
          {problem.LimitsLiteral(), problem.filter_zero_point(),
           residual ? Int8SumLiteral(residual->sum, residual->stage, residual->element) : "{}"}),
      .tile_pixels = pixels,
      .merged_cols = merged_cols,
      .table_bytes = pixels * 2 * std::ssize(order),
      .cycles = static_cast<double>(problem.output.elements() * (std::ssize(order) + 16))};
  for (int64_t group = 0; group < problem.groups; ++group) {
    AppendGemmGroup(problem, order, group, engine.weights);
  }
  AddConvLayer(problem, engine, lowering);
}

void AddDspDepthwise(const ConvProblem& problem, Lowering& lowering) {
  const Window2D& window = problem.window;
  const int64_t channels = problem.channels();
  const int64_t taps = window.taps();
  const bool unrolled = window.rows.size == 3 && window.cols.size == 3;
  const bool overreads = channels % 4 != 0;
  ConvEngine engine = {.name = unrolled ? "dsp_depthwise_i8_3x3" : "dsp_depthwise_i8",
                       .type = Runtime("DspDepthwise", {unrolled ? 3 : 0}),
                       .header = "runtime/dsp_depthwise.h",
                       .stage_type = Runtime("Int8Limits"),
                       .stage = problem.LimitsLiteral(),
                       .always_stages = overreads,  // Staging leaves room after the block.
                       .cycles = static_cast<double>(problem.output.elements() * (3 * taps + 14))};
  const auto weight = [&](int64_t tap, int64_t channel) {
    return static_cast<int16_t>(problem.filter.data<int8_t>()[tap * channels + channel] -
                                problem.filter_zero_point());
  };
  for (int64_t first = 0; first < channels; first += 4) {
    const auto each_channel = [&](const auto& append) {
      for (int64_t i = first; i < first + 4; ++i) append(std::min(i, channels - 1));
    };
    each_channel([&](int64_t channel) {
      int64_t sum = 0;
      for (int64_t tap = 0; tap < taps; ++tap) sum += weight(tap, channel);
      AppendBytes(engine.weights, FoldedBias(problem, channel, sum, 0));
    });
    for (int64_t tap = 0; tap < taps; tap += 2) {
      each_channel([&](int64_t channel) {
        AppendBytes(engine.weights, weight(tap, channel));
        if (tap + 1 < taps) AppendBytes(engine.weights, weight(tap + 1, channel));
      });
    }
    each_channel([&](int64_t channel) { AppendBytes(engine.weights, problem.scales[channel]); });
  }
  AddConvLayer(problem, engine, lowering);
}

}  // namespace aotc::codegen
