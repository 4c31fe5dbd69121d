// Puts each kind of convolution into the kernels' form.
#include "compiler/ops/convolution.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "codegen/lower/arguments.h"
#include "codegen/lower/conv_problem.h"
#include "codegen/lower/copy.h"
#include "codegen/lower/engine_choice.h"
#include "codegen/lower/ops.h"
#include "codegen/lower/split.h"
#include "compiler/ir/status.h"
#include "compiler/ops/elementwise.h"

namespace aotc::codegen {
namespace {

// Everything but the views.
absl::StatusOr<ConvProblem> StartProblem(const Node& node, const Window2D& window,
                                         const OutputStage& stage) {
  const TensorType& input = node.input(0).type();
  const TensorType& filter = node.input(1).type();
  const auto all = [&](bool (*test)(const TensorType&)) {
    return test(input) && test(filter) && test(node.type());
  };
  if (!all(IsFloat) && !all(IsInt8)) return NoKernelForTypes(node);
  if (!node.input(1).constant() || !node.input(2).constant()) {
    return Unsupported("the filter and the bias must be constants");
  }
  ConvProblem problem = {.window = window,
                         .filter = *node.input(1).constant(),
                         .bias = *node.input(2).constant(),
                         .stage = stage,
                         .input_element = input.element,
                         .output_element = node.type().element};
  for (int64_t channel = 0; problem.quantized() && channel < problem.bias.size(); ++channel) {
    problem.scales.push_back(SaturatingScale(
        ProductScale(input.element.scale(), filter.element.quantization.scale(channel),
                     node.type().element.scale())));
  }
  return problem;
}

// If all that reads the convolution is an addition whose other operand is ready, the output stage
// does that addition. Returns the value that the kernel then writes.
Value AbsorbResidual(const Node& node, const Shape& shape, ConvProblem& problem,
                     Lowering& lowering) {
  const Node* user = node.result().SoleUser();
  const Binary* add = user ? user->As<Binary>() : nullptr;
  if (!add || add->kind != BinaryKind::kAdd || SplitsInputChannels(node, lowering))
    return node.result();
  const Value other = user->input(user->input(0) == node.result() ? 1 : 0);
  const bool per_image = !problem.quantized() && shape == node.type().shape &&
                         other.shape() == Shape{shape[kBatch], 1, 1, shape[kChannels]};
  if (!lowering.IsReady(other) || (other.shape() != node.type().shape && !per_image) ||
      other.type().dtype() != node.type().dtype() || user->type().dtype() != node.type().dtype()) {
    return node.result();
  }
  Residual residual = {.stage = add->output, .element = user->type().element};
  if (problem.quantized()) {
    const auto sum =
        MakeAddMultipliers(node.type().element, other.type().element, residual.element, false);
    if (!sum.ok()) return node.result();
    residual.sum = *sum;
  } else if (problem.stage.clamps()) {
    return node.result();
  }
  residual.view = per_image ? lowering.Read(other, Layout::kChannels).BroadcastTo(shape)
                            : lowering.Read(other, shape, Layout::kChannels);
  problem.residual = std::move(residual);
  lowering.Absorb(*user);
  return user->result();
}

absl::Status LowerGemm(const Node& node, ConvProblem problem, const Shape& input_shape,
                       const Shape& output_shape, Lowering& lowering) {
  AOTC_ASSIGN_OR_RETURN(const bool own, UsesOwnGemm(problem, lowering));
  problem.input = lowering.Read(node.input(), input_shape, Layout::kChannels);
  const auto add = [&](ConvProblem part) { AddGemm(std::move(part), own, lowering); };
  if (AddInChannelBlocks(node, problem, output_shape, lowering, add)) return absl::OkStatus();
  const Value result = own ? AbsorbResidual(node, output_shape, problem, lowering) : node.result();
  problem.output = lowering.Write(result, output_shape, Layout::kChannels);
  return AddInParts(node, std::move(problem), lowering, [&](ConvProblem part) {
    add(std::move(part));
    return absl::OkStatus();
  });
}

// The outputs of a transposed convolution whose index is `phase` modulo the stride come from an
// ordinary convolution with every few taps of the filter, reversed.
struct PhaseAxis {
  WindowAxis window;
  int64_t outputs;
  int64_t last_tap = -1;  // The filter's tap for the window's first; -1 if none reaches the phase.
  int64_t tap_step = 1;

  PhaseAxis(const WindowAxis& axis, int64_t phase, int64_t input, int64_t output)
      : outputs(CeilDiv(output - phase, axis.stride)) {
    const int64_t common = std::gcd(axis.stride, axis.dilation);
    tap_step = axis.stride / common;
    window.dilation = axis.dilation / common;
    const auto offset = [&](int64_t tap) {
      return tap * axis.dilation - axis.padding.before - phase;
    };
    for (int64_t tap = 0; tap < axis.size; ++tap) {
      if (offset(tap) % axis.stride == 0) last_tap = tap;
    }
    if (last_tap >= 0) {
      window.size = last_tap / tap_step + 1;
      window.padding.before = offset(last_tap) / axis.stride;
    }
    window.padding.after = window.InputRange({0, outputs}).end - input;
  }

  // The filter's tap for one of the window's, or -1.
  int64_t FilterTap(int64_t tap) const {
    return last_tap < 0 || tap < 0 || tap >= window.size ? -1 : last_tap - tap * tap_step;
  }
};

// The smallest undilated window that holds those of all the phases.
WindowAxis CoveringWindow(const std::vector<PhaseAxis>& phases, int64_t input) {
  Range reach = phases[0].window.InputRange({0, 1});
  for (const PhaseAxis& phase : phases) {
    const Range own = phase.window.InputRange({0, 1});
    reach = {std::min(reach.begin, own.begin), std::max(reach.end, own.end)};
  }
  return {.size = reach.size(),
          .padding = {-reach.begin, reach.end + phases[0].outputs - 1 - input}};
}

void AddPhases(ConvProblem whole, bool own, Lowering& lowering) {
  const Window2D window = whole.window;
  const Shape shape = whole.output.shape;
  // Each call covers one phase of rows, and one or all phases of columns.
  std::vector<PhaseAxis> col_phases;
  for (int64_t x = 0; x < std::min(window.cols.stride, shape[kWidth]); ++x) {
    col_phases.emplace_back(window.cols, x, whole.input.shape[kWidth], shape[kWidth]);
  }
  const WindowAxis all_cols = CoveringWindow(col_phases, whole.input.shape[kWidth]);
  const int64_t channels = shape[kChannels];
  const bool joins = own && lowering.may_grow() && window.cols.dilation == 1 &&
                     (all_cols.size * window.cols.stride == window.cols.size ||
                      2 * channels <= lowering.target().simd.lanes) &&
                     JoinOutputPixels(whole, window.cols.stride);
  const int64_t joined = joins ? window.cols.stride : 1;
  RepeatChannels(whole, joined);

  for (int64_t y = 0; y < std::min(window.rows.stride, shape[kHeight]); ++y) {
    const PhaseAxis rows(window.rows, y, whole.input.shape[kHeight], shape[kHeight]);
    for (int64_t x = 0; x < static_cast<int64_t>(col_phases.size()); x += joined) {
      const auto of_phase = [&](const View& view) {
        return view.Sliced(kHeight, y, rows.outputs, window.rows.stride)
            .Sliced(kWidth, x, col_phases[x].outputs, window.cols.stride / joined);
      };
      ConvProblem phase = whole;
      phase.window = {rows.window, joins ? all_cols : col_phases[x].window};
      phase.has_filler = (joins && all_cols.size * window.cols.stride != window.cols.size) ||
                         rows.last_tap < 0 || col_phases[x].last_tap < 0;
      phase.output = of_phase(whole.output);
      if (phase.residual) phase.residual->view = of_phase(whole.residual->view);
      phase.filter = GatherTaps(
          whole.filter, joined * channels, rows.window.size, phase.window.cols.size,
          [&](int64_t channel, int64_t row, int64_t col) -> int64_t {
            const PhaseAxis& cols = col_phases[x + channel / channels];
            const int64_t down = rows.FilterTap(row);
            const int64_t across =
                cols.FilterTap(col + cols.window.padding.before - phase.window.cols.padding.before);
            if (down < 0 || across < 0) return -1;
            return (channel % channels * window.rows.size + down) * window.cols.size + across;
          });
      AddGemm(std::move(phase), own, lowering);
      if (x > 0 || y > 0) lowering.JoinLastLayers();
    }
  }
}

}  // namespace

absl::Status LowerConv2D(const Node& node, Lowering& lowering) {
  const Conv2D& conv = *node.As<Conv2D>();
  AOTC_ASSIGN_OR_RETURN(ConvProblem problem, StartProblem(node, conv.window, conv.output));
  problem.groups = conv.groups;
  Shape input = node.input().shape();
  Shape output = node.type().shape;
  if (conv.window.pointwise()) {  // Images of a batch are then just more rows.
    for (Shape* shape : {&input, &output}) {
      (*shape)[kHeight] *= std::exchange((*shape)[kBatch], 1);
    }
  }
  return LowerGemm(node, std::move(problem), input, output, lowering);
}

absl::Status LowerDense(const Node& node, Lowering& lowering) {
  // These kernels pack the bias and the scales with the filter, so each step of an unrolled
  // recurrence would get a copy of it. The general kernel keeps them apart.
  if (lowering.RepacksOften(node) && LowerAnyDense(node, lowering).ok()) return absl::OkStatus();
  AOTC_ASSIGN_OR_RETURN(ConvProblem problem, StartProblem(node, {}, node.As<Dense>()->output));
  const int64_t channels = node.type().shape.back();
  const int64_t rows = node.type().elements() / channels;
  return LowerGemm(node, std::move(problem), {1, rows, 1, node.input().shape().back()},
                   {1, rows, 1, channels}, lowering);
}

absl::Status LowerTransposedConv2D(const Node& node, Lowering& lowering) {
  const TransposedConv2D& conv = *node.As<TransposedConv2D>();
  const Window2D& window = conv.window;
  AOTC_ASSIGN_OR_RETURN(ConvProblem whole, StartProblem(node, window, conv.output));
  AOTC_ASSIGN_OR_RETURN(const bool own, UsesOwnGemm(whole, lowering));
  whole.input = lowering.Read(node.input(), Layout::kChannels);
  const Shape& shape = node.type().shape;
  const Value result = own ? AbsorbResidual(node, shape, whole, lowering) : node.result();
  whole.output = lowering.Write(result, Layout::kChannels);

  return AddInParts(node, std::move(whole), lowering, [&](ConvProblem part) {
    AddPhases(std::move(part), own, lowering);
    return absl::OkStatus();
  });
}

absl::Status LowerDepthwiseConv2D(const Node& node, Lowering& lowering) {
  const DepthwiseConv2D& conv = *node.As<DepthwiseConv2D>();
  AOTC_ASSIGN_OR_RETURN(ConvProblem problem, StartProblem(node, conv.window, conv.output));
  problem.input = lowering.Read(node.input(), Layout::kChannels);
  problem.output = lowering.Write(node.result(), Layout::kChannels);
  Shape shape = problem.input.shape;
  if (const int64_t multiplier = problem.channels() / problem.depth(); multiplier > 1) {
    shape.push_back(1);
    const View once = *problem.input.Reshaped(shape);
    shape.back() = multiplier;
    const View repeated = lowering.Temporary(once.dtype, shape);
    Copy(once.BroadcastTo(shape), repeated, lowering);
    problem.input =
        *repeated.Reshaped({shape[kBatch], shape[kHeight], shape[kWidth], problem.channels()});
  }
  return AddInParts(node, std::move(problem), lowering,
                    [&](const ConvProblem& part) { return AddDepthwise(part, lowering); });
}

}  // namespace aotc::codegen
