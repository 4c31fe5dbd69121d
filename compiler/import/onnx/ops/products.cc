// Matrix products, and the ops that are made of them.
#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/convolution.h"

namespace aotc::onnx_import {
namespace {

// [..., depth] by a filter [channels, depth].
Value Project(GraphBuilder& b, Value x, Value filter) {
  if (!b.ok()) return x;
  return b.Add(Dense{}, {x, filter, b.ZeroBias(x, filter.shape()[0])});
}

// It is a constant, or will be one.
bool IsFilter(Value x) {
  return x.type().rank() == 2 && IsFloat(x.type().element) && x.type().elements() > 0 &&
         (x.constant() || (x.node->As<Convert>() && x.node->input().constant()));
}

Values ImportMatMul(GraphBuilder& b, OnnxNode& node) {
  const Value left = node.Input();
  return {MatrixProduct(b, left, node.Weights(1, left))};
}

Values ImportGemm(GraphBuilder& /*b*/, OnnxNode& node) {
  const Value a = node.Input();
  return {Gemm(node, a, node.Weights(1, a), node.Optional(2))};
}

// A tensor with a letter for each axis.
struct Labeled {
  Value value;
  std::string labels;

  int64_t Extent(std::string_view some) const {
    int64_t extent = 1;
    for (const char label : some) extent *= value.shape()[labels.find(label)];
    return extent;
  }
};

// Those labels that are among `others`, or with `among` false, those that are not.
std::string Filtered(std::string labels, std::string_view others, bool among = true) {
  std::erase_if(labels, [&](char label) { return absl::StrContains(others, label) != among; });
  return labels;
}

// Sums over the axes that `order` lacks. The tensor must have those that it lists.
Value Arranged(GraphBuilder& b, const Labeled& x, const std::string& order) {
  Shape summed, permutation;
  for (const char label : Filtered(x.labels, order, false))
    summed.push_back(static_cast<int64_t>(x.labels.find(label)));
  const std::string kept = Filtered(x.labels, order);
  for (const char label : order) permutation.push_back(static_cast<int64_t>(kept.find(label)));
  return b.Transpose(ReduceAxes(b, ReduceKind::kSum, x.value, summed, /*keep_dims=*/false),
                     permutation);
}

// Takes the diagonal wherever a label repeats.
Labeled WithoutRepeats(GraphBuilder& b, Labeled x) {
  for (size_t i = 0; b.ok() && i < x.labels.size();) {
    const char label = x.labels[i];
    const size_t twin = x.labels.find(label, i + 1);
    if (twin == std::string::npos) {
      ++i;
      continue;
    }
    const Value moved =
        MoveAxis(b, x.value, static_cast<int64_t>(twin), static_cast<int64_t>(i) + 1);
    Shape shape = moved.shape();
    const int64_t extent = shape[i];
    shape.erase(shape.begin() + static_cast<int64_t>(i));
    Shape flat = shape, step(shape.size(), 1);
    flat[i] = extent * extent;
    step[i] = extent + 1;
    x.value = b.Slice(b.Reshape(moved, flat), Shape(shape.size()), shape, step);
    x.labels.erase(twin, 1);
  }
  return x;
}

Labeled Contract(GraphBuilder& b, const Labeled& left, const Labeled& right,
                 const std::string& needed) {
  const std::string shared = Filtered(left.labels, right.labels);
  const std::string batch = Filtered(shared, needed), depth = Filtered(shared, needed, false);
  const std::string rows = Filtered(Filtered(left.labels, shared, false), needed);
  const std::string cols = Filtered(Filtered(right.labels, shared, false), needed);
  const Value first = b.Reshape(Arranged(b, left, batch + rows + depth),
                                {left.Extent(batch), left.Extent(rows), left.Extent(depth)});
  const Value second = b.Reshape(Arranged(b, right, batch + depth + cols),
                                 {left.Extent(batch), left.Extent(depth), right.Extent(cols)});
  Shape shape;
  for (const char label : batch + rows) shape.push_back(left.Extent({&label, 1}));
  for (const char label : cols) shape.push_back(right.Extent({&label, 1}));
  return {b.Reshape(MatrixProduct(b, first, second), shape), batch + rows + cols};
}

// The axes of an ellipsis get digits, which end at the same one in every operand.
constexpr std::string_view kEllipsisLabels = "01234567";

std::string WithEllipsis(std::string_view term, int64_t axes) {
  return absl::StrReplaceAll(
      term, {{"...", kEllipsisLabels.substr(kMaxRank - std::clamp<int64_t>(axes, 0, kMaxRank))}});
}

// Drops the axes of extent 1 that another operand has longer, so that they broadcast.
void DropRepeatedAxes(GraphBuilder& b, std::vector<Labeled>& operands) {
  std::map<char, int64_t> extents;
  for (const Labeled& x : operands) {
    for (const char label : x.labels) {
      const int64_t own = x.Extent({&label, 1});
      if (own != 1 && extents.emplace(label, own).first->second != own)
        b.Fail(Invalid("the operands do not agree on an extent"));
    }
  }
  for (Labeled& x : operands) {
    for (int64_t axis = std::ssize(x.labels) - 1; b.ok() && axis >= 0; --axis) {
      if (x.value.shape()[axis] != 1 || !extents.contains(x.labels[axis])) continue;
      x.value = Squeeze(b, x.value, {axis});
      x.labels.erase(axis, 1);
    }
  }
}

Values Einsum(GraphBuilder& b, OnnxNode& node) {
  constexpr int kMaxOperands = 16;
  const std::string equation =
      absl::StrReplaceAll(node.Get<std::string_view>("equation"), {{" ", ""}});
  const std::vector<std::string> sides = absl::StrSplit(equation, "->");
  const std::vector<std::string> terms = absl::StrSplit(sides[0], ',');
  const auto malformed = [&] {
    return node.Fail(Invalid("the equation ", Quoted(equation), " does not suit its inputs"));
  };
  if (sides.size() > 2 || std::ssize(terms) != node.input_count() || terms.size() > kMaxOperands)
    return malformed();
  std::vector<Labeled> operands;
  std::string all;
  for (int i = 0; i < node.input_count(); ++i) {
    const Value x = node.Input(i);
    const std::string labels = WithEllipsis(terms[i], x.type().rank() - std::ssize(terms[i]) + 3);
    if (!node.ok() || labels.size() != x.shape().size() ||
        !std::ranges::all_of(labels, absl::ascii_isalnum))
      return malformed();
    all += labels;
    operands.push_back(WithoutRepeats(b, {x, labels}));
  }
  std::string result = Filtered(std::string(kEllipsisLabels), all);
  if (sides.size() == 2) {
    result = WithEllipsis(sides[1], std::ssize(result));
  } else {
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(all, label) == 1) result += label;
    }
  }
  if (!node.ok() || result.size() > kMaxRank || Filtered(result, all) != result) return malformed();
  if (std::ranges::any_of(result,
                          [&](char label) { return std::ranges::count(result, label) > 1; }))
    return malformed();
  DropRepeatedAxes(b, operands);

  Labeled total = operands[0];
  for (size_t i = 1; node.ok() && i < operands.size(); ++i) {
    std::string needed = result;
    for (size_t later = i + 1; later < operands.size(); ++later) needed += operands[later].labels;
    total = Contract(b, total, operands[i], needed);
  }
  return node.ok() ? Values{Arranged(b, total, result)} : Values{};
}

}  // namespace

Value MatrixProduct(GraphBuilder& b, Value left, Value right) {
  if (left.type().rank() == 0 || right.type().rank() == 0)
    return b.Fail(Invalid("cannot multiply a scalar as a matrix"));
  if (IsFilter(right)) return Project(b, left, SwapLastAxes(b, right));
  if (right.type().rank() == 1)
    return Squeeze(b, MatrixProduct(b, left, ExpandDims(b, right, -1)), {-1});
  if (left.type().rank() == 1)
    return Squeeze(b, MatrixProduct(b, ExpandDims(b, left, 0), right), {-2});
  if (!IsPlainInteger(left.type().element)) return MatMul(b, left, right, false, false);
  if (left.shape().back() != right.shape().end()[-2]) {
    return b.Fail(
        Invalid("cannot multiply ", ToString(left.shape()), " by ", ToString(right.shape())));
  }
  const Term products = Term(b, ExpandDims(b, left, -1)) * ExpandDims(b, right, -3);
  return ReduceAxes(b, ReduceKind::kSum, products, {-2}, /*keep_dims=*/false);
}

Value Gemm(OnnxNode& node, Value a, Value weights, Value bias) {
  GraphBuilder& b = node.b();
  if (weights.type().rank() != 2)
    return b.Fail(Invalid("B must be a matrix, not ", ToString(weights.shape())));
  if (node.Flag("transA") && a.type().rank() >= 2) a = SwapLastAxes(b, a);
  const bool transposed = node.Flag("transB");
  Term y(b, transposed && IsFilter(weights)
                ? Project(b, a, weights)
                : MatrixProduct(b, a, transposed ? SwapLastAxes(b, weights) : weights));
  const float alpha = node.Real("alpha", 1), beta = node.Real("beta", 1);
  if (!IsFloat(y.type().element) && (alpha != std::rint(alpha) || beta != std::rint(beta))) {
    return b.Fail(Unsupported("alpha and beta must be whole numbers for integers"));
  }
  if (alpha != 1) y = y * alpha;
  if (!bias || beta == 0) return y;
  return beta == 1 ? y + bias : y + y.Like(bias) * beta;
}

OpRules ProductRules() {
  return {
      {"Einsum", Einsum, "at most 16 inputs"},
      {"Gemm", ImportGemm},
      {"MatMul", ImportMatMul},
  };
}

}  // namespace aotc::onnx_import
