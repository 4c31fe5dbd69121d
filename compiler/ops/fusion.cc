#include "compiler/ops/fusion.h"

#include "compiler/ops/common/checks.h"
#include "compiler/ops/control_flow.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/movement.h"

namespace aotc {

absl::StatusOr<std::vector<TensorType>> Fusion::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(std::vector<TensorType> results, InferCall(body.get(), in));
  if (results.size() != 1 || root().inputs().empty())
    return Invalid("a fusion must compute one result");
  return results;
}

bool IsSumOfProducts(const Node& node) {
  return node.As<Conv2D>() || node.As<DepthwiseConv2D>() || node.As<TransposedConv2D>() ||
         node.As<Dense>();
}

const Node& MainNode(const Node& node) {
  const auto* fusion = node.As<Fusion>();
  if (!fusion) return node;
  for (const Value input : fusion->root().inputs()) {
    if (IsSumOfProducts(*input.node)) return *input.node;
  }
  return fusion->root();
}

bool IsFusibleElementwise(const Node& node) {
  if (node.types().size() != 1 || node.inputs().empty()) return false;
  if (node.type().dtype() == DType::kF16 || node.input().type().dtype() == DType::kF16)
    return false;
  if (node.As<Select>()) return true;
  if (node.As<Unary>() || node.As<Binary>()) return !node.input().type().quantized();
  if (node.As<Bitcast>()) {
    const Quantization& quantization = node.input().type().element.quantization;
    return node.type().dtype() == node.input().type().dtype() && !quantization.per_channel();
  }
  return (node.As<Convert>() || node.As<Clamp>()) &&
         !(IsQuantized8(node.input().type().element) && IsQuantized8(node.type().element));
}

}  // namespace aotc
