// The ops that ONNX Runtime's optimizers make of several others. Our passes fuse those again.
#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/indices.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/activation.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"

namespace aotc::onnx_import {
namespace {

constexpr float kEpsilon = 1e-12F;

Values FusedConv(GraphBuilder& b, OnnxNode& node) {
  const Value x = node.Input();
  Term y(b, Convolve(node, x, node.Weights(1, x), node.Optional(2)));
  if (node.Has(3)) y = y + node.Input(3);
  if (!node.Find("activation")) return {y};
  Activation activation = FindActivation(b, node.Get<std::string_view>("activation"));
  const auto given = node.Get<std::vector<float>>("activation_params", std::vector<float>());
  if (!given.empty()) activation.alpha = given[0];
  if (given.size() > 1) activation.beta = given[1];
  return {activation(y)};
}

Values FusedGemm(GraphBuilder& b, OnnxNode& node) {
  const Value a = node.Input();
  const Term y(b, Gemm(node, a, node.Weights(1, a), node.Optional(2)));
  Activation activation = FindActivation(b, node.Get<std::string_view>("activation"));
  activation.alpha = node.Real("activation_alpha", activation.alpha);
  activation.beta = node.Real("activation_beta", activation.beta);
  return {activation(y)};
}

Values FusedMatMul(GraphBuilder& b, OnnxNode& node) {
  const auto turned = [&](Value x, std::string_view batch, std::string_view matrix) {
    if (node.Flag(batch)) x = MoveAxis(b, x, 0, -2);
    return node.Flag(matrix) && x.type().rank() > 1 ? SwapLastAxes(b, x) : x;
  };
  const Value left = turned(node.Input(), "transBatchA", "transA");
  const Term y(b, MatrixProduct(b, left, turned(node.Weights(1, left), "transBatchB", "transB")));
  return {y * node.Real("alpha", 1)};
}

template <bool kCentered>
Values SkipNormalization(GraphBuilder& b, OnnxNode& node) {
  constexpr int kBias = kCentered ? 4 : 3;
  Term sum(b, node.Input());
  if (node.Has(kBias)) sum = sum + node.Input(kBias);
  sum = sum + node.Input(1);
  const auto normalize = kCentered ? Standardized : OverRootMeanSquare;
  const Term y = sum.Like(normalize(b, sum, {-1}, node.Real("epsilon", kEpsilon))) * node.Input(2);
  return {kCentered && node.Has(3) ? y + node.Input(3) : y, {}, {}, sum};
}

// Inputs 2 to 6 are the tables of words, positions and segments, a factor and a term.
template <bool kQuantized>
Values EmbedLayerNormalization(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"mask_index_type"});
  const Value words = node.Input(0, 2);
  if (!node.ok()) return {};
  const auto weights = [&](int i) {
    return kQuantized ? Dequantized(node, i, i + 6, i + 11) : node.Input(i);
  };
  const auto look_up = [&](int table, Value rows) {
    return Term(b, GatherAlong(b, node.AsWeights(weights(table), rows), AsIndices(b, rows), 0, 0));
  };
  Term sum = look_up(2, words);
  sum = sum + look_up(3, !kQuantized && node.Has(8) ? node.Input(8)
                                                    : Iota(b, words.shape()[1], DType::kI32));
  if (node.Has(1)) sum = sum + look_up(4, node.Input(1));
  const Term scaled =
      sum.Like(Standardized(b, sum, {-1}, node.Real("epsilon", kEpsilon))) * weights(5);
  const Value lengths =
      node.Has(7)
          ? ReduceAxes(b, ReduceKind::kSum, Term(b, node.Input(7)).Equals(1).As(DType::kI32), {-1},
                       /*keep_dims=*/false)
          : b.Splat({{DType::kI32}, {words.shape()[0]}}, 0);
  return {scaled + weights(6), lengths, sum};
}

}  // namespace

OpRules FusedRules() {
  constexpr std::string_view kNoStatistics = "it gives no mean or deviation";
  return {
      {"com.microsoft.EmbedLayerNormalization", EmbedLayerNormalization<false>},
      {"com.microsoft.FusedConv", FusedConv},
      {"com.microsoft.FusedGemm", FusedGemm},
      {"com.microsoft.FusedMatMul", FusedMatMul},
      {"com.microsoft.QEmbedLayerNormalization", EmbedLayerNormalization<true>},
      {"com.microsoft.SkipLayerNormalization", SkipNormalization<true>, kNoStatistics},
      {"com.microsoft.SkipSimplifiedLayerNormalization", SkipNormalization<false>, kNoStatistics},
  };
}

}  // namespace aotc::onnx_import
