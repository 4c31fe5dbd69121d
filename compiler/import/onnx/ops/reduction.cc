// Reductions, softmax and the normalizations.
#include <algorithm>
#include <limits>
#include <numeric>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/sequence.h"

namespace aotc::onnx_import {
namespace {

using enum UnaryKind;

Shape AxesFrom(int first, Value x) {
  Shape axes(std::max(x.type().rank() - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

// Reduces along some axes, and keeps them.
struct Along {
  Term operator()(ReduceKind kind, Value x) const {
    return {b, ReduceAxes(b, kind, x, axes, /*keep_dims=*/true)};
  }

  GraphBuilder& b;
  Shape axes;
};

template <ReduceKind kKind>
Term Plain(const Along& along, Term x) {
  return along(kKind, x);
}
Term L1(const Along& along, Term x) { return along(ReduceKind::kSum, x.Apply(kAbs)); }
Term SumSquare(const Along& along, Term x) { return along(ReduceKind::kSum, x.Apply(kSquare)); }
Term L2(const Along& along, Term x) {
  return SumSquare(along, x.As(DType::kF32)).Apply(kSqrt).As(x.type().dtype());
}
Term LogSum(const Along& along, Term x) { return along(ReduceKind::kSum, x).Apply(kLog); }
Term LogSumExp(const Along& along, Term x) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  const Term shift = along(ReduceKind::kMax, x).Between(-kLargest, kLargest);
  return LogSum(along, (x - shift).Apply(kExp)) + shift;
}

template <Term (*kReduce)(const Along&, Term)>
Values ImportReduce(GraphBuilder& b, OnnxNode& node) {
  const Term x(b, node.Input());
  Along along = {b, node.IntegersFrom("axes", 1).value_or(Shape{})};
  if (!node.Flag("noop_with_empty_axes") && along.axes.empty()) along.axes = AxesFrom(0, x);
  const Value result = kReduce(along, x);
  return {node.Flag("keepdims", true) || along.axes.empty() ? result
                                                            : Squeeze(b, result, along.axes)};
}

Values ImportCumSum(GraphBuilder& b, OnnxNode& node) {
  Value x = node.Input();
  const int axis = NormalizeAxis(b, ConstantInteger(b, node.Input(1), "the axis"), x.type().rank());
  const bool reverse = node.Flag("reverse"), exclusive = node.Flag("exclusive");
  if (!node.ok()) return {};
  if (reverse) x = Reverse(b, x, {axis});
  if (exclusive && node.ok()) {
    std::vector<Padding> shift(x.shape().size());
    shift[axis] = {1, -1};
    x = PadEdges(b, x, shift, Term(b, x).Like(0));
  }
  x = b.Add(CumSum{axis}, {x});
  return {reverse ? Reverse(b, x, {axis}) : x};
}

// Before opset 13, a row has all the axes from `axis` on.
Value AlongRows(GraphBuilder& b, Value x, int64_t axis, int64_t opset,
                Value (*function)(GraphBuilder&, Value)) {
  const int index = NormalizeAxis(b, axis, x.type().rank());
  if (!b.ok() || x.type().elements() == 0) return x;
  const AxisSplit split(x.shape(), index);
  if (opset >= 13 || split.inner == 1)
    return MoveAxis(b, function(b, MoveAxis(b, x, index, -1)), -1, index);
  return b.Reshape(function(b, b.Reshape(x, {split.outer, split.extent * split.inner})), x.shape());
}

Value RowSoftmax(GraphBuilder& b, Value x) { return b.Add(Softmax{}, {x}); }

// The largest term, which is 1, is kept out of the sum, or it would absorb those far below it.
Value RowLogSoftmax(GraphBuilder& b, Value input) {
  const Along along = {b, {-1}};
  const Term x = Term(b, input) - along(ReduceKind::kMax, input);
  const Term terms = x.Apply(kExp), ones = terms.Apply(kFloor);
  const Term ties = along(ReduceKind::kSum, ones) - 1;
  return x - Log1p(along(ReduceKind::kSum, terms - ones) + ties);
}

Value RowHardmax(GraphBuilder& b, Value x) {
  if (!b.ok()) return x;
  const Value best = ArgMaxAlong(b, x, -1, /*smallest=*/false, DType::kI32);
  return OneHot(b, best, x.shape().back(), b.Scalar(1), b.Scalar(0), -1);
}

template <Value (*kFunction)(GraphBuilder&, Value)>
Values ImportRowwise(GraphBuilder& b, OnnxNode& node) {
  return {AlongRows(b, node.Input(), node.Integer("axis", node.opset() >= 13 ? -1 : 1),
                    node.opset(), kFunction)};
}

float Epsilon(OnnxNode& node) {
  node.Ignore({"stash_type"});
  return node.Real("epsilon", 1e-5F);
}

struct Normalized {
  Normalized(const Along& along, Term x, float epsilon)
      : mean(along(ReduceKind::kMean, x)),
        centered(x - mean),
        inverse_deviation(
            (along(ReduceKind::kMean, centered.Apply(kSquare)) + epsilon).Apply(kRsqrt)),
        value(centered * inverse_deviation) {}

  Term mean;
  Term centered;
  Term inverse_deviation;
  Term value;
};

Values LayerNormalization(GraphBuilder& b, OnnxNode& node) {
  const Term x(b, node.Input());
  const Normalized normalized({b, AxesFrom(node.Axis(-1, x), x)}, x, Epsilon(node));
  const Term y = normalized.value * node.Input(1);
  return {node.Has(2) ? y + node.Input(2) : y, normalized.mean, normalized.inverse_deviation};
}

Values RmsNormalization(GraphBuilder& b, OnnxNode& node) {
  const Term x(b, node.Input());
  const Shape axes = AxesFrom(node.Axis(-1, x), x);
  return {x.Like(OverRootMeanSquare(b, x, axes, Epsilon(node))) * node.Input(1)};
}

// A value for each channel, in a shape that broadcasts over x.
Term ForChannels(GraphBuilder& b, Value values, Value x) {
  Shape shape = values.shape();
  shape.resize(std::max<int64_t>(x.type().rank() - 1, std::ssize(shape)), 1);
  return {b, b.Reshape(values, shape)};
}

Values BatchNormalization(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"momentum", "spatial"});
  if (node.Flag("training_mode") || node.Wants(1)) {
    return node.Fail(Unsupported("it is in training mode. Call model.eval() before you export"));
  }
  const Term x(b, node.Input());
  const auto operand = [&](int i) { return ForChannels(b, node.Input(i), x); };
  const Term factor = operand(1) / (operand(4) + Epsilon(node)).Apply(kSqrt);
  const Term scaled = (x - operand(3)) * factor;
  return {scaled + operand(2)};
}

Values InstanceNormalization(GraphBuilder& b, OnnxNode& node) {
  const Term x(b, node.Input());
  const Term scaled =
      Normalized({b, AxesFrom(2, x)}, x, Epsilon(node)).value * ForChannels(b, node.Input(1), x);
  return {scaled + ForChannels(b, node.Input(2), x)};
}

Values GroupNormalization(GraphBuilder& b, OnnxNode& node) {
  const Value x = MoveAxis(b, node.Input(), 1, -1);
  const int64_t groups = node.Integer("num_groups");
  if (!node.ok() || groups < 1 || x.shape().back() % groups != 0)
    return node.Fail(Invalid(groups, " groups do not divide the channels"));
  const Term split(b,
                   ReshapeInferring(b, x, {x.shape()[0], -1, groups, x.shape().back() / groups}));
  // Opset 18 has a value for each group, and 21 one for each channel.
  const auto operand = [&](int i) { return ReshapeInferring(b, node.Input(i), {groups, -1}); };
  const Term scaled = Normalized({b, {1, 3}}, split, Epsilon(node)).value * operand(1);
  return {MoveAxis(b, b.Reshape(scaled + operand(2), x.shape()), -1, 1)};
}

Values MeanVarianceNormalization(GraphBuilder& b, OnnxNode& node) {
  const Along along = {b, node.Integers("axes", Shape{0, 2, 3})};
  const Term x(b, node.Input());
  const Term centered = x - along(ReduceKind::kMean, x);
  return {centered / (along(ReduceKind::kMean, centered.Apply(kSquare)).Apply(kSqrt) +
                      node.Real("epsilon", 1e-9F))};
}

Term OverNorm(Term x, Term norm) { return norm.Equals(0).Choose(x.Like(0), x / norm); }

Values LpNormalization(GraphBuilder& b, OnnxNode& node) {
  const Term x(b, node.Input());
  return {OverNorm(x, x.Like(Norm(b, x, {node.Integer("axis", -1)}, node.Integer("p", 2))))};
}

Values GlobalLpPool(GraphBuilder& b, OnnxNode& node) {
  return {Norm(b, node.Input(), AxesFrom(2, node.Input()), node.Integer("p", 2))};
}

Values Lrn(GraphBuilder& b, OnnxNode& node) {
  constexpr int64_t kMaxSize = 1024;
  const Term x(b, node.Input());
  const int64_t size = node.Integer("size");
  if (x.type().rank() < 2 || size < 1 || size > kMaxSize)
    return node.Fail(Invalid("it needs channels, and a size from 1 to ", kMaxSize));
  std::vector<Padding> amounts(x.shape().size());
  amounts[1] = {(size - 1) / 2, size / 2};
  const Value squares = b.Pad(x.Apply(kSquare), amounts);
  Term sum(b, b.SliceAxis(squares, 1, 0, x.shape()[1]));
  for (int64_t i = 1; i < size; ++i) sum = sum + b.SliceAxis(squares, 1, i, x.shape()[1]);
  const Term base =
      sum * (node.Real("alpha", 1e-4F) / static_cast<double>(size)) + node.Real("bias", 1);
  return {x * base.Apply(BinaryKind::kPow, -node.Real("beta", 0.75F))};
}

template <ReduceKind kKind>
Values GlobalPool(GraphBuilder& b, OnnxNode& node) {
  return {Along{b, AxesFrom(2, node.Input())}(kKind, node.Input())};
}

}  // namespace

Value GlobalAverage(GraphBuilder& b, Value x) {
  return Along{b, AxesFrom(2, x)}(ReduceKind::kMean, x);
}

Value Norm(GraphBuilder& b, Value input, const Shape& axes, int64_t p) {
  const Along along = {b, axes};
  const Term x(b, input);
  if (p < 1) return b.Fail(Invalid("p must be positive, not ", p));
  if (p <= 2) return p == 1 ? L1(along, x) : L2(along, x);
  const auto power = static_cast<double>(p);
  return L1(along, x.Apply(kAbs).Apply(BinaryKind::kPow, power)).Apply(BinaryKind::kPow, 1 / power);
}

Value Standardized(GraphBuilder& b, Value x, const Shape& axes, float epsilon) {
  return Normalized({b, axes}, {b, x}, epsilon).value;
}

Value OverRootMeanSquare(GraphBuilder& b, Value input, const Shape& axes, float epsilon) {
  const Term x(b, input);
  return x * (Along{b, axes}(ReduceKind::kMean, x.Apply(kSquare)) + epsilon).Apply(kRsqrt);
}

Value SoftmaxAlong(GraphBuilder& b, Value x, int64_t axis, int64_t opset) {
  return AlongRows(b, x, axis, opset, RowSoftmax);
}

OpRules ReductionRules() {
  constexpr std::string_view kAxes = "constant axes";
  return {
      {"BatchNormalization", BatchNormalization, "not in training mode"},
      {"CumSum", ImportCumSum, "constant axis"},
      {"GlobalAveragePool", GlobalPool<ReduceKind::kMean>},
      {"GlobalLpPool", GlobalLpPool},
      {"GlobalMaxPool", GlobalPool<ReduceKind::kMax>},
      {"GroupNormalization", GroupNormalization},
      {"Hardmax", ImportRowwise<RowHardmax>},
      {"InstanceNormalization", InstanceNormalization},
      {"LRN", Lrn},
      {"LayerNormalization", LayerNormalization},
      {"LogSoftmax", ImportRowwise<RowLogSoftmax>},
      {"LpNormalization", LpNormalization},
      {"MeanVarianceNormalization", MeanVarianceNormalization},
      {"RMSNormalization", RmsNormalization},
      {"ReduceL1", ImportReduce<L1>, kAxes},
      {"ReduceL2", ImportReduce<L2>, kAxes},
      {"ReduceLogSum", ImportReduce<LogSum>, kAxes},
      {"ReduceLogSumExp", ImportReduce<LogSumExp>, kAxes},
      {"ReduceMax", ImportReduce<Plain<ReduceKind::kMax>>, kAxes},
      {"ReduceMean", ImportReduce<Plain<ReduceKind::kMean>>, kAxes},
      {"ReduceMin", ImportReduce<Plain<ReduceKind::kMin>>, kAxes},
      {"ReduceProd", ImportReduce<Plain<ReduceKind::kProduct>>, kAxes},
      {"ReduceSum", ImportReduce<Plain<ReduceKind::kSum>>, kAxes},
      {"ReduceSumSquare", ImportReduce<SumSquare>, kAxes},
      {"SimplifiedLayerNormalization", RmsNormalization},
      {"Softmax", ImportRowwise<RowSoftmax>},
  };
}

}  // namespace aotc::onnx_import
