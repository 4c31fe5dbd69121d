#include "codegen/lower/arm_conv.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/xnnpack_conv.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kDspPixels = 3;
constexpr int64_t kDspUnrolledSteps = 4;
constexpr int64_t kNoInput = -1;

// Neighbouring output channels that a kernel computes together. Those past the last are never
// stored, so they may repeat it.
class Panel {
 public:
  enum Layout { kChannelsFirst, kChannelsLast };

  Panel(const ConvProblem& problem, Layout layout, int64_t group, int64_t first, int64_t width)
      : problem_(problem), size_(problem.filter.size() / problem.bias.size()), layout_(layout) {
    for (int64_t i = first; i < first + width; ++i) {
      channels_.push_back(group * problem.channels() + std::min(i, problem.channels() - 1));
    }
  }

  void AppendBiases(std::string& bytes) const {
    for (const int64_t channel : channels_) {
      int64_t sum = 0;
      for (int64_t k = 0; k < size_; ++k) sum += Weight(channel, k);
      AppendBytes(bytes, FoldedBias(problem_, channel, sum, 0));
    }
  }

  void AppendScales(std::string& bytes) const {
    for (const int64_t channel : channels_) AppendBytes(bytes, problem_.scales[channel]);
  }

  // For each channel, its weight for each of these inputs, as it is stored.
  void AppendStored(absl::Span<const int64_t> inputs, int8_t for_no_input,
                    std::string& bytes) const {
    for (const int64_t channel : channels_) {
      for (const int64_t k : inputs)
        AppendBytes(bytes, k == kNoInput ? for_no_input : Stored(channel, k));
    }
  }

  // For each channel, `count` weights from k on, as int16 less the zero point.
  void AppendWidened(int64_t k, int64_t count, std::string& bytes) const {
    for (const int64_t channel : channels_) {
      for (int64_t i = k; i < k + count; ++i) AppendBytes(bytes, Weight(channel, i));
    }
  }

 private:
  int8_t Stored(int64_t channel, int64_t k) const {
    return problem_.filter
        .data<int8_t>()[layout_ == kChannelsFirst ? channel * size_ + k
                                                  : k * problem_.channels() + channel];
  }
  int16_t Weight(int64_t channel, int64_t k) const {
    return static_cast<int16_t>(Stored(channel, k) - problem_.filter_zero_point());
  }

  const ConvProblem& problem_;
  int64_t size_;
  Layout layout_;
  std::vector<int64_t> channels_;
};

// How many inputs of a pixel are adjacent in memory.
int64_t RunLength(const ConvProblem& problem, const ConvEngine& engine) {
  return problem.depth() * (engine.merged_cols ? problem.window.cols.size : 1);
}

// All but the type, the weights and the cost.
ConvEngine StartGemm(const ConvProblem& problem, std::string_view name, int64_t pixels,
                     int64_t channels, bool stages) {
  return {.name = absl::StrCat(name, "_", pixels, "x", channels, problem.residual ? "_add" : ""),
          .stage_type = Runtime("ArmStage"),
          .stage = ArmStageLiteral(problem),
          .tile_pixels = pixels,
          .merged_cols = CanMergeCols(problem, stages),
          .always_stages = stages};
}

// Kernels read whole groups of channels, so a ragged input is staged, which leaves room after it.
ConvEngine StartDepthwise(const ConvProblem& problem, std::string_view name, int64_t group) {
  const Window2D& window = problem.window;
  return {.name = absl::StrCat(name, "_", window.rows.size, "x", window.cols.size),
          .stage_type = Runtime("Int8Limits"),
          .stage = problem.LimitsLiteral(),
          .always_stages = problem.channels() % group != 0,
          .cycles = static_cast<double>(problem.output.elements() * (3 * window.taps() + 10)) /
                    (group == 4 ? 1 : 8)};
}

// Which of a channel's weights each half of each step takes.
std::vector<int64_t> DspStepOrder(int64_t size, int64_t run) {
  std::vector<int64_t> order;
  for (int64_t k = 0; k < size;) {
    const int64_t end = k + run;
    for (; k + 4 <= end; k += 4) order.insert(order.end(), {k, k + 2, k + 1, k + 3});
    while (k < end) order.push_back(k++);
    if (run % 2 != 0) order.push_back(kNoInput);
  }
  order.resize(RoundUp(std::ssize(order), 2 * kDspUnrolledSteps), kNoInput);
  return order;
}

}  // namespace

std::string ArmStageLiteral(const ConvProblem& problem) {
  const std::optional<Residual>& residual = problem.residual;
  return Braces(
      {problem.LimitsLiteral(), problem.filter_zero_point(),
       residual ? Int8SumLiteral(residual->sum, residual->stage, residual->element) : "{}"});
}

void AddDspGemm(const ConvProblem& problem, Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  const int64_t pixels = std::min(shape[kHeight] * shape[kWidth], kDspPixels);
  ConvEngine engine = StartGemm(problem, "dsp_gemm_i8", pixels, 2, /*stages=*/false);
  engine.type =
      Runtime("DspGemm", {problem.residual.has_value(), problem.filter_zero_point() != 0});
  engine.header = "runtime/dsp_gemm.h";
  const std::vector<int64_t> order =
      DspStepOrder(problem.window.taps() * problem.depth(), RunLength(problem, engine));
  engine.table_bytes = pixels * 2 * std::ssize(order);
  engine.cycles = static_cast<double>(problem.output.elements() * (std::ssize(order) + 16));
  for (int64_t group = 0; group < problem.groups; ++group) {
    Panel(problem, Panel::kChannelsFirst, group, 0, RoundUp(problem.channels(), 4))
        .AppendScales(engine.weights);
    for (int64_t first = 0; first < problem.channels(); first += 2) {
      const Panel pair(problem, Panel::kChannelsFirst, group, first, 2);
      pair.AppendBiases(engine.weights);
      for (const int64_t k : order) pair.AppendStored({k}, 0, engine.weights);
    }
  }
  AddConvLayer(problem, engine, lowering);
}

void AddDspDepthwise(const ConvProblem& problem, Lowering& lowering) {
  const Window2D& window = problem.window;
  ConvEngine engine = StartDepthwise(problem, "dsp_depthwise_i8", 4);
  const bool unrolled = window.rows.size == 3 && window.cols.size == 3;
  engine.type = Runtime("DspDepthwise", {unrolled ? 3 : 0, problem.channels() % 4 != 0});
  engine.header = "runtime/dsp_depthwise.h";
  for (int64_t first = 0; first < problem.channels(); first += 4) {
    const Panel four(problem, Panel::kChannelsLast, 0, first, 4);
    four.AppendBiases(engine.weights);
    for (int64_t tap = 0; tap < window.taps(); tap += 2) {
      four.AppendWidened(tap, std::min<int64_t>(window.taps() - tap, 2), engine.weights);
    }
    four.AppendScales(engine.weights);
  }
  AddConvLayer(problem, engine, lowering);
}

bool FitsPairedProducts(const ConvProblem& problem) {
  return problem.filter_zero_point() == 0 && !absl::StrContains(problem.filter.bytes(), '\x80');
}

NeonTile NeonGemmTile(const ConvProblem& problem, NeonProducts products, const Target& target) {
  const int64_t widest = target.Has(kAarch64) ? 16 : 8;  // By the registers that it has.
  if (problem.output.shape[kHeight] * problem.output.shape[kWidth] > 1) {
    return {4, problem.channels() > 8 ? widest : 8, 4};
  }
  return {1, products == NeonProducts::kPaired ? 2 * widest : 16, 4};
}

Layer& AddNeonGemm(const ConvProblem& problem, NeonProducts products, Lowering& lowering) {
  const bool paired = products == NeonProducts::kPaired;
  const int64_t adjacent = paired ? 2 : 1;  // Weights of one channel.
  const NeonTile tile = NeonGemmTile(problem, products, lowering.target());
  const int64_t channels = problem.channels();
  const int64_t last_width =
      tile.pixels > 1 && (channels - 1) % tile.channels < 8 ? 8 : tile.channels;
  ConvEngine engine =
      StartGemm(problem, paired ? "neon_paired_i8" : "neon_gemm_i8", tile.pixels, tile.channels,
                /*stages=*/!lowering.MayOverread(problem.input));
  engine.type =
      Runtime("NeonGemm", {Runtime(paired ? "PairedProducts" : "WideningProducts"), tile.pixels,
                           tile.channels / 4, last_width / 4, problem.residual.has_value()});
  engine.header = "runtime/neon_gemm.h";
  engine.vertical = TilesVertically(problem, tile.pixels);
  const int64_t size = problem.window.taps() * problem.depth();
  engine.cycles = static_cast<double>(problem.output.elements() * (size + 8)) / 8;

  const int64_t run = RunLength(problem, engine);
  std::vector<int64_t> order;
  for (int64_t start = 0; start < size; start += run) {
    for (int64_t k = 0; k < RoundUp(run, tile.step); ++k)
      order.push_back(k < run ? start + k : kNoInput);
  }
  for (int64_t group = 0; group < problem.groups; ++group) {
    for (int64_t first = 0; first < channels; first += tile.channels) {
      const Panel panel(problem, Panel::kChannelsFirst, group, first,
                        first + tile.channels < channels ? tile.channels : last_width);
      panel.AppendBiases(engine.weights);
      panel.AppendScales(engine.weights);
      for (int64_t k = 0; k < std::ssize(order); k += adjacent) {
        panel.AppendStored(absl::MakeSpan(order).subspan(k, adjacent),
                           static_cast<int8_t>(problem.filter_zero_point()), engine.weights);
      }
    }
  }
  Layer& layer = AddConvLayer(problem, engine, lowering);
  layer.overreads = true;
  return layer;
}

bool FitsNeonDepthwise(const Window2D& window) {
  return window.cols.dilation == 1 && window.cols.size <= 7 && window.cols.stride <= 2;
}

void AddNeonDepthwise(const ConvProblem& problem, Lowering& lowering) {
  const Window2D& window = problem.window;
  const int64_t width = problem.output.shape[kWidth];
  ConvEngine engine = StartDepthwise(problem, "neon_depthwise_i8", 8);
  // What a tile leaves over goes one pixel at a time.
  engine.tile_pixels = 4;
  for (const int64_t pixels : {5, 3}) {
    if (lowering.may_grow() && width < 12 && width % pixels < width % engine.tile_pixels) {
      engine.tile_pixels = pixels;
    }
  }
  engine.type =
      Runtime("NeonDepthwise", {engine.tile_pixels, window.cols.size, window.cols.stride});
  engine.header = "runtime/neon_depthwise.h";
  for (int64_t first = 0; first < problem.channels(); first += 8) {
    const Panel eight(problem, Panel::kChannelsLast, 0, first, 8);
    eight.AppendBiases(engine.weights);
    eight.AppendScales(engine.weights);
    for (int64_t tap = 0; tap < window.taps(); ++tap) eight.AppendWidened(tap, 1, engine.weights);
  }
  AddConvLayer(problem, engine, lowering);
}

}  // namespace aotc::codegen
