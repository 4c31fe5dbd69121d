#include "codegen/lower/conv/split.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/selection.h"
#include "codegen/lower/core/arguments.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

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

ConvProblem ChannelPart(ConvProblem problem, Range channels) {
  if (problem.depthwise) problem.input = Sliced(problem.input, kChannels, channels);
  if (problem.groups > 1) {
    const Range groups = {channels.begin / problem.channels(), channels.end / problem.channels()};
    problem.input = Sliced(problem.input, kChannels,
                           {groups.begin * problem.depth(), groups.end * problem.depth()});
    problem.groups = groups.size();
  }
  problem.output = Sliced(problem.output, kChannels, channels);
  if (problem.residual)
    problem.residual->view = Sliced(problem.residual->view, kChannels, channels);
  problem.filter = problem.filter.Sliced(0, channels);
  problem.bias = problem.bias.Sliced(0, channels);
  if (problem.scales) problem.scales = problem.scales->Sliced(0, channels);
  return problem;
}

// `sums` is [batch, rows, parts * columns, channels].
void AddSumOfParts(ConvProblem problem, const View& sums, Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  if (!problem.residual) MoveBiasToSide(problem, lowering);
  Call call = {.function = Runtime("SumParts"),
               .params_type = Runtime("SumPartsParams", {EpilogueType(problem)}),
               .params = Fields({{"parts", sums.shape[kWidth] / shape[kWidth]},
                                 {"width", shape[kWidth]},
                                 {"channels", shape[kChannels]},
                                 {"output", StridesLiteral(problem.output)},
                                 {"epilogue", EpilogueParams(problem)}}),
               .operands = {Operand::Read(sums, kHeight), SideOperand(problem, {}, lowering),
                            Operand::Write(problem.output, kHeight)},
               .rows = shape[kHeight]};
  RepeatOverBatch(call);
  lowering.AddLayer("sum_parts", "runtime/kernels/conv/partial_sums.h", std::move(call));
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
  const SimdShape& simd = lowering.target().isa.simd;
  const double cycles = static_cast<double>(node.Macs()) * (problem.depthwise ? 3 : 0.6) /
                        (simd.lanes * (problem.integer() ? simd.dot_depth : 1));
  const Window2D& window = problem.window;
  const bool suits_winograd = !problem.integer() && !problem.depthwise && window.taps() > 1 &&
                              window.rows.stride * window.cols.stride == 1;
  const double weights =
      static_cast<double>(problem.filter.view.elements() * problem.filter.view.element_bytes()) *
      (suits_winograd ? kWinogradGrowth : 1) * kCyclesPerWeightByte;
  if (cycles + weights < kFewestCycles) return {};

  const int64_t rows = problem.output.shape[kHeight];
  const std::vector<int64_t> with_rows(
      ratios.begin(), ratios.begin() + std::min<int64_t>(rows, std::ssize(ratios)));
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
  Splitter(const Node& node, const ConvProblem& problem, Lowering& lowering, const BuildPart& build)
      : node_(node), problem_(problem), lowering_(lowering), build_(build) {}

  absl::Status Force(const ForcedSplit& split) {
    const int64_t channels = problem_.output.shape[kChannels];
    const bool grouped = problem_.depthwise || problem_.groups > 1;
    const int64_t unit = problem_.groups > 1 ? problem_.channels() : 1;
    const int64_t batch = node_.type().rank() > 1 ? node_.type().shape[0] : 1;
    const bool by_batch = split.axis == SplitAxis::kBatch;
    const bool by_depth = split.axis == SplitAxis::kInputChannels && !grouped;
    const int64_t extent = by_batch ? batch : by_depth ? problem_.depth() : channels / unit;
    if (extent < std::ssize(split.ratios)) {
      return Invalid("--split asks for ", split.ratios.size(), " parts, but that axis has only ",
                     extent);
    }
    if (by_depth && (problem_.ranges || problem_.long_sums)) {
      return Invalid(
          "--split cannot divide the input channels of a layer with dynamic range or 64-bit sums");
    }
    if (by_batch) return ByBatch(batch, Cut(batch, 1, split.ratios));
    if (by_depth) return ByInputChannels(Cut(extent, 1, split.ratios));
    return ByOutputChannels(Cut(channels, unit, split.ratios), true);
  }

  absl::Status ByOutputChannels(const std::vector<Range>& parts, bool forced) {
    return AddParts(parts, forced, [&](Range channels) { return ChannelPart(problem_, channels); });
  }

 private:
  // All are built first, since building one may add other layers, and they must be consecutive.
  absl::Status AddParts(const std::vector<Range>& parts, bool forced,
                        const std::function<ConvProblem(Range)>& cut) {
    std::vector<Layer> layers;
    for (const Range part : parts) {
      Layer& layer = layers.emplace_back(build_(cut(part)));
      layer.macs = node_.Macs() / parts.back().end * part.size();
      layer.part = static_cast<int>(layers.size()) - 1;
      layer.parts = static_cast<int>(parts.size());
      layer.forced_split = forced;
    }
    for (Layer& layer : layers) lowering_.Append(std::move(layer));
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
      part.MapOutputPixels([&](const View& view) { return Sliced(view, axis, range); });
      return part;
    });
  }

  absl::Status ByInputChannels(const std::vector<Range>& parts) {
    Shape shape = problem_.output.shape;
    const int64_t width = std::exchange(shape[kWidth], shape[kWidth] * std::ssize(parts));
    const View sums = lowering_.Temporary(problem_.integer() ? DType::kI32 : DType::kF32, shape);
    int64_t column = 0;
    AOTC_RETURN_IF_ERROR(AddParts(parts, true, [&](Range depth) {
      ConvProblem part = problem_;
      part.input = Sliced(part.input, kChannels, depth);
      part.filter = part.filter.Sliced(kChannels, depth);
      part.output = sums.Sliced(kWidth, std::exchange(column, column + width), width);
      part.epilogue = problem_.integer() ? Epilogue::kSums : Epilogue::kFloat;
      part.bias = Array::Zeros(sums.dtype, shape[kChannels]);
      part.spec = {};
      part.residual.reset();
      return part;
    }));
    AddSumOfParts(problem_, sums, lowering_);
    return absl::OkStatus();
  }

  const Node& node_;
  const ConvProblem& problem_;
  Lowering& lowering_;
  const BuildPart& build_;
};

}  // namespace

absl::Status AddInParts(const Node& node, ConvProblem problem, Lowering& lowering,
                        const BuildPart& build) {
  const CodegenOptions& options = lowering.options();
  Splitter splitter(node, problem, lowering, build);
  if (const ForcedSplit* split = ForcedSplitOf(node, lowering)) {
    if (split->axis != SplitAxis::kHeight) return splitter.Force(*split);
  } else if (options.threads > 1 && options.goal == Goal::kSpeed && problem.groups == 1) {
    const std::vector<Range> parts = ChooseChannels(node, problem, lowering);
    const auto too_narrow = [&](Range channels) {
      return (problem.pools || (problem.depthwise && problem.table)) &&
             !HasEngine(ChannelPart(problem, channels), lowering);
    };
    if (!parts.empty() && std::ranges::none_of(parts, too_narrow))
      return splitter.ByOutputChannels(parts, false);
  }
  lowering.Append(build(std::move(problem))).macs = node.Macs();
  return absl::OkStatus();
}

bool AddInChannelBlocks(const Node& node, const ConvProblem& problem, Lowering& lowering,
                        const BuildPart& build) {
  const std::optional<View> place = lowering.Offered(node.result());
  const Shape& shape = problem.output.shape;
  const int64_t channels = shape[kChannels];
  const int64_t block = place ? place->run() : channels;
  if (block >= channels || channels % block != 0 || channels / block > kMostChannelBlocks ||
      block % (2 * lowering.target().isa.simd.lanes) != 0 || problem.groups > 1 ||
      problem.depthwise || !lowering.may_grow() || ForcedSplitOf(node, lowering)) {
    return false;
  }
  const Shape image = {shape[kBatch], shape[kHeight], shape[kWidth], block};
  const std::optional<View> blocks =
      place->Reshaped({image[kBatch], image[kHeight], image[kWidth], channels / block, block});
  if (!blocks) return false;
  const auto build_block = [&](int64_t i) {
    ConvProblem part = ChannelPart(problem, {i * block, (i + 1) * block});
    part.output = *blocks->Sliced(kChannels, i, 1).Reshaped(image);
    return build(std::move(part));
  };
  Layer layer = build_block(0);
  for (int64_t i = 1; i < channels / block; ++i) layer.Join(build_block(i));
  layer.writes_final_layout = true;
  lowering.Append(std::move(layer));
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
