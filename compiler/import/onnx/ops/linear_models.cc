// The ops of ai.onnx.ml that scikit-learn's linear models and their preprocessing become.
#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/shapes.h"
#include "compiler/import/onnx/op_table.h"
#include "compiler/import/onnx/ops/float_ops.h"
#include "compiler/import/onnx/ops/term.h"

namespace aotc::onnx_import {
namespace {

Value List(OnnxNode& node, std::string_view name, float fallback) {
  const auto values = node.Get<std::vector<float>>(name, std::vector{fallback});
  return node.b().Constant(
      Tensor::Of({{}, {std::ssize(values)}}, std::vector<double>(values.begin(), values.end())));
}

Term Features(OnnxNode& node) { return Term(node.b(), node.Input()).As(DType::kF32); }

Values Scaler(GraphBuilder& /*b*/, OnnxNode& node) {
  const Term centered = Features(node) - List(node, "offset", 0);
  return {centered * List(node, "scale", 1)};
}

Values Normalizer(GraphBuilder& b, OnnxNode& node) {
  const Term x = Features(node);
  const std::string_view kind = node.Choice("norm", {"MAX", "L1", "L2"});
  const Term norm = x.Like(kind == "MAX" ? ReduceAxes(b, ReduceKind::kMax, x, {-1}, true)
                                         : Norm(b, x, {-1}, kind == "L1" ? 1 : 2));
  return {norm.Equals(0).Choose(x, x / norm)};
}

Term Scores(OnnxNode& node, int64_t count) {
  GraphBuilder& b = node.b();
  const Value x = b.WithRank(Features(node), 2);
  const Value filter = ReshapeInferring(b, List(node, "coefficients", 0), {count, -1});
  const Term products(b, MatMul(b, x, filter, false, true));
  return products + List(node, "intercepts", 0);
}

Values LinearRegressor(GraphBuilder& /*b*/, OnnxNode& node) {
  node.Choice("post_transform", {"NONE"});
  return {Scores(node, node.Integer("targets", 1))};
}

Values LinearClassifier(GraphBuilder& b, OnnxNode& node) {
  node.Ignore({"multi_class"});
  if (node.Find("classlabels_strings"))
    return node.Fail(Unsupported("its labels are strings. Train it on integer labels"));
  const auto labels = node.Get<std::vector<int64_t>>("classlabels_ints");
  const Term scores = Scores(node, std::ssize(labels));
  const Value best = ArgMaxAlong(b, scores, -1, /*smallest=*/false, DType::kI32);
  const Value label = GatherAlong(b, b.Integers(labels, DType::kI64), best, 0, 0);
  const std::string_view transform = node.Choice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX"});
  if (transform == "SOFTMAX") return {label, b.Add(Softmax{}, {scores})};
  return {label, transform == "NONE" ? scores : scores.Apply(UnaryKind::kSigmoid)};
}

}  // namespace

OpRules LinearModelRules() {
  return {
      {"ai.onnx.ml.LinearClassifier", LinearClassifier, "integer labels, with weights for each"},
      {"ai.onnx.ml.LinearRegressor", LinearRegressor, "no post_transform"},
      {"ai.onnx.ml.Normalizer", Normalizer},
      {"ai.onnx.ml.Scaler", Scaler},
  };
}

}  // namespace aotc::onnx_import
