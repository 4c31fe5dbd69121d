#include "codegen/lower/split.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lower/arguments.h"
#include "codegen/program/literals.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/weights.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostChannelBlocks = 4;  // Each reads all of the input again.

// The cost model for splitting output channels, in cycles.
constexpr double kFewestCycles = 12000;
constexpr double kWinogradGrowth = 4;
constexpr double kCyclesPerWeightByte = 0.02;  // Beyond what overlaps with arithmetic.
constexpr double kCyclesPerSharedByte = 0.15;  // Of a tensor whose parts change cores.

const ForcedSplit* ForcedSplitOf(const Node& node, const Lowering& lowering) {
  const auto found = lowering.options().forced_splits.find(node.name());
  return found == lowering.options().forced_splits.end() ? nullptr : &found->second;
}

// Cuts [0, extent) at multiples of `unit`, which must leave at least one for each ratio.
std::vector<Range> Cut(int64_t extent, int64_t unit, const std::vector<int64_t>& ratios) {
  const int64_t total = std::accumulate(ratios.begin(), ratios.end(), int64_t{0});
  std::vector<Range> parts;
  int64_t sum = 0;
  int64_t begin = 0;
  for (int64_t left = std::ssize(ratios) - 1; const int64_t ratio : ratios) {
    sum += ratio;
    const int64_t nearest = (2 * extent * sum / (total * unit) + 1) / 2;
    const int64_t most = CeilDiv(extent, unit) - left;
    const int64_t end = left-- == 0 ? most : std::clamp(nearest, begin + 1, most);
    parts.push_back(Range{std::exchange(begin, end) * unit, end * unit}.Within(extent));
  }
  return parts;
}

View Sliced(const View& view, int axis, Range range) {
  return view.Sliced(axis, range.begin, range.size());
}

void SliceOutput(ConvProblem& problem, int axis, Range range) {
  problem.output = Sliced(problem.output, axis, range);
  if (problem.residual) problem.residual->view = Sliced(problem.residual->view, axis, range);
}

ConvProblem ChannelPart(ConvProblem problem, bool depthwise, Range channels) {
  if (depthwise) problem.input = Sliced(problem.input, kChannels, channels);
  if (problem.groups > 1) {
    const Range groups = {channels.begin / problem.channels(), channels.end / problem.channels()};
    problem.input = Sliced(problem.input, kChannels,
                           {groups.begin * problem.depth(), groups.end * problem.depth()});
    problem.groups = groups.size();
  }
  SliceOutput(problem, kChannels, channels);
  problem.filter = SliceOf(problem.filter, depthwise ? kChannels : 0, channels);
  problem.bias = SliceOf(problem.bias, 0, channels);
  if (problem.quantized()) {
    problem.scales = {problem.scales.begin() + channels.begin,
                      problem.scales.begin() + channels.end};
  }
  return problem;
}

// `sums` is [batch, rows, parts * columns, channels].
void AddSumOfParts(const ConvProblem& problem, const View& sums, Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  const bool quantized = problem.quantized();
  Call call = {
      .function = Runtime(quantized ? "SumInt8Parts" : "SumFloatParts"),
      .params_type = Runtime("SumPartsParams", {Runtime(quantized ? "Int8Limits" : "FloatLimits")}),
      .params = Fixed(Fields({{"parts", sums.shape[kWidth] / shape[kWidth]},
                              {"width", shape[kWidth]},
                              {"channels", shape[kChannels]},
                              {"output", StridesLiteral(problem.output)},
                              {"limits", problem.LimitsLiteral()}})),
      .operands = {Operand::Read(sums, kHeight), Operand::Read(lowering.Weights(problem.bias))},
      .rows = shape[kHeight]};
  if (quantized) {
    std::string scales;
    for (const float scale : problem.scales) AppendBytes(scales, scale);
    call.operands.emplace_back(Operand::Read(lowering.Weights(scales))).pointee = "float";
  }
  call.operands.push_back(Operand::Write(problem.output, kHeight));
  RepeatOverBatch(call);
  lowering.AddLayer("sum_parts", "runtime/partial_sums.h", std::move(call));
}

// The slowest thread's time, as a fraction of the first one's for the whole.
double Slowest(const std::vector<Range>& parts, const std::vector<int64_t>& ratios) {
  double most = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    most = std::max(most, static_cast<double>(parts[i].size() * ratios[0]) /
                              static_cast<double>(parts.back().end * ratios[i]));
  }
  return most;
}

// Each thread's channels, or none if rows are quicker to share. With channels of its own, a thread
// reads only its own weights, but must exchange tensors with the others.
std::vector<Range> ChooseChannels(const Node& node, const ConvProblem& problem,
                                  const Lowering& lowering) {
  const std::vector<int64_t> ratios = lowering.options().ThreadRatios();
  const bool depthwise = node.As<DepthwiseConv2D>() != nullptr;
  const SimdShape& simd = lowering.target().simd;
  const double cycles = static_cast<double>(node.Macs()) * (depthwise ? 3 : 0.6) /
                        (simd.lanes * (problem.quantized() ? simd.dot_depth : 1));
  const Window2D& window = problem.window;
  const bool suits_winograd = !problem.quantized() && !depthwise && window.taps() > 1 &&
                              window.rows.stride * window.cols.stride == 1;
  const double weights = static_cast<double>(problem.filter.bytes().size()) *
                         (suits_winograd ? kWinogradGrowth : 1) * kCyclesPerWeightByte;
  if (cycles + weights < kFewestCycles) return {};

  const int64_t rows = problem.output.shape[kHeight];
  const std::vector<int64_t> with_rows(ratios.begin(),
                                       ratios.begin() + std::min(rows, std::ssize(ratios)));
  const double exchange =
      static_cast<double>(node.input().type().bytes() + node.type().bytes()) * kCyclesPerSharedByte;
  double best_cycles = cycles * Slowest(Cut(rows, 1, with_rows), ratios) + weights;
  std::vector<Range> best;
  // Wide units first: they fill whole tiles, and keep two threads out of one cache line.
  for (const int64_t unit : {4 * simd.lanes, 2 * simd.lanes, simd.lanes}) {
    if (problem.channels() / unit < std::ssize(ratios)) continue;
    std::vector<Range> parts = Cut(problem.channels(), unit, ratios);
    const double split_cycles = (cycles + weights) * Slowest(parts, ratios) + exchange;
    if (split_cycles >= best_cycles) continue;
    best_cycles = 0.96 * split_cycles;
    best = std::move(parts);
  }
  return best;
}

class Splitter {
 public:
  Splitter(const Node& node, const ConvProblem& problem, Lowering& lowering, const AddPart& add)
      : node_(node),
        problem_(problem),
        lowering_(lowering),
        add_(add),
        depthwise_(node.As<DepthwiseConv2D>() != nullptr) {}

  absl::Status Force(const ForcedSplit& split) {
    const int64_t channels = problem_.output.shape[kChannels];
    const bool grouped = depthwise_ || problem_.groups > 1;
    const int64_t unit = problem_.groups > 1 ? problem_.channels() : 1;
    const int64_t batch = node_.type().rank() > 1 ? node_.type().shape[0] : 1;
    const bool by_batch = split.axis == SplitAxis::kBatch;
    const bool by_depth = split.axis == SplitAxis::kInputChannels && !grouped;
    const int64_t extent = by_batch ? batch : by_depth ? problem_.depth() : channels / unit;
    if (extent < std::ssize(split.ratios)) {
      return Invalid("--split asks for ", split.ratios.size(), " parts, but that axis has only ",
                     extent);
    }
    if (by_batch) return ByBatch(batch, Cut(batch, 1, split.ratios));
    if (by_depth) return ByInputChannels(Cut(extent, 1, split.ratios));
    return ByOutputChannels(Cut(channels, unit, split.ratios), true);
  }

  absl::Status ByOutputChannels(const std::vector<Range>& parts, bool forced) {
    return AddParts(parts, forced, [&](Range channels) {
      return add_(ChannelPart(problem_, depthwise_, channels));
    });
  }

 private:
  absl::Status AddParts(const std::vector<Range>& parts, bool forced,
                        const std::function<absl::Status(Range)>& add) {
    for (int index = 0; const Range part : parts) {
      AOTC_RETURN_IF_ERROR(add(part));
      Layer& layer = lowering_.last_layer();
      layer.macs = node_.Macs() / parts.back().end * part.size();
      layer.part = index++;
      layer.parts = static_cast<int>(parts.size());
      layer.forced_split = forced;
    }
    return absl::OkStatus();
  }

  absl::Status ByBatch(int64_t batch, const std::vector<Range>& parts) {
    // Pointwise and dense layers see their images as one.
    const int axis = problem_.output.shape[kBatch] == batch ? kBatch : kHeight;
    const int64_t each = problem_.output.shape[axis] / batch;
    return AddParts(parts, true, [&](Range images) {
      const Range range = {images.begin * each, images.end * each};
      ConvProblem part = problem_;
      part.input = Sliced(part.input, axis, range);
      SliceOutput(part, axis, range);
      return add_(std::move(part));
    });
  }

  absl::Status ByInputChannels(const std::vector<Range>& parts) {
    Shape shape = problem_.output.shape;
    const int64_t width = std::exchange(shape[kWidth], shape[kWidth] * std::ssize(parts));
    const View sums = lowering_.Temporary(problem_.quantized() ? DType::kI32 : DType::kF32, shape);
    int64_t column = 0;
    AOTC_RETURN_IF_ERROR(AddParts(parts, true, [&](Range depth) {
      ConvProblem part = problem_;
      part.input = Sliced(part.input, kChannels, depth);
      part.filter = SliceOf(part.filter, part.filter.type().rank() - 1, depth);
      part.output = sums.Sliced(kWidth, std::exchange(column, column + width), width);
      part.bias = Tensor(part.bias.type());
      part.stage = {};
      return add_(std::move(part));
    }));
    AddSumOfParts(problem_, sums, lowering_);
    return absl::OkStatus();
  }

  const Node& node_;
  const ConvProblem& problem_;
  Lowering& lowering_;
  const AddPart& add_;
  bool depthwise_;
};

}  // namespace

absl::Status AddInParts(const Node& node, ConvProblem problem, Lowering& lowering,
                        const AddPart& add) {
  const CodegenOptions& options = lowering.options();
  Splitter splitter(node, problem, lowering, add);
  if (const ForcedSplit* split = ForcedSplitOf(node, lowering)) {
    return split->axis == SplitAxis::kHeight ? add(std::move(problem)) : splitter.Force(*split);
  }
  if (options.threads > 1 && options.goal == Goal::kSpeed && problem.groups == 1) {
    const std::vector<Range> parts = ChooseChannels(node, problem, lowering);
    if (!parts.empty()) return splitter.ByOutputChannels(parts, false);
  }
  return add(std::move(problem));
}

bool AddInChannelBlocks(const Node& node, ConvProblem problem, const Shape& shape,
                        Lowering& lowering, const std::function<void(ConvProblem)>& add) {
  const std::optional<View> place = lowering.Offered(node.result());
  const int64_t channels = shape[kChannels];
  const int64_t block = place ? place->run() : channels;
  if (block >= channels || channels % block != 0 || channels / block > kMostChannelBlocks ||
      block % (2 * lowering.target().simd.lanes) != 0 || problem.groups > 1 ||
      !lowering.may_grow() || ForcedSplitOf(node, lowering)) {
    return false;
  }
  const Shape image = {shape[kBatch], shape[kHeight], shape[kWidth], block};
  const std::optional<View> blocks =
      place->Reshaped({image[kBatch], image[kHeight], image[kWidth], channels / block, block});
  if (!blocks) return false;
  problem.output = View::Dense(place->buffer, place->dtype, shape);
  for (int64_t i = 0; i < channels / block; ++i) {
    ConvProblem part = ChannelPart(problem, false, {i * block, (i + 1) * block});
    part.output = *blocks->Sliced(kChannels, i, 1).Reshaped(image);
    add(std::move(part));
    if (i > 0) lowering.JoinLastLayers();
  }
  lowering.last_layer().writes_final_layout = true;
  lowering.Define(node.result(), *place);
  return true;
}

bool SplitsInputChannels(const Node& node, const Lowering& lowering) {
  const ForcedSplit* split = ForcedSplitOf(node, lowering);
  return split && split->axis == SplitAxis::kInputChannels;
}

absl::Status ForceRowSplits(const CodegenOptions& options, Program& program) {
  for (const auto& [name, split] : options.forced_splits) {
    std::vector<std::string> names;
    Layer* heaviest = nullptr;
    bool done = false;
    for (Layer& layer : program.layers) {
      names.push_back(layer.name);
      if (layer.name != name) continue;
      done |= layer.forced_split;
      if (!heaviest ||
          std::pair(layer.macs, layer.cycles) > std::pair(heaviest->macs, heaviest->cycles)) {
        heaviest = &layer;
      }
    }
    if (!heaviest) {
      return Invalid("--split: there is no layer ", Quoted(name), "; report.json lists them all.",
                     Suggest(name, names));
    }
    if (done) continue;
    if (split.axis != SplitAxis::kHeight || heaviest->in_order || heaviest->rows() < 2) {
      return Invalid("--split: layer ", Quoted(name), " (", heaviest->kernel,
                     ") cannot be split along that axis");
    }
    heaviest->forced_split = true;
    heaviest->row_ratios = split.ratios;
    heaviest->grain = 1;
  }
  return absl::OkStatus();
}

}  // namespace aotc::codegen
