#include "codegen/lower/elementwise/channel_lines.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/loop_nest.h"
#include "codegen/program/literals.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/elementwise.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kOne = 1 << 17;         // As rt::kLineShift has it.
constexpr int64_t kFewestPixels = 8;      // To pay for loading a line, and for its 8 bytes.
constexpr int64_t kFewestElements = 512;  // To pay for the kernel's code.

struct Line {
  int32_t slope;
  int32_t intercept;
};

// Bisects on the slope. `results` are for the inputs of EveryByte. No line fits where ties round
// both ways.
std::optional<Line> FitLine(const int8_t* results, StoredRange limits) {
  constexpr int64_t kSteepest = INT32_MAX / 128;
  int64_t slope = 0;  // Any steep line would fit equal results, but might overflow.
  for (int64_t low = -kSteepest, high = kSteepest; low <= high; slope = (low + high) / 2) {
    // The bounds on the intercept, each with the input that sets it.
    std::pair<int64_t, int64_t> least = {INT64_MIN, 0}, most = {INT64_MAX, 0};
    for (int index = 0; index < 256; ++index) {
      const int64_t x = index < 128 ? index : index - 256;
      const int64_t intercept = results[index] * kOne - slope * x;
      if (results[index] > limits.min) least = std::max(least, {intercept, x});
      if (results[index] < limits.max) most = std::min(most, {intercept + kOne - 1, x});
    }
    if (least.first <= most.first) {
      const int64_t intercept = std::clamp<int64_t>(0, least.first, most.first);
      if (128 * std::abs(slope) + std::abs(intercept) > INT32_MAX) return std::nullopt;
      return Line{static_cast<int32_t>(slope), static_cast<int32_t>(intercept)};
    }
    if (least.second > most.second) {  // A later result lies above the line.
      low = slope + 1;
    } else {
      high = slope - 1;
    }
  }
  return std::nullopt;
}

// Channels with equal constants share the work.
std::optional<std::vector<Line>> FitChannels(const Node& node, int constant_index,
                                             StoredRange limits) {
  const Tensor& constants = *node.input(constant_index).constant();
  std::vector<Tensor> operands(2, EveryByte(node.input(1 - constant_index).type().element));
  Tensor& constant = operands[constant_index] = Tensor(constants.type().WithShape({1}));
  std::map<int64_t, std::optional<Line>> fitted;
  std::vector<Line> lines;
  for (const int64_t value : constants.Integers()) {
    std::optional<Line>& line = fitted[value];
    constant.SetInteger(0, value);
    if (!line) line = FitLine(ResultOf(node.op(), operands).data<int8_t>().data(), limits);
    if (!line) return std::nullopt;
    lines.push_back(*line);
  }
  return lines;
}

// Takes adjacent pixels as one, where their channels then leave less of a vector empty.
void JoinPixels(std::vector<View>& views, int64_t vector_bytes) {
  const Shape shape = views[0].shape;
  const int64_t channels = shape.back();
  size_t axis = shape.size() - 2;
  while (shape[axis] == 1) --axis;
  const auto cost = [&](int64_t joined) {  // In vectors for each pixel. A part takes longer.
    const int64_t bytes = joined * channels;
    const int64_t vectors = bytes / vector_bytes + (bytes % vector_bytes == 0 ? 0 : 2);
    return static_cast<double>(vectors) / static_cast<double>(joined);
  };
  int64_t best = 1;
  for (int64_t joined = 2; joined <= vector_bytes && joined * channels <= 16 * vector_bytes &&
                           joined * channels * kFewestPixels <= views[0].elements();
       ++joined) {
    if (shape[axis] % joined == 0 && cost(joined) < cost(best)) best = joined;
  }
  Shape wider = shape;
  wider[axis] /= best;
  wider.back() *= best;
  const std::optional<View> input = views[0].Reshaped(wider), output = views[1].Reshaped(wider);
  if (input && output) views = {*input, *output};
}

// An operand that never moves, for a loop nest over `shape`.
View LineTable(const std::vector<Line>& lines, const Shape& shape, int64_t vector_bytes,
               Lowering& lowering) {
  std::string bytes;
  for (const auto field : {&Line::slope, &Line::intercept}) {
    for (int64_t i = 0; i < RoundUp(shape.back(), vector_bytes); ++i)
      AppendBytes(bytes, lines[i % lines.size()].*field);
  }
  Shape pixel(shape.size(), 1);
  pixel.back() = shape.back();
  return View::Dense(lowering.Weights(bytes).buffer, DType::kI32, pixel).BroadcastTo(shape);
}

}  // namespace

bool AddChannelLines(const Node& node, Lowering& lowering) {
  const int constant_index = node.input(0).constant() ? 0 : 1;
  const Tensor* constants = node.input(constant_index).constant();
  const Value input = node.input(1 - constant_index);
  const TensorType& type = node.type();
  if (!constants || constants->size() < 2 || constants->shape().back() != constants->size() ||
      input.shape() != type.shape || lowering.options().goal == Goal::kSize ||
      type.elements() < std::max(kFewestElements, kFewestPixels * constants->size())) {
    return false;
  }
  const ResultSpec& spec = node.As<Binary>()->output;
  const StoredRange limits = spec.Limits(type.element);
  const std::optional<std::vector<Line>> lines = FitChannels(node, constant_index, limits);
  if (!lines) return false;

  const int64_t vector_bytes = int64_t{4} * lowering.target().isa.simd.lanes;
  std::vector<View> views = {lowering.Read(input, Layout::kChannels),
                             lowering.Write(node.result(), Layout::kChannels)};
  JoinPixels(views, lowering.target().Has(kHelium) ? 4 : vector_bytes);
  views.insert(views.begin() + 1, LineTable(*lines, views[0].shape, vector_bytes, lowering));
  const int64_t grain = LoopNest(views).grain();
  MergeAxes(views);
  const int pixel_axis = views[0].rank() - 2;
  const bool clamps = limits.min > INT8_MIN || limits.max < INT8_MAX;
  Call call = LoopNest(views, pixel_axis, pixel_axis + 1)
                  .Map({Runtime("ChannelLines", {{"clamps", clamps}}),
                        Fields({{"channels", views[0].shape.back()},
                                {"input_step", views[0].strides[pixel_axis]},
                                {"output_step", views[2].strides[pixel_axis]},
                                {"limits", Int8LimitsLiteral(spec, type.element)}})});
  for (Operand& operand : call.operands) operand.elementwise = true;
  lowering
      .AddLayer("channel_lines_i8", "runtime/kernels/elementwise/channel_lines.h", std::move(call))
      .grain = grain;
  return true;
}

}  // namespace aotc::codegen
