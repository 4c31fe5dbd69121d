#include "codegen/lower/conv/convolution.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "codegen/lower/conv/engines/gemm_tile.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/fixed_point.h"
#include "codegen/lower/conv/lean_epilogue.h"
#include "codegen/lower/conv/numerics.h"
#include "codegen/lower/conv/selection.h"
#include "codegen/lower/conv/split.h"
#include "codegen/lower/conv/transposed.h"
#include "codegen/lower/conv/zero_share.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/ops.h"
#include "compiler/ir/status.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/pooling.h"

namespace aotc::codegen {
namespace {

// A node's problem with all but its views, and the shapes that those take.
struct Description {
  ConvProblem problem;
  Shape input;
  Shape output;
  bool symmetric = false;
};

Description Describe(const Node& node, Lowering& lowering) {
  Description description = {.input = node.input().shape(), .output = node.type().shape};
  ConvProblem& problem = description.problem;
  const Shape& filter = node.input(1).shape();
  if (const auto* dense = node.As<Dense>()) {
    const int64_t rows = node.type().elements() / filter[0];
    problem.filter = Array::Of(node.input(1), {filter[0], 1, 1, filter[1]}, lowering);
    problem.spec = dense->output;
    return {problem, {1, rows, 1, filter[1]}, {1, rows, 1, filter[0]}, dense->symmetric};
  }
  problem.filter = Array::Of(node.input(1), filter, lowering);
  if (const auto* depthwise = node.As<DepthwiseConv2D>()) {
    problem.depthwise = true;
    problem.filter.view = problem.filter.view.Transposed({3, 1, 2, 0});
    problem.window = depthwise->window;
    problem.spec = depthwise->output;
  } else if (const auto* transposed = node.As<TransposedConv2D>()) {
    problem.window = transposed->window;
    problem.spec = transposed->output;
  } else {
    const Conv2D& conv = *node.As<Conv2D>();
    problem.window = conv.window;
    problem.groups = conv.groups;
    problem.spec = conv.output;
    description.symmetric = conv.symmetric;
    // Images of a batch are then just more rows, unless each has a range of its own.
    const bool dynamic_range = node.input(1).type().quantized() && !node.type().quantized();
    for (Shape* shape : {&description.input, &description.output}) {
      if (conv.window.pointwise() && !dynamic_range)
        (*shape)[kHeight] *= std::exchange((*shape)[kBatch], 1);
    }
  }
  return description;
}

// With a depth multiplier, each input channel is first repeated.
View WithChannels(const View& input, int64_t channels, Lowering& lowering) {
  Shape shape = input.shape;
  if (shape[kChannels] == channels) return input;
  shape.push_back(1);
  const View once = *input.Reshaped(shape);
  shape.back() = channels / input.shape[kChannels];
  const View repeated = lowering.Temporary(input.dtype, shape);
  Copy(once.BroadcastTo(shape), repeated, lowering);
  return *repeated.Reshaped({shape[kBatch], shape[kHeight], shape[kWidth], channels});
}

std::vector<ConvProblem> Phases(const Node& node, ConvProblem problem, const Lowering& lowering) {
  if (node.As<TransposedConv2D>()) return SplitIntoPhases(std::move(problem), lowering);
  return {std::move(problem)};
}

// Sets the problem's residual, if its epilogue can add it and that is quickest.
bool TryResidual(const Node& node, const Node& add, ConvProblem& problem, Lowering& lowering) {
  const Value other = add.input(add.input(0) == node.result() ? 1 : 0);
  const Shape& shape = problem.output.shape;
  const bool per_image = other.shape() != node.type().shape;
  if (problem.residual ||
      (problem.epilogue != Epilogue::kFloat && problem.epilogue != Epilogue::kInt8) ||
      SplitsInputChannels(node, lowering) || (per_image && shape != node.type().shape)) {
    return false;
  }
  Residual residual = {.view = per_image
                                   ? lowering.Read(other, Layout::kChannels).BroadcastTo(shape)
                                   : lowering.Read(other, shape, Layout::kChannels),
                       .spec = add.As<Binary>()->output,
                       .element = add.type().element};
  if (problem.integer()) {
    residual.sum =
        *MakeAddMultipliers(node.type().element, other.type().element, residual.element, false);
  }
  problem.residual = std::move(residual);
  if (!ShouldFuseResidual(Phases(node, problem, lowering).front(), lowering))
    problem.residual.reset();
  return problem.residual.has_value();
}

// Likewise for a 2x2 max pool, which changes the shape of the output.
bool TryPool(const Node& node, const Node& pool, ConvProblem& problem, Lowering& lowering) {
  const Window2D& window = problem.window;
  if ((problem.epilogue != Epilogue::kFloat && problem.epilogue != Epilogue::kInt8) ||
      !problem.constant() || problem.residual || problem.filter_zero_point != 0 ||
      !lowering.may_grow() || window.rows.dilation * window.cols.dilation > 1 ||
      problem.output.shape != node.type().shape ||
      lowering.options().forced_splits.contains(node.name()) ||
      lowering.options().forced_splits.contains(pool.name()))
    return false;
  ConvProblem fused = problem;
  fused.pools = true;
  fused.window.rows.stride *= 2;
  fused.window.cols.stride *= 2;
  fused.output = View::Dense(-1, problem.output.dtype, pool.type().shape);
  if (!ShouldFusePool(fused, problem, lowering)) return false;
  problem = std::move(fused);
  return true;
}

// Likewise. Where code must stay small, layers that differ in their activation share a kernel.
bool TryActivation(const Node& node, const Node& activation, ConvProblem& problem,
                   Lowering& lowering) {
  // Only rt::BiasedInt8Epilogue has a table, as its side operand.
  const bool takes_it = activation.As<Lookup>()
                            ? !problem.residual && HasLanes(problem, lowering.target()) &&
                                  !lowering.options().forced_splits.contains(node.name()) &&
                                  activation.type().dtype() == DType::kI8 &&
                                  WithLeanEpilogue(problem, lowering).offsets
                            : problem.products() == Products::kFloat;
  if (!takes_it || !lowering.may_grow() || SplitsInputChannels(node, lowering)) return false;
  ConvProblem fused = problem;
  SetActivation(activation, fused, lowering);
  if (!ShouldFuseActivation(Phases(node, fused, lowering).front(), lowering)) return false;
  problem = std::move(fused);
  return true;
}

// The leading axes of a view alone, broadcast to a shape.
View LeadingAxes(View view, const Shape& batch) {
  view.shape.resize(batch.size());
  view.strides.resize(batch.size());
  return view.BroadcastTo(batch);
}

// Matrices as images of one column, along the first of their merged leading axes.
View AsImages(const View& matrices, const View& leading) {
  const int rows = matrices.rank() - 2;
  const int64_t depth = matrices.shape.back();
  return {matrices.buffer,
          matrices.offset,
          matrices.dtype,
          {leading.shape[0], matrices.shape[rows], 1, depth},
          {leading.strides[0], matrices.strides[rows], matrices.strides[rows], 1}};
}

}  // namespace

// `whole` is one, or a fusion of one with what follows it.
absl::Status LowerSumOfProducts(const Node& whole, Lowering& lowering) {
  const Node& node = MainNode(whole);
  const auto user = [&](const Node& member) -> const Node* {
    const bool inside = &member != &whole && &member != &whole.As<Fusion>()->root();
    return inside ? member.result().SoleUser() : nullptr;
  };
  Description description = Describe(node, lowering);
  ConvProblem& problem = description.problem;
  const Shape& shape = description.output;
  AOTC_RETURN_IF_ERROR(SetNumerics(node, problem, lowering));
  const bool dynamic_range = problem.epilogue == Epilogue::kDynamicRange;
  problem.input = lowering.Read(node.input(), description.input,
                                dynamic_range ? Layout::kDense : Layout::kChannels);
  problem.zero_share = ExpectedZeroShare(lowering.Outer(node.input()));
  if (dynamic_range)
    QuantizeInput(problem, shape, node.As<Dense>() ? kHeight : kBatch, description.symmetric,
                  lowering);
  if (problem.depthwise) problem.input = WithChannels(problem.input, shape[kChannels], lowering);

  // Where the result goes depends on who adds the residual.
  problem.output = View::Dense(-1, node.type().dtype(), shape);
  if (!problem.bias.constant) {
    MoveBiasToSide(problem, lowering);
  } else if (lowering.RepacksOften(node) && !SplitsInputChannels(node, lowering) &&
             problem.products() != Products::kHalf) {
    ShareFilter(problem, lowering);
  } else if (!SplitsInputChannels(node, lowering)) {
    NarrowWideBias(problem);
  }
  // Only XNNPACK has kernels in half precision, and for few layers and targets.
  if (problem.products() == Products::kHalf &&
      (node.As<TransposedConv2D>() || !HasEngine(problem, lowering))) {
    return NoKernelForTypes(node);
  }
  const Node* last = &node;  // That the layer computes.
  if (const Node* next = user(*last); next && !IsActivation(*next)) {
    if ((next->As<MaxPool>() ? TryPool : TryResidual)(node, *next, problem, lowering)) last = next;
  }
  if (const Node* next = user(*last); next && IsActivation(*next)) {
    if (TryActivation(node, *next, problem, lowering)) last = next;
  }

  const BuildPart build = [&](ConvProblem part) {
    std::optional<Layer> layer;
    for (ConvProblem& phase : Phases(node, std::move(part), lowering)) {
      Layer next = BuildBestLayer(std::move(phase), lowering);
      if (layer) {
        layer->Join(std::move(next));
      } else {
        layer = std::move(next);
      }
    }
    return *std::move(layer);
  };
  if (last != &node || !AddInChannelBlocks(node, problem, lowering, build)) {
    problem.output = lowering.Write(last->result(), problem.output.shape, Layout::kChannels);
    AOTC_RETURN_IF_ERROR(AddInParts(node, std::move(problem), lowering, build));
  }
  for (const Node* rest = user(*last); rest != nullptr; rest = user(*rest))
    AOTC_RETURN_IF_ERROR(lowering.LowerNode(*rest));
  return absl::OkStatus();
}

absl::Status LowerBatchMatMul(const Node& node, Lowering& lowering) {
  const Shape& shape = node.type().shape;
  const Shape batch(shape.begin(), shape.end() - 2);
  const int64_t channels = shape.back(), depth = node.input().shape().back();
  ConvProblem problem = {.spec = node.As<BatchMatMul>()->output};
  problem.matrices = node.input(1).type().elements() / std::max<int64_t>(channels * depth, 1);
  problem.filter = Array::Of(node.input(1), {problem.matrices, channels, 1, 1, depth}, lowering);
  View& filter = problem.filter.view;
  problem.matrix_stride = filter.strides[0];
  filter.shape.erase(filter.shape.begin());
  filter.strides.erase(filter.strides.begin());
  AOTC_RETURN_IF_ERROR(SetNumerics(node, problem, lowering));

  const View input = lowering.Read(node.input(), Layout::kChannels);
  const View output = lowering.Write(node.result(), Layout::kChannels);
  const View indices =
      View::Dense(-1, DType::kU8, {node.input(1).shape().begin(), node.input(1).shape().end() - 2});
  std::vector<View> leading = {LeadingAxes(input, batch), LeadingAxes(indices, batch),
                               LeadingAxes(output, batch)};
  MergeAxes(leading);
  problem.input = AsImages(input, leading[0]);
  problem.output = AsImages(output, leading[2]);
  problem.matrices_per_image = leading[1].strides[0];
  for (int axis = 1; axis < leading[0].rank(); ++axis) {
    problem.matrix_loops.push_back({leading[0].shape[axis], leading[0].strides[axis],
                                    leading[1].strides[axis], leading[2].strides[axis]});
  }
  lowering.Append(BuildBestLayer(std::move(problem), lowering));
  return absl::OkStatus();
}

ConvProblem SumsProblem(Value input, Value filter, int64_t rows, Lowering& lowering) {
  const int64_t channels = filter.shape()[0], depth = filter.shape()[1];
  return {.input = View::Dense(-1, DType::kI8, {1, rows, 1, depth}),
          .output = View::Dense(-1, DType::kI32, {1, rows, 1, channels}),
          .input_zero_point = input.type().element.zero_point(),
          .filter = Array::Of(filter, {channels, 1, 1, depth}, lowering),
          .filter_zero_point = filter.type().element.zero_point(),
          .epilogue = Epilogue::kSums,
          .bias = Array::Zeros(DType::kI32, channels)};
}

absl::Status LowerDenseSums(const Node& node, Lowering& lowering) {
  ConvProblem problem = SumsProblem(node.input(), node.input(1), node.type().shape[0], lowering);
  problem.input = lowering.Read(node.input(), problem.input.shape, Layout::kChannels);
  problem.output = lowering.Write(node.result(), problem.output.shape, Layout::kChannels);
  lowering.Append(BuildBestLayer(std::move(problem), lowering));
  return absl::OkStatus();
}

absl::Status LowerConvSums(const Node& node, Lowering& lowering) {
  if (node.input().type().elements() == 0) return Unsupported("its input is empty");
  const ConvSums& conv = *node.As<ConvSums>();
  const Value filter = node.input(1);
  const int64_t channels = filter.shape()[0];
  const bool depthwise = conv.groups > 1 && conv.groups == channels && filter.shape().back() == 1;
  ConvProblem problem = {.depthwise = depthwise,
                         .input = lowering.Read(node.input(), Layout::kChannels),
                         .window = conv.window,
                         .groups = depthwise ? 1 : conv.groups,
                         .input_zero_point = node.input().type().element.zero_point(),
                         .filter = Array::Of(filter, filter.shape(), lowering),
                         .filter_zero_point = filter.type().element.zero_point(),
                         .epilogue = Epilogue::kSums,
                         .bias = Array::Zeros(DType::kI32, channels)};
  problem.output = lowering.Write(node.result(), Layout::kChannels);
  lowering.Append(BuildBestLayer(std::move(problem), lowering));
  return absl::OkStatus();
}

}  // namespace aotc::codegen
