#include "compiler/import/common/dilation.h"

#include <algorithm>

#include "compiler/ops/convolution.h"

namespace aotc {
namespace {

// Bounds the search. A batch norm, an activation and a fake quantization take about a dozen nodes.
constexpr int kLongestChain = 32;

Value SkipReshapes(Value x) {
  for (int i = 0; i < kLongestChain && x.node->As<Reshape>(); ++i) x = x.node->input();
  return x;
}

// The operand that carries the image, if the node treats every pixel alike.
std::optional<int> PixelwiseOperand(const Node& node) {
  if (node.As<Unary>() || node.As<Clamp>() || node.As<Convert>()) return 0;
  if (node.types()[0].rank() < 2 || node.inputs().empty()) return std::nullopt;
  if (node.As<Reshape>()) {
    const Shape& from = node.input().shape();
    if (!from.empty() && from.back() == node.type().shape.back()) return 0;
  }
  for (int image = 0; node.As<Binary>() && image < 2; ++image) {
    const TensorType& other = node.input(1 - image).type();
    if (node.input(image).shape() == node.type().shape && other.elements() == other.shape.back()) {
      return image;
    }
  }
  return std::nullopt;
}

Value Repeat(GraphBuilder& b, const Node& node, Value image) {
  if (node.As<Reshape>()) return image;
  const int operand = *PixelwiseOperand(node);
  std::vector<Value> inputs = node.inputs();
  for (int i = 0; i < std::ssize(inputs); ++i) {
    inputs[i] = i == operand ? image : b.Reshape(inputs[i], {1, 1, 1, inputs[i].shape().back()});
  }
  return b.Add(node.op(), inputs);
}

// The axes of the convolution that the block's axes became, or none if they did not survive.
// `split` is [batch, rows, block, cols, block, rest], and `result` is what BatchToSpace reads.
std::vector<int> DilatedAxes(const Node& conv, const Shape& split, const Shape& block,
                             const Shape& result) {
  const Shape &in = conv.input().shape(), &out = conv.type().shape;
  if (block.size() > 2 || in[kBatch] != split[0] * ElementCount(block) || result[0] != in[kBatch]) {
    return {};
  }
  const bool is_row = block.size() == 1 && in[kHeight] == 1 && out[kHeight] == 1;
  std::vector<int> axes;
  for (int i = 0; i < std::ssize(block); ++i) {
    const int axis = is_row ? kWidth : kHeight + i;
    if (split[2 * i + 1] != in[axis] || split[2 * i + 2] != block[i] ||
        result[i + 1] != out[axis]) {
      return {};
    }
    axes.push_back(axis);
  }
  return axes;
}

// The amounts by which `x` pads the block's axes with zeros, if it does that and nothing else.
std::optional<std::vector<Padding>> SpatialZeroPadding(Value x, const Shape& image,
                                                       const std::vector<int>& axes) {
  const Pad* pad = x.node->As<Pad>();
  if (!pad || pad->mode != PadMode::kConstant || pad->value != x.type().element.zero_point() ||
      pad->amounts.size() <= axes.size() || x.shape()[0] != image[kBatch]) {
    return std::nullopt;
  }
  for (size_t i = 0; i < pad->amounts.size(); ++i) {
    const bool spatial = i >= 1 && i <= axes.size();
    if (spatial ? x.shape()[i] != image[axes[i - 1]] : pad->amounts[i] != Padding{}) {
      return std::nullopt;
    }
  }
  return std::vector(pad->amounts.begin() + 1, pad->amounts.begin() + 1 + std::ssize(axes));
}

void Absorb(int64_t& padding, int64_t& crop) {
  const int64_t both = std::min(padding, crop);
  padding -= both;
  crop -= both;
}

template <typename Convolution>
std::optional<Value> Dilate(GraphBuilder& b, const Node& node, const Shape& block,
                            const Shape& result, std::vector<Padding>& crops) {
  if (!node.As<Convolution>()) return std::nullopt;
  Convolution conv = *node.As<Convolution>();
  const Node& moved = *SkipReshapes(node.input()).node;
  const Transpose* transpose = moved.As<Transpose>();
  // Dynamic range quantizes each batch item apart, so there the batch must stay as it is.
  if (!transpose || node.input(1).type().quantized() != node.type().quantized() ||
      transpose->permutation != SpaceToBatchPermutation(static_cast<int>(block.size())) ||
      conv.window.rows.stride != 1 || conv.window.cols.stride != 1) {
    return std::nullopt;
  }
  const std::vector<int> axes = DilatedAxes(node, moved.input().shape(), block, result);
  if (axes.empty()) return std::nullopt;

  Value source = SkipReshapes(moved.input());
  Shape image = node.input().shape();
  image[kBatch] /= ElementCount(block);
  for (size_t i = 0; i < axes.size(); ++i) image[axes[i]] *= block[i];
  const std::optional<std::vector<Padding>> padded = SpatialZeroPadding(source, image, axes);
  if (padded) source = source.node->input();
  for (size_t i = 0; i < axes.size(); ++i) {
    WindowAxis& axis = axes[i] == kHeight ? conv.window.rows : conv.window.cols;
    const Padding outer = padded ? (*padded)[i] : Padding{};
    image[axes[i]] -= outer.total();
    axis.dilation *= block[i];
    axis.padding = {axis.padding.before * block[i] + outer.before,
                    axis.padding.after * block[i] + outer.after};
    Absorb(axis.padding.before, crops[i].before);
    Absorb(axis.padding.after, crops[i].after);
  }
  return b.Add(conv, {b.Reshape(source, image), node.input(1), node.input(2)});
}

}  // namespace

std::vector<int64_t> SpaceToBatchPermutation(int spatial_axes) {
  std::vector<int64_t> permutation;
  for (int i = 0; i < spatial_axes; ++i) permutation.push_back(2 * i + 2);
  permutation.push_back(0);
  for (int i = 0; i <= spatial_axes; ++i) permutation.push_back(2 * i + 1);
  return permutation;
}

std::optional<Value> DilatedConvolution(GraphBuilder& b, Value x, const Shape& block,
                                        std::vector<Padding>& crops) {
  std::vector<const Node*> tail;
  const Node* node = x.node;
  while (const std::optional<int> operand = PixelwiseOperand(*node)) {
    if (tail.size() == kLongestChain) return std::nullopt;
    tail.push_back(node);
    node = node->input(*operand).node;
  }
  std::optional<Value> result = Dilate<Conv2D>(b, *node, block, x.shape(), crops);
  if (!result) result = Dilate<DepthwiseConv2D>(b, *node, block, x.shape(), crops);
  for (auto step = tail.rbegin(); result && step != tail.rend(); ++step) {
    result = Repeat(b, **step, *result);
  }
  return result;
}

}  // namespace aotc
