// Runs in integers what a graph spells as dequantize, float op, quantize. Each op's result is
// within a step of the float op's.
//
// The rules move quantizes up and dequantizes down, until they meet each other or enclose one op.
// The sweep then takes the sums of products.
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "compiler/ops/common/values.h"
#include "compiler/ops/common/weights.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/resize.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/quantization/signs.h"

namespace aotc {
namespace {

// The x in dequantize(x).
Value IntegersOf(Value value) {
  const Match<Convert> convert(value);
  const bool dequantizes = convert && IsFloat(value) && convert.input().type().quantized() &&
                           IsReal(convert.input().type().element);
  return dequantizes ? convert.input() : Value{};
}

bool IsPerChannel(Value x) { return x.type().element.quantization.per_channel(); }

// The same for an 8-bit x with one scale.
Value BytesOf(Value value) {
  const Value x = IntegersOf(value);
  return x && IsByte(x.type()) && !IsPerChannel(x) ? x : Value{};
}

bool IsQuantize(const Node* node) {
  return node != nullptr && node->As<Convert>() && IsFloat(node->input()) &&
         node->type().quantized() && IsReal(node->type().element);
}

Tensor Quantized(double real, const ElementType& type) {
  return ResultOf(Convert{type}, {Tensor::Of({}, {real})});
}

// The node's op for operands of this type, if it only moves elements.
std::optional<Op> MoveOf(const Node* node, const ElementType& type) {
  if (PicksElements(node) || IsAnyOf<Gather, Broadcast>(node)) return node->op();
  if (!node->As<Pad>()) return std::nullopt;
  Pad pad = *node->As<Pad>();
  pad.value = Quantized(pad.value, type).Stored(0);
  return pad;
}

// move(dequantize(constant)) => dequantize(another constant)
Outcome MoveWeights(Node* node, Rewriter& rewriter) {
  if (!IsAnyOf<Transpose, Reshape>(node)) return NoMatch();
  const Value x = IntegersOf(node->input());
  if (!x || !x.constant()) return NoMatch();
  const std::optional<Tensor> moved =
      node->As<Reshape>() ? ReshapedWeights(*x.constant(), node->type().shape)
                          : Transposed(*x.constant(), node->As<Transpose>()->permutation);
  if (!moved) return rewriter.Decline("the reshape splits the axis that has the scales");
  return rewriter.Replace(node, Convert{}, {rewriter.AddConstant(*moved)});
}

// move(dequantize(x)) => dequantize(move(x))
Outcome SinkDequantize(Node* node, Rewriter& rewriter) {
  const Value x = node->inputs().empty() ? Value{} : IntegersOf(node->input());
  if (!x || IsPerChannel(x)) return NoMatch();
  const ElementType& type = x.type().element;
  const std::optional<Op> move = MoveOf(node, type);
  if (!move) return NoMatch();
  if (const Pad* pad = node->As<Pad>(); pad && Quantized(pad->value, type).Real(0) != pad->value) {
    return rewriter.Decline("the border is not a quantized value");
  }
  std::vector<Value> inputs = node->inputs();
  for (size_t i = 0; i < (node->As<Concat>() ? inputs.size() : 1); ++i) {
    inputs[i] = IntegersOf(inputs[i]);
    if (!inputs[i] || inputs[i].type().element != type) return NoMatch();
  }
  return rewriter.Replace(node, Convert{}, {rewriter.Add(*move, inputs)});
}

// quantize(move(x)) => move(quantize(x)), and so for a clamp.
Outcome HoistQuantize(Node* node, Rewriter& rewriter) {
  if (!IsQuantize(node)) return NoMatch();
  const Node* producer = node->input().node;
  const ElementType& type = node->type().element;
  const std::optional<Op> op = producer->As<Clamp>() ? producer->op() : MoveOf(producer, type);
  // These may keep a small part of their operand.
  if (!op || IsAnyOf<Slice, Gather>(producer) || !IsFloat(producer->input())) return NoMatch();
  if (!node->input().SoleUser()) return rewriter.Decline("something else reads the floats");

  rewriter.At(node->input().node);
  std::vector<Value> inputs = producer->inputs();
  for (Value& input : inputs) input = rewriter.Add(node->op(), {input});
  if (const Clamp* clamp = op->As<Clamp>()) {
    const StoredRange range = clamp->output.Limits(type);
    if (range.min == LowestInteger(type.dtype) && range.max == HighestInteger(type.dtype)) {
      return rewriter.Replace(node->result(), inputs[0]);
    }
    return rewriter.Replace(node, Clamp{{.min = clamp->output.min, .max = clamp->output.max}},
                            inputs);
  }
  return rewriter.Replace(node, *op, inputs);
}

// quantize(dequantize(x)) => x
Outcome CancelPair(Node* node, Rewriter& rewriter) {
  const Value x = IsQuantize(node) ? IntegersOf(node->input()) : Value{};
  return x && x.type() == node->type() ? rewriter.Replace(node->result(), x) : NoMatch();
}

// The op that takes the node's operands as integers of type `from`, and gives `to`.
std::optional<Op> IntegerOp(const Node& node, const ElementType& from, const ElementType& to) {
  using enum BinaryKind;
  if (const auto* binary = node.As<Binary>()) {
    if (binary->kind != kAdd && binary->kind != kSub && binary->kind != kMul) return std::nullopt;
    return Binary{binary->kind, {to, binary->output.min, binary->output.max}};
  }
  if (const auto* product = node.As<BatchMatMul>()) {
    return BatchMatMul{{to, product->output.min, product->output.max}};
  }
  if (const auto* softmax = node.As<Softmax>()) return Softmax{softmax->beta, to};
  if (const auto* reduce = node.As<Reduce>(); reduce && reduce->kind != ReduceKind::kProduct) {
    return Reduce{reduce->kind, reduce->axes, to};
  }
  if (const auto* pool = node.As<AveragePool>(); pool && !pool->window.padded()) {
    const Shape& image = node.input().shape();
    if (pool->window.rows.size == image[kHeight] && pool->window.cols.size == image[kWidth]) {
      return Reduce{ReduceKind::kMean, {kHeight, kWidth}, to};
    }
  }
  return IsAnyOf<AveragePool, Resize>(&node) && from == to ? std::optional(node.op())
                                                           : std::nullopt;
}

// quantize(f(dequantize(x), ...)) => f(x, ...)
Outcome FuseOp(Node* node, Rewriter& rewriter) {
  if (!IsQuantize(node) || !IsByte(node->type())) return NoMatch();
  Node* const producer = node->input().node;
  std::vector<Value> inputs;
  std::vector<TensorType> types;
  for (const Value input : producer->inputs()) {
    if (!inputs.emplace_back(BytesOf(input))) return NoMatch();
    types.push_back(inputs.back().type());
  }
  if (inputs.empty()) return NoMatch();
  const std::optional<Op> op = IntegerOp(*producer, types[0].element, node->type().element);
  if (!op) return NoMatch();
  if (!node->input().SoleUser()) return rewriter.Decline("something else reads the floats");
  if (!op->Infer(types).ok()) return rewriter.Decline("the integer op does not take these scales");
  rewriter.At(producer);
  return rewriter.Replace(node, *op, inputs);
}

// What follows a sum of products on its way to a quantize: a factor and a term for each channel, as
// from a bias or a batch norm, and moves.
class Tail {
 public:
  explicit Tail(const Node& product)
      : factors_(product.type().shape.back(), 1), terms_(factors_.size()), end_(product.result()) {
    constexpr int kMostNodes = 16;
    for (int64_t c = 0; c < std::ssize(terms_); ++c)
      terms_[c] = product.input(2).constant()->Real(c);
    if (ResultSpecOf(product.op())->clamps()) {
      return;  // Nothing can be folded past the limits.
    }
    for (int i = 0; i < kMostNodes && end_.SoleUser() && Absorb(*end_.SoleUser()); ++i) {
      end_ = end_.SoleUser()->result();
    }
  }

  const std::vector<double>& factors() const { return factors_; }
  const std::vector<double>& terms() const { return terms_; }
  const std::vector<Op>& moves() const { return moves_; }
  Node* quantize() const { return IsQuantize(end_.SoleUser()) ? end_.SoleUser() : nullptr; }

 private:
  bool Absorb(const Node& node) {
    if (node.As<Binary>()) return AbsorbArithmetic(node);
    if (const auto* transpose = node.As<Transpose>()) {
      const std::optional<int> axis = ChannelAxis();
      if (!axis) return false;
      stride_ = DenseStrides(node.type().shape)[Inverse(transpose->permutation)[*axis]];
    } else if (!node.As<Reshape>()) {
      return false;
    }
    moves_.push_back(node.op());
    return true;
  }

  bool AbsorbArithmetic(const Node& node) {
    using enum BinaryKind;
    const BinaryKind kind = node.As<Binary>()->kind;
    const bool first = node.input(0) == end_;
    if (node.As<Binary>()->output.clamps() || node.type() != end_.type() ||
        !(kind == kAdd || kind == kMul || (kind == kSub && first))) {
      return false;
    }
    Value other = node.input(first ? 1 : 0);
    if (IntegersOf(other)) other = IntegersOf(other);
    const Tensor* values = other.constant();
    const std::optional<int> axis = ChannelAxis();
    if (!values || (values->size() != 1 && (!axis || values->shape()[*axis] != values->size()))) {
      return false;
    }
    for (int64_t c = 0; c < std::ssize(terms_); ++c) {
      const double value = values->Real(c % values->size());
      if (kind == kMul) factors_[c] *= value;
      terms_[c] = kind == kMul ? terms_[c] * value : terms_[c] + (kind == kAdd ? value : -value);
    }
    return true;
  }

  std::optional<int> ChannelAxis() const {
    return FindAxis(end_.shape(), std::ssize(terms_), stride_);
  }

  std::vector<double> factors_;
  std::vector<double> terms_;
  std::vector<Op> moves_;
  Value end_;
  int64_t stride_ = 1;  // From one channel to the next, in `end_`.
};

int ChannelAxisOfFilter(const Node& product) {
  return product.As<DepthwiseConv2D>() ? kChannels : 0;
}

// No value if a scale would not be positive, or a weight not fit.
std::optional<Tensor> ScaledFilter(Tensor filter, int axis, const std::vector<double>& factors) {
  if (std::ranges::count(factors, 1.0) == std::ssize(factors)) return filter;
  TensorType type = filter.type();
  Quantization& quantization = type.element.quantization;
  quantization.scales.clear();
  for (int64_t c = 0; c < std::ssize(factors); ++c) {
    const double scale = filter.type().element.quantization.scale(c) * std::abs(factors[c]);
    if (!std::isnormal(quantization.scales.emplace_back(scale))) return std::nullopt;
  }
  quantization.axis = quantization.per_channel() ? axis : 0;
  const AxisSplit split(type.shape, axis);
  for (int64_t i = 0; i < filter.size(); ++i) {
    if (factors[i / split.inner % split.extent] > 0) continue;
    const int64_t negated = int64_t{2} * quantization.zero_point - filter.Integer(i);
    if (negated < LowestInteger(type.dtype()) || negated > HighestInteger(type.dtype())) {
      return std::nullopt;
    }
    filter.SetInteger(i, negated);
  }
  return filter.WithType(type);
}

// In units of the sum. No value if that could overflow 32 bits, as it could for 8-bit inputs,
// or if its rounding would show in results of this step.
std::optional<Tensor> IntegerBias(const std::vector<double>& terms, const TensorType& x,
                                  const Tensor& filter, int axis, double step) {
  const Quantization& quantization = filter.type().element.quantization;
  std::vector<double> room(terms.size(), static_cast<double>(HighestInteger(DType::kI32)));
  const AxisSplit split(filter.shape(), axis);
  const std::vector<float> weights = IsByte(x) ? CenteredValues(filter) : std::vector<float>();
  for (int64_t i = 0; i < std::ssize(weights); ++i)
    room[i / split.inner % split.extent] -= 255 * std::abs(weights[i]);
  std::vector<double> steps;
  for (int64_t c = 0; c < std::ssize(terms); ++c) {
    const double unit = x.element.scale() * quantization.scale(c);
    steps.push_back(std::rint(terms[c] / unit));
    if (!(std::abs(steps.back()) <= room[c]) || std::abs(steps.back() * unit - terms[c]) > step / 2)
      return std::nullopt;
  }
  return Tensor::Of({{DType::kI32}, {std::ssize(steps)}}, steps);
}

bool FuseWithQuantize(Node* product, Value x, const Tensor& weights, Rewriter& rewriter) {
  if (!product->input(2).constant()) return false;
  const Tail tail(*product);
  if (!tail.quantize()) return false;
  // The sums of 16-bit inputs take only signed weights.
  const auto filter = ScaledFilter(IsByte(x.type()) ? weights : Signed(weights),
                                   ChannelAxisOfFilter(*product), tail.factors());
  if (!filter) return false;
  const auto bias = IntegerBias(tail.terms(), x.type(), *filter, ChannelAxisOfFilter(*product),
                                tail.quantize()->type().element.scale());
  if (!bias) return false;
  ResultSpec spec = *ResultSpecOf(product->op());
  spec.type = tail.quantize()->type().element;
  const Op op = WithResultSpec(product->op(), spec);
  if (!op.Infer({x.type(), filter->type(), bias->type()}).ok()) return false;

  Value result = rewriter.Add(op, {x, rewriter.AddConstant(*filter), rewriter.AddConstant(*bias)});
  for (const Op& move : tail.moves()) result = rewriter.Add(move, {result});
  rewriter.Replace(tail.quantize()->result(), result);
  return true;
}

// Where floats are wanted, the products are still integers, and their sums are scaled afterwards.
bool ScaleSums(Node* product, Value x, Tensor weights, Rewriter& rewriter) {
  if (!IsByte(x.type()) || !IsByte(weights.type()) || product->As<TransposedConv2D>()) return false;
  const Shape& shape = product->type().shape;
  const int64_t channels = shape.back();
  std::vector<double> scales;
  for (int64_t c = 0; c < channels; ++c) {
    scales.push_back(x.type().element.scale() * weights.type().element.quantization.scale(c));
  }
  const ElementType unit =
      ElementType::Quantized(weights.type().dtype(), 1, weights.type().element.zero_point());
  weights = weights.WithType({unit, weights.shape()});
  ConvSums conv;
  if (const auto* ordinary = product->As<Conv2D>()) {
    conv = {ordinary->window, ordinary->groups};
  } else if (const auto* depthwise = product->As<DepthwiseConv2D>()) {
    conv = {depthwise->window, x.shape()[kChannels]};
    weights = Transposed(weights, {3, 1, 2, 0});
  } else {
    const int64_t depth = x.shape().back();
    x = rewriter.Reshaped(x, {1, x.type().elements() / depth, 1, depth});
    weights = weights.WithType({unit, {channels, 1, 1, depth}});
  }
  const Value sums = rewriter.Converted(rewriter.Add(conv, {x, rewriter.AddConstant(weights)}), {});
  const Value scaled = rewriter.Add(Binary{BinaryKind::kMul},
                                    {sums, rewriter.AddConstant(ChannelTensor(scales, 4))});
  const Value result =
      rewriter.Add(Binary{BinaryKind::kAdd, *ResultSpecOf(product->op())},
                   {scaled, rewriter.Reshaped(product->input(2), {1, 1, 1, channels})});
  rewriter.Replace(product->result(), rewriter.Reshaped(result, shape));
  return true;
}

int64_t FuseProducts(Rewriter& rewriter) {
  int64_t fired = 0;
  for (Node& node : rewriter.graph().nodes()) {
    if (!HasFilter(&node) || !node.used() || node.type().elements() == 0) continue;
    const Value x = IntegersOf(node.input(0)), filter = IntegersOf(node.input(1));
    if (!x || IsPerChannel(x) || x.type().elements() == 0 || !filter || !filter.constant())
      continue;
    if (IsPerChannel(filter) &&
        filter.type().element.quantization.axis != ChannelAxisOfFilter(node)) {
      rewriter.Decline("the filter's scales do not run along its output channels");
      continue;
    }
    rewriter.At(&node);
    if (FuseWithQuantize(&node, x, *filter.constant(), rewriter) ||
        ScaleSums(&node, x, *filter.constant(), rewriter)) {
      ++fired;
    }
  }
  return fired;
}

}  // namespace

const Pass kFuseQdq = {
    kFuseQdqName, PassKind::kOptIn,
    "Runs ops between a dequantize and a quantize in integers; on by default for ONNX files",
    FirstOf<MoveWeights, SinkDequantize, CancelPair, HoistQuantize, FuseOp>, FuseProducts};

}  // namespace aotc
