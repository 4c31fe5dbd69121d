// The cheapest op for a given sum of products. Integer results keep their bits.
#include <algorithm>

#include "compiler/ops/movement.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

// Swaps the first and last axes of a filter in which one of them has extent 1.
Tensor SwapChannelAxes(const Tensor& filter, int new_output_axis) {
  const Permutation swap = {3, 1, 2, 0};
  TensorType type = filter.type().WithShape(Permute(filter.shape(), swap));
  if (type.element.quantization.per_channel()) type.element.quantization.axis = new_output_axis;
  return TransposeFilter(filter, filter.shape(), swap, type);
}

// A depthwise convolution of one channel is an ordinary one, whose kernels vectorize on outputs.
Outcome DepthwiseToConv(Node* node, Rewriter& rewriter) {
  const Match<DepthwiseConv2D> conv(node);
  if (!conv || !HasConstantFilter(node) || conv.input().shape()[kChannels] != 1) return NoMatch();
  const Value filter = rewriter.AddConstant(SwapChannelAxes(*conv.input(1).constant(), 0));
  return rewriter.Replace(node, Conv2D{conv->window, 1, conv->output},
                          {conv.input(), filter, conv.input(2)});
}

Outcome GroupedToDepthwise(Node* node, Rewriter& rewriter) {
  const Match<Conv2D> conv(node);
  if (!conv || !HasConstantFilter(node) || conv->groups == 1) return NoMatch();
  if (conv.input(1).shape()[kChannels] != 1) return rewriter.Decline("a group has several inputs");
  if (conv->symmetric) return rewriter.Decline("its input would be quantized in another way");
  const Value filter = rewriter.AddConstant(SwapChannelAxes(*conv.input(1).constant(), kChannels));
  return rewriter.Replace(node, DepthwiseConv2D{conv->window, conv->output},
                          {conv.input(), filter, conv.input(2)});
}

// A window that covers the whole image is one row of a dense layer.
Outcome ConvToDense(Node* node, Rewriter& rewriter) {
  const Match<Conv2D> conv(node);
  if (!conv || !HasConstantFilter(node) || conv->groups != 1) return NoMatch();
  const Shape& image = conv.input().shape();
  if (conv->window.rows.size != image[kHeight] || conv->window.cols.size != image[kWidth]) {
    return NoMatch();
  }
  if (conv->window.padded()) return rewriter.Decline("the convolution is padded");
  const int64_t depth = image[kHeight] * image[kWidth] * image[kChannels];
  const Tensor& filter = *conv.input(1).constant();
  const Value rows = rewriter.Reshaped(conv.input(), {image[kBatch], depth});
  const Value matrix =
      rewriter.AddConstant(filter.WithType(filter.type().WithShape({filter.shape()[0], depth})));
  const Value dense =
      rewriter.Add(Dense{conv->output, conv->symmetric}, {rows, matrix, conv.input(2)});
  return rewriter.Replace(conv.result(), rewriter.Reshaped(dense, node->type().shape));
}

// A constant right side can be packed ahead of time, as a filter.
Outcome MatMulToDense(Node* node, Rewriter& rewriter) {
  const Match<BatchMatMul> product(node);
  if (!product || product.input(1).constant() == nullptr) return NoMatch();
  const Tensor& b = *product.input(1).constant();
  const Shape matrix(b.shape().end() - 2, b.shape().end());
  if (ElementCount(matrix) != b.size()) return rewriter.Decline("each batch has its own matrix");
  if (!IsFloat(product.input()) && !(IsByte(product.input().type()) && IsByte(b.type()))) {
    return NoMatch();
  }
  TensorType type = b.type().WithShape(matrix);
  type.element.quantization.axis = 0;
  const Tensor bias({{type.quantized() ? DType::kI32 : DType::kF32}, {matrix[0]}});
  return rewriter.Replace(
      node, Dense{product->output},
      {product.input(), rewriter.AddConstant(b.WithType(type)), rewriter.AddConstant(bias)});
}

// A filter that is computed at run time cannot be packed.
Outcome DenseToMatMul(Node* node, Rewriter& rewriter) {
  const Match<Dense> dense(node);
  if (!dense || dense.input(1).constant() != nullptr) return NoMatch();
  const Value filter = dense.input(1);
  const Value bias = dense.input(2);
  const bool no_bias = bias.constant() != nullptr && *bias.constant() == Tensor(bias.type());
  const bool bytes =
      IsByte(dense.input().type()) && !filter.type().element.quantization.per_channel();
  if (!IsFloat(filter) && !(bytes && no_bias)) {
    return rewriter.Decline("only a dense layer has an integer bias or a dynamic range");
  }
  const int64_t channels = filter.shape()[0];
  const Value rows =
      rewriter.Reshaped(dense.input(), {node->type().elements() / channels, filter.shape()[1]});
  Value result = rewriter.Add(BatchMatMul{no_bias ? dense->output : ResultSpec{}}, {rows, filter});
  if (!no_bias) {
    result = rewriter.Add(Binary{BinaryKind::kAdd, dense->output},
                          {result, rewriter.Reshaped(bias, {1, channels})});
  }
  return rewriter.Replace(dense.result(), rewriter.Reshaped(result, node->type().shape));
}

// dense(flatten(transpose(x)), w) => dense(flatten(x), w with its columns reordered)
Outcome FoldTransposeIntoDense(Node* node, Rewriter& rewriter) {
  const Match<Dense> dense(node);
  if (!dense || !HasConstantFilter(node)) return NoMatch();
  const Match<Reshape> flatten(dense.input());
  const Match<Transpose> transpose(flatten ? flatten.input() : Value{});
  if (!transpose) return NoMatch();

  // The leading axes that make up the rows must stay where they are.
  const Tensor& filter = *dense.input(1).constant();
  const Permutation& permutation = transpose->permutation;
  Shape view = transpose.result().shape();
  for (int64_t axis = 0; ElementCount(view) > filter.shape()[1] && permutation[axis] == axis;
       ++axis) {
    view[axis] = 1;
  }
  if (ElementCount(view) != filter.shape()[1]) return rewriter.Decline("the transpose mixes rows");
  if (std::ssize(view) == kMaxRank) return NoMatch();
  view.insert(view.begin(), filter.shape()[0]);
  Permutation columns = {0};
  for (const int64_t axis : Inverse(permutation)) columns.push_back(axis + 1);
  return rewriter.Replace(
      node, *dense,
      {rewriter.Reshaped(transpose.input(), flatten->shape),
       rewriter.AddConstant(TransposeFilter(filter, view, columns, filter.type())),
       dense.input(2)});
}

}  // namespace

const Pass kRespellConvolutions = {
    "respell-convolutions", PassKind::kDefault,
    "Picks ordinary, depthwise or dense, whichever is cheapest for the same convolution",
    FirstOf<DepthwiseToConv, GroupedToDepthwise, ConvToDense>};
const Pass kRespellMatMuls = {
    "respell-matmuls", PassKind::kDefault,
    "Uses dense for constant filters and batch_matmul for others; folds a transpose into dense",
    FirstOf<MatMulToDense, DenseToMatMul, FoldTransposeIntoDense>};

}  // namespace aotc
