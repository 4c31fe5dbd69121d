// Attention, as ONNX and ONNX Runtime spell it, and the rotation of its queries and keys.
#include <cmath>
#include <limits>

#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/integer_sums.h"
#include "compiler/import/onnx/ops/term.h"

namespace aotc::onnx_import {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

// As [batch, heads, sequence, size], which a tensor of rank 4 already is.
Value SplitHeads(OnnxNode& node, Value x, std::string_view heads_attribute) {
  GraphBuilder& b = node.b();
  const int64_t heads = node.Integer(heads_attribute, 0);
  const Shape& shape = x.shape();
  if (shape.size() == 4) return x;
  if (shape.size() != 3) return b.Fail(Invalid("shape ", ToString(shape), " needs rank 3 or 4"));
  if (heads < 1) return b.Fail(Invalid(heads_attribute, " must be positive"));
  return b.Transpose(ReshapeInferring(b, x, {shape[0], shape[1], heads, -1}), {0, 2, 1, 3});
}

Value JoinHeads(GraphBuilder& b, Value x) {
  return b.ok()
             ? ReshapeInferring(b, b.Transpose(x, {0, 2, 1, 3}), {x.shape()[0], x.shape()[2], -1})
             : x;
}

// Each is [batch, heads, sequence, size].
struct Heads {
  int64_t queries() const { return q.shape()[2]; }
  int64_t keys() const { return k.shape()[2]; }

  // Puts the keys and values in this input and the next ahead of the new ones. Returns ok().
  bool Remember(OnnxNode& node, int input) {
    if (!node.ok()) return false;
    const int64_t fresh = keys();
    if (node.Has(input)) k = node.b().Concat({node.Input(input), k}, 2);
    if (node.Has(input + 1)) v = node.b().Concat({node.Input(input + 1), v}, 2);
    if (node.ok()) past = keys() - fresh;
    return node.ok();
  }

  // A bias, which may be absent, that also hides the keys after each query.
  Value Causal(GraphBuilder& b, Value bias) const {
    const Term last_seen =
        Term(b, Iota(b, queries(), DType::kI32, 0, 2)) + static_cast<double>(past);
    const Term hidden(b, b.Scalar(kHidden));
    return (last_seen < Iota(b, keys(), DType::kI32)).Choose(hidden, bias ? bias : hidden.Like(0));
  }

  // Neighbouring heads of the queries share one of the keys.
  Value Grouped(GraphBuilder& b, Value x) const {
    if (k.shape()[1] == 0 || q.shape()[1] % k.shape()[1] != 0)
      b.Fail(Invalid(k.shape()[1], " heads of keys cannot serve ", q.shape()[1], " of queries"));
    return b.ok() ? ReshapeInferring(b, x, {q.shape()[0], k.shape()[1], -1, x.shape().back()}) : x;
  }

  Value Ungrouped(GraphBuilder& b, Value x, int64_t size) const {
    return b.Reshape(x, {q.shape()[0], q.shape()[1], queries(), size});
  }

  // A scale of 0 stands for the usual one.
  Term Scores(GraphBuilder& b, float scale) const {
    return Term(b, Ungrouped(b, MatMul(b, Grouped(b, q), k, false, true), keys())) *
           (scale != 0 ? scale : 1 / std::sqrt(static_cast<float>(q.shape()[3])));
  }

  Value Mix(GraphBuilder& b, Value shares) const {
    return Ungrouped(b, MatMul(b, Grouped(b, shares), v, false, false), v.shape()[3]);
  }

  Value q;
  Value k;
  Value v;
  int64_t past = 0;
};

// What the mask and causality add to the scores. No value if there is nothing.
Value AttentionBias(OnnxNode& node, const Heads& heads) {
  GraphBuilder& b = node.b();
  const Term hidden(b, b.Scalar(kHidden));
  Value bias = node.Optional(3);
  if (bias && bias.type().dtype() == DType::kBool) bias = b.Select(bias, hidden.Like(0), hidden);
  // Before opset 24, an extent of 1 is broadcast.
  if (bias && bias.type().rank() > 0 && bias.shape().back() < heads.keys() &&
      (bias.shape().back() != 1 || node.opset() >= 24)) {
    std::vector<Padding> amounts(bias.shape().size());
    amounts.back().after = heads.keys() - bias.shape().back();
    bias = PadWith(b, bias, amounts, hidden);
  }
  return node.Flag("is_causal") ? heads.Causal(b, bias) : bias;
}

Values Attention(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"softmax_precision", "qk_matmul_output_mode"});
  Heads heads = {SplitHeads(node, node.Input(0), "q_num_heads"),
                 SplitHeads(node, node.Input(1), "kv_num_heads"),
                 SplitHeads(node, node.Input(2), "kv_num_heads")};
  if (!heads.Remember(node, 4)) return {};
  Term scores = heads.Scores(b, node.Real("scale", 0));
  if (const float cap = node.Real("softcap", 0); cap != 0)
    scores = (scores / cap).Apply(UnaryKind::kTanh) * cap;
  const Value bias = AttentionBias(node, heads);
  Term shares(b, b.Add(Softmax{}, {bias ? scores + bias : scores}));
  if (node.Has(3)) {  // A query that sees no key gives zeros.
    const Term largest(
        b, ReduceAxes(b, ReduceKind::kMax, b.WithRank(bias, 1), {-1}, /*keep_dims=*/true));
    shares = largest.Equals(kHidden).Choose(shares.Like(0), shares);
  }
  const Value y = heads.Mix(b, shares);
  return {node.Input().type().rank() == 3 ? JoinHeads(b, y) : y, heads.k, heads.v};
}

// ONNX Runtime's mask has each sequence's length, or a flag for each key, or for each pair.
Term MaskBias(OnnxNode& node, const Heads& heads, Value mask) {
  GraphBuilder& b = node.b();
  const int64_t batch = heads.q.shape()[0];
  const int rank = mask.type().rank();
  if (rank < 1 || rank > 3 || mask.shape()[0] != batch)
    b.Fail(Unsupported("a mask of shape ", ToString(mask.shape()), " is not supported"));
  const Term entries(b, b.Reshape(mask, {batch, 1, rank == 3 ? heads.queries() : 1,
                                         rank == 1 ? 1 : heads.keys()}));
  const Term seen = rank == 1 ? entries > Iota(b, heads.keys(), DType::kI32) : entries > 0;
  const Term filter(b, b.Scalar(node.Real("mask_filter_value", -10000)));
  return seen.Choose(filter.Like(0), filter);
}

// What ONNX Runtime's ops have in common. The mask and the bias may be absent.
Value AttendMasked(OnnxNode& node, const Heads& heads, Value mask, Value bias) {
  GraphBuilder& b = node.b();
  node.Ignore({"mask_filter_value"});
  if (!node.ok()) return heads.q;
  if (mask) bias = bias ? MaskBias(node, heads, mask) + bias : MaskBias(node, heads, mask);
  if (node.Flag("unidirectional")) bias = heads.Causal(b, bias);
  const Term scores = heads.Scores(b, node.Real("scale", 0));
  return JoinHeads(b, heads.Mix(b, b.Add(Softmax{}, {bias ? scores + bias : scores})));
}

// `joined` has the queries, keys and values side by side.
Values AttendToSelf(OnnxNode& node, Value joined, Value mask, Value bias) {
  GraphBuilder& b = node.b();
  if (node.Flag("do_rotary")) return node.Fail(Unsupported("do_rotary is not supported"));
  const Shape sizes = node.Integers("qkv_hidden_sizes", Shape{});
  Values parts = sizes.empty() ? SplitEvenly(b, joined, -1, 3) : SplitBySizes(b, joined, -1, sizes);
  if (parts.size() != 3) return node.Fail(Invalid("it needs three sizes"));
  for (Value& part : parts) part = SplitHeads(node, part, "num_heads");
  return {AttendMasked(node, {parts[0], parts[1], parts[2]}, mask, bias)};
}

Values SelfAttention(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input(0, 3);
  const Term y(b, MatrixProduct(b, x, node.Weights(1, x)));
  return AttendToSelf(node, node.Has(2) ? y + node.Input(2) : y, node.Optional(3),
                      node.Optional(5));
}

Values QuantizedSelfAttention(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input(0, 3);
  const Value y =
      ScaledProduct(node, {x, b.Reshape(node.Input(3), {}), ZeroPointOf(node, 6, x)}, 4, 7, 2);
  return AttendToSelf(node, y, node.Optional(5), {});
}

Values MultiHeadAttention(GraphBuilder& b, OnnxNode& node) {
  Values parts;
  for (int64_t offset = 0; node.ok() && parts.size() < 3;) {
    Value x = node.Input(static_cast<int>(parts.size()));
    // Keys and values that come in heads already have their bias.
    if (node.Has(3) && x.type().rank() == 3) {
      x = Term(b, x) + b.SliceAxis(node.Input(3, 1), 0, offset, x.shape()[2]);
      offset += b.ok() ? x.shape()[2] : 0;
    }
    parts.push_back(SplitHeads(node, x, "num_heads"));
  }
  if (!node.ok()) return {};
  Heads heads = {parts[0], parts[1], parts[2]};
  if (!heads.Remember(node, 6)) return {};
  return {AttendMasked(node, heads, node.Optional(4), node.Optional(5)), heads.k, heads.v};
}

Values RotaryEmbedding(GraphBuilder& b, OnnxNode& node) {
  const Value x = SplitHeads(node, node.Input(), "num_heads");
  if (!node.ok()) return {};
  const int64_t size = x.shape()[3], given = node.Integer("rotary_embedding_dim", 0);
  const int64_t turned = given == 0 ? size : given;
  // Each pair of elements gets an axis of its own.
  const int pair_axis = node.Flag("interleaved") ? 4 : 3;
  Shape paired = {x.shape()[0], x.shape()[1], x.shape()[2], turned / 2};
  paired.insert(paired.begin() + pair_axis, 2);
  const Values pair = Unpack(b, b.Reshape(b.SliceAxis(x, 3, 0, turned), paired), pair_axis);
  const auto angles = [&](int input) {
    Value table = node.Input(input, node.Has(3) ? 2 : 3);
    if (node.Has(3)) table = GatherFromEitherEnd(b, table, node.Input(3, 2), 0);
    return Term(b, ExpandDims(b, table, 1));
  };
  const Term cos = angles(1), sin = angles(2);
  if (!node.ok()) return {};
  const Values parts = {cos * pair[0], sin * pair[1], sin * pair[0], cos * pair[1]};
  Value y = Pack(b, {Term(b, parts[0]) - parts[1], Term(b, parts[2]) + parts[3]}, pair_axis);
  y = b.Reshape(y, {paired[0], paired[1], paired[2], turned});
  if (turned < size) y = b.Concat({y, b.SliceAxis(x, 3, turned, size - turned)}, 3);
  return {node.Input().type().rank() == 3 ? JoinHeads(b, y) : y};
}

}  // namespace

OpRules AttentionRules() {
  constexpr std::string_view kPlain = "no past or rotation";
  return {
      {"Attention", Attention, "no windows, nonpad_kv_seqlen or qk_matmul_output"},
      {"RotaryEmbedding", RotaryEmbedding},
      {"com.microsoft.Attention", SelfAttention, kPlain},
      {"com.microsoft.MultiHeadAttention", MultiHeadAttention, "no packed inputs or shared past"},
      {"com.microsoft.QAttention", QuantizedSelfAttention, kPlain},
  };
}

}  // namespace aotc::onnx_import
