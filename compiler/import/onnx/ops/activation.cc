#include "compiler/import/onnx/ops/activation.h"

#include "absl/strings/match.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc::onnx_import {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

constexpr Activation kActivations[] = {{"sigmoid"},
                                       {"tanh"},
                                       {"relu"},
                                       {"softsign"},
                                       {"softplus"},
                                       {"hardswish"},
                                       {"elu", 1, 1},
                                       {"leakyrelu", 1, 0.01F},
                                       {"clip", 2, -kInfinity, kInfinity},
                                       {"scaledtanh", 2, 1, 1},
                                       {"affine", 2, 1, 0},
                                       {"hardsigmoid", 2, 0.2F, 0.5F}};

}  // namespace

Term Activation::operator()(Term x) const {
  x = x.Between(-clip, clip);
  if (name == "sigmoid") return x.Apply(UnaryKind::kSigmoid);
  if (name == "tanh") return x.Apply(UnaryKind::kTanh);
  if (name == "relu") return x.Between(0, kInfinity);
  if (name == "softsign") return Softsign(x);
  if (name == "softplus") return Softplus(x);
  if (name == "hardswish") return x.Apply(UnaryKind::kHardSwish);
  if (name == "elu") return ScaledElu(x, alpha);
  if (name == "leakyrelu") return x.Apply(BinaryKind::kPrelu, alpha);
  if (name == "clip") return x.Between(alpha, beta);
  if (name == "scaledtanh") return (x * beta).Apply(UnaryKind::kTanh) * alpha;
  x = x * alpha + beta;
  return name == "affine" ? x : x.Between(0, 1);
}

Activation FindActivation(GraphBuilder& b, std::string_view name) {
  for (const Activation& known : kActivations) {
    if (absl::EqualsIgnoreCase(known.name, name)) return known;
  }
  b.Fail(Unsupported("the activation ", Quoted(name), " is not supported"));
  return {};
}

}  // namespace aotc::onnx_import
