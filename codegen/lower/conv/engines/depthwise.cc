// The kernels of runtime/kernels/depthwise, which work along rows and do their own padding.
#include "codegen/lower/conv/engines/depthwise.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostUnrolledSize = 7;  // Of a window, along either axis.
constexpr int64_t kMostVectors = 4;

bool IsUnrolled(const Window2D& window, const Lowering& lowering) {
  return window.rows.size <= kMostUnrolledSize && window.cols.size <= kMostUnrolledSize &&
         lowering.options().goal != Goal::kSize;
}

std::string WindowName(const Window2D& window) {
  return absl::StrCat(window.rows.size, "x", window.cols.size);
}

Call DepthwiseCall(const ConvProblem& problem, const View& weights) {
  Call call = {
      .operands = {Operand::Read(problem.input, kHeight, IndexMap::Window(problem.window.rows)),
                   Operand::Read(weights).As("void"), Operand::Write(problem.output, kHeight)},
      .rows = problem.output.shape[kHeight],
      .known = true};
  CutSequenceAlongCols(call, problem.output, problem.window.cols);
  return call;
}

// The first fields of both kernels' parameters.
std::vector<Field> ShapeFields(const ConvProblem& problem) {
  const Shape& input = problem.input.shape;
  const Shape& output = problem.output.shape;
  return {{"rows", AxisLiteral(problem.window.rows, input[kHeight], output[kHeight])},
          {"cols", AxisLiteral(problem.window.cols, input[kWidth], output[kWidth])},
          {"channels", problem.channels()},
          {"input", StridesLiteral(problem.input)},
          {"output", StridesLiteral(problem.output)},
          {"limits", LimitsLiteral(problem)}};
}

// For one vector of results. On AArch64 each step waits for the sums of the last.
double SlidingCycles(const Window2D& window, const Target& target) {
  const Core& core = *target.core;
  const auto taps = static_cast<double>(window.taps());
  if (!target.Has(kAarch64)) return taps / core.multiplies;
  if (!IsInOrder(core)) return 2.5 * taps / core.multiplies;
  const auto loads = static_cast<double>(window.rows.size * window.cols.stride);
  const auto copies = static_cast<double>(2 * window.cols.size);
  return MixCycles({.vector = taps + copies + 2, .wide_loads = loads + 1, .scalar = loads + 9},
                   core) +
         2 * core.multiply_latency;
}

// What one pass of the int8 kernel's inner loop produces.
struct Group {
  int64_t vectors;
  int64_t channels;
  int64_t pixels;
  double row_cycles = std::numeric_limits<double>::infinity();
};

Group ChooseGroup(const ConvProblem& problem, int64_t taps, const SimdShape& simd) {
  const int64_t channels = problem.channels();
  const int64_t width = problem.output.shape[kWidth];
  const int64_t most = kMostVectors * simd.lanes;
  // Pixels can share a group if they are adjacent in the output and each vector reads one place.
  const bool shares = problem.output.strides[kWidth] == channels &&
                      (problem.window.cols.stride == 1 || channels % simd.lanes == 0);
  Group best = {};
  const auto consider = [&](Group group) {
    const int64_t slices = CeilDiv(channels, group.channels);
    const double staging =
        4.0 * static_cast<double>(problem.window.cols.stride * width) *
        (slices == 1 ? static_cast<double>(channels) / static_cast<double>(most) : 1);
    const double multiply = static_cast<double>(CeilDiv(width, group.pixels)) *
                            (static_cast<double>(group.vectors * (taps + 3)) / 2 + 2);
    group.row_cycles = static_cast<double>(slices) * (staging + multiply + 30);
    if (group.row_cycles < best.row_cycles) best = group;
  };
  for (int64_t vectors = 1; vectors <= kMostVectors; ++vectors) {
    const int64_t room = vectors * simd.lanes;
    const int64_t pixels = shares ? std::clamp<int64_t>(room / channels, 1, width) : 1;
    consider({vectors, std::min(channels, room), pixels});
  }
  return best;
}

int8_t ShareOfPass(int weight, int64_t pass) {
  for (; pass > 0; --pass) weight -= std::clamp(weight, -128, 127);
  return static_cast<int8_t>(std::clamp(weight, -128, 127));
}

// How the int8 kernel computes one problem, and the blocks of columns that it stages.
class Int8Depthwise final : public Blocking {
 public:
  Int8Depthwise(const ConvProblem& problem, const Lowering& lowering)
      : simd_(lowering.target().isa.simd),
        window_(problem.window),
        channels_(problem.channels()),
        planes_(CeilDiv(window_.rows.size, simd_.dot_depth)),
        passes_(PassesFor(problem)),
        group_(ChooseGroup(problem, passes_ * planes_ * window_.cols.size, simd_)),
        all_groups_(CeilDiv(problem.output.shape[kWidth], group_.pixels)),
        // The rest of the first-level cache is for the rows.
        most_staged_bytes_(std::max<int64_t>(lowering.target().core->l1.bytes * 3 / 8, 4096)) {
    const bool pairs_rows = window_.rows.dilation == 1 && problem.output.shape[kHeight] > 1 &&
                            lowering.may_grow() &&
                            window_.rows.size + window_.rows.stride <= planes_ * simd_.dot_depth;
    rows_at_once_ = pairs_rows ? 2 : 1;
  }

  int64_t Least() const override { return std::min(Useful(1), Scratch(CeilDiv(3, group_.pixels))); }
  int64_t Useful(int64_t /*rows*/) const override {
    return Scratch(GroupsWithin(most_staged_bytes_));
  }
  Literal Blocks(int64_t scratch) const override {
    const int64_t groups = GroupsWithin(std::min(scratch, most_staged_bytes_));
    return Fields({{"cols", groups * group_.pixels},
                   {"plane_size", PlaneChannels(groups) * simd_.dot_depth}});
  }

  Cost CostOf(const ConvProblem& problem, const Target& target) const {
    // A group's cycles are those of a core that issues its loads beside its products.
    const double slowdown =
        std::max(2 * (simd_.dot_instructions + (simd_.lanes > 1 ? 1 : 2)) / target.core->issue,
                 1.0) *
        OnePipeFactor(problem, target);
    // A group counts the staging of one plane.
    const int64_t more_staging = (planes_ - 1) * CeilDiv(channels_, int64_t{4} * simd_.lanes) * 4 *
                                 window_.cols.InputRange({0, problem.output.shape[kWidth]}).size();
    return {slowdown * (group_.row_cycles + static_cast<double>(more_staging)) *
                static_cast<double>(problem.output.shape[kBatch] * problem.output.shape[kHeight]),
            Least(), Lanes() * (8 + Terms())};
  }

  Layer Build(const ConvProblem& problem, Lowering& lowering) const {
    std::vector<Literal> offsets;
    for (int64_t v = 0; v < kMostVectors; ++v) {
      const int64_t lane = v * simd_.lanes;
      offsets.emplace_back(group_.pixels == 1
                               ? lane
                               : lane + lane / channels_ * (window_.cols.stride - 1) * channels_);
    }
    std::vector<Field> fields = ShapeFields(problem);
    fields.insert(fields.end(), {{"padding", problem.input_zero_point},
                                 {"group_channels", group_.channels},
                                 {"group_pixels", group_.pixels},
                                 {"staged_channels", StagedChannels()},
                                 {"vector_offsets", Braces(offsets)},
                                 {"passes", passes_},
                                 {"rows_at_once", rows_at_once_},
                                 {"blocks", Literal::Hole()}});
    const bool unrolled = IsUnrolled(window_, lowering);
    Call call = DepthwiseCall(problem, PackSets(problem, lowering));
    call.operands.push_back(Operand::Scratch());
    call.function = Runtime(
        "DepthwiseInt8",
        {{"vectors", group_.vectors},
         {"rows", unrolled ? window_.rows.size + (rows_at_once_ - 1) * window_.rows.stride : 0},
         {"cols", unrolled ? window_.cols.size : 0},
         {"passes", unrolled ? passes_ : 0}});
    call.params_type = Runtime("DepthwiseInt8Params");
    call.params = Fields(std::move(fields));
    call.blocking = std::make_shared<Int8Depthwise>(*this);
    RepeatOverBatch(call);
    Layer layer = lowering.MakeLayer("", "runtime/kernels/depthwise/int8.h", std::move(call));
    layer.cycles = CostOf(problem, lowering.target()).cycles;
    if (lowering.options().goal == Goal::kSpeed && !lowering.options().ram_limit)
      layer.grain = rows_at_once_;
    if (IsSequence(problem.input, problem.output)) layer.grain = group_.pixels;
    return layer;
  }

 private:
  // A set of weights is a panel, for one group and one of the rows that are computed at once.
  int64_t Lanes() const {
    return CeilDiv(channels_, group_.channels) * rows_at_once_ * group_.vectors * simd_.lanes;
  }
  int64_t Terms() const { return passes_ * planes_ * window_.cols.size * simd_.dot_depth; }

  View PackSets(const ConvProblem& problem, Lowering& lowering) const {
    const int64_t width = group_.vectors * simd_.lanes;
    std::vector<DepthwiseLane> lanes;
    for (int64_t lane = 0; lane < Lanes(); ++lane) {
      const int64_t set = lane / width;
      // Lanes past the last channel are never stored, so they may repeat any.
      const int64_t channel =
          set / rows_at_once_ * group_.channels + lane % width % group_.channels;
      lanes.push_back(
          {std::min(channel, channels_ - 1), set % rows_at_once_ * window_.rows.stride});
    }
    return Pack(LanePanels(problem, lanes, simd_.dot_depth, planes_, simd_.dot_unsigned ? 128 : 0),
                {.width = width, .step = simd_.dot_depth}, lowering);
  }

  int64_t StagedChannels() const {
    return group_.channels == channels_ ? channels_ : 4 * simd_.lanes;
  }
  // The last group may hold pixels that are never stored, and staging writes whole vectors.
  int64_t PlaneChannels(int64_t groups) const {
    const int64_t vector_bytes = int64_t{4} * simd_.lanes;
    const int64_t reach = window_.cols.InputRange({0, groups * group_.pixels}).size();
    const bool whole_vectors = StagedChannels() == vector_bytes && group_.pixels == 1;
    return RoundUp(reach * StagedChannels(), simd_.lanes) +
           (whole_vectors ? 0 : vector_bytes * window_.cols.stride);
  }
  int64_t Scratch(int64_t groups) const {
    return planes_ * PlaneChannels(groups) * (simd_.dot_depth == 1 ? 1 : 4);
  }
  int64_t GroupsWithin(int64_t bytes) const {
    const int64_t each = std::max<int64_t>(Scratch(2) - Scratch(1), 1);
    int64_t groups = std::clamp<int64_t>((bytes - Scratch(1)) / each + 1, 1, all_groups_);
    while (groups > 1 && Scratch(groups) > bytes) --groups;
    return CeilDiv(all_groups_, CeilDiv(all_groups_, groups));  // Even blocks.
  }

  SimdShape simd_;
  Window2D window_;
  int64_t channels_;
  int64_t planes_;
  int64_t passes_;
  Group group_;
  int64_t all_groups_;  // In a row.
  int64_t most_staged_bytes_;
  int64_t rows_at_once_;
};

}  // namespace

ConvProblem Turned(ConvProblem problem) {
  for (View* image : {&problem.input, &problem.output, &problem.filter.view})
    *image = image->Transposed({kBatch, kWidth, kHeight, kChannels});
  std::swap(problem.window.rows, problem.window.cols);
  return problem;
}

ConvProblem AlongRows(ConvProblem problem) {
  constexpr int64_t kLongSequence = 8;
  if (problem.input.shape[kWidth] == 1 && problem.window.cols == WindowAxis{} &&
      problem.output.shape[kHeight] >= kLongSequence) {
    return Turned(std::move(problem));
  }
  return problem;
}

int64_t PassesFor(const ConvProblem& problem) {
  int64_t passes = 1;
  for (const int8_t stored : problem.filter.constant->data<int8_t>()) {
    const int weight = stored - problem.filter_zero_point;
    passes = std::max(passes, weight < 0 ? CeilDiv(-weight, 128) : CeilDiv(weight, 127));
  }
  return passes;
}

Panels LanePanels(const ConvProblem& problem, const std::vector<DepthwiseLane>& lanes,
                  int64_t depth, int64_t planes, int32_t staging_offset, bool wide) {
  const Tensor filter = problem.filter.Values();
  const int64_t rows = problem.window.rows.size, cols = problem.window.cols.size;
  const int64_t count = std::ssize(lanes);
  const int64_t terms =
      (problem.integer() && !wide ? PassesFor(problem) : 1) * planes * cols * depth;
  Tensor weights(TensorType{{wide ? DType::kI16 : filter.type().dtype()}, {1, count, 1, 1, terms}});
  for (int64_t i = 0; i < count * terms; ++i) {
    const DepthwiseLane& lane = lanes[i / terms];
    const int64_t term = i % terms, plane = term / depth / cols;
    const int64_t row = plane % planes * depth + term % depth - lane.first_row;
    if (row < 0 || row >= rows) continue;
    const double weight = filter.Stored((lane.channel * rows + row) * cols + term / depth % cols) -
                          problem.filter_zero_point;
    weights.SetStored(i, problem.integer() && !wide
                             ? ShareOfPass(static_cast<int>(weight), plane / planes)
                             : weight);
  }

  Panels panels = Panels::Of(problem, staging_offset);
  panels.filter = Array::Of(weights);
  panels.zero_point = 0;
  for (Array& header : panels.headers) {
    const Tensor values = header.Values();
    std::vector<int32_t> words;
    for (const DepthwiseLane& lane : lanes) words.push_back(values.data<int32_t>()[lane.channel]);
    header = Array::Of(values.type().dtype(), {count}, words);
  }
  return panels;
}

void ListFloatDepthwise(const ConvProblem& given, Lowering& lowering, Variants& variants) {
  const ConvProblem problem = AlongRows(given);
  const Window2D& window = problem.window;
  if (!IsUnrolled(window, lowering) || window.cols.stride > (window.cols.dilation > 1 ? 1 : 2))
    return;
  const PanelFormat format = {.width = lowering.target().isa.simd.lanes};
  const double cycles =
      static_cast<double>(problem.pixels() * CeilDiv(problem.channels(), format.width)) *
      SlidingCycles(window, lowering.target());
  variants.push_back(
      {absl::StrCat("depthwise_f32_", WindowName(window)),
       {cycles, 0, PackedBytes(problem, format)},
       [=, &lowering] {
         Call call = DepthwiseCall(problem, Pack(Panels::Of(problem, 0), format, lowering));
         call.function = Runtime("DepthwiseFloat", {{"rows", window.rows.size},
                                                    {"cols", window.cols.size},
                                                    {"stride", window.cols.stride}});
         call.params_type = Runtime("DepthwiseFloatParams");
         call.params = Fields(ShapeFields(problem));
         RepeatOverBatch(call);
         Layer layer = lowering.MakeLayer("", "runtime/kernels/depthwise/float.h", std::move(call));
         layer.cycles = cycles;
         return layer;
       }});
}

void ListInt8Depthwise(const ConvProblem& given, Lowering& lowering, Variants& variants) {
  const ConvProblem problem = AlongRows(given);
  const Int8Depthwise plan(problem, lowering);
  variants.push_back({absl::StrCat("depthwise_i8_", WindowName(problem.window)),
                      plan.CostOf(problem, lowering.target()),
                      [=, &lowering] { return plan.Build(problem, lowering); }});
}

}  // namespace aotc::codegen
