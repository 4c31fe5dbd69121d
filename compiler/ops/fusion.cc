#include "compiler/ops/fusion.h"

#include <algorithm>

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

bool IsActivation(const Node& node) {
  if (node.As<Lookup>()) return true;
  if (node.types().size() != 1 || node.type().dtype() != DType::kF32) return false;
  if (const auto* unary = node.As<Unary>()) {
    using enum UnaryKind;
    constexpr UnaryKind kKinds[] = {kElu,       kGelu,    kGeluTanh, kHardSwish,
                                    kLeakyRelu, kSigmoid, kSwish,    kTanh};
    return std::ranges::count(kKinds, unary->kind) > 0;
  }
  const auto* binary = node.As<Binary>();
  const Tensor* slopes = binary ? node.input(1).constant() : nullptr;
  return slopes && binary->kind == BinaryKind::kPrelu &&
         node.input().shape() == node.type().shape &&
         (slopes->IsSplat() || (slopes->size() > 1 && slopes->size() == slopes->shape().back()));
}

const Node& MainNode(const Node& node) {
  const auto* fusion = node.As<Fusion>();
  if (!fusion) return node;
  for (const Node& member : fusion->body->nodes()) {
    if (IsSumOfProducts(member)) return member;
  }
  return fusion->root();
}

bool IsFusibleElementwise(const Node& node) {
  if (node.types().size() != 1 || node.inputs().empty()) return false;
  if (node.type().dtype() == DType::kF16 || node.input().type().dtype() == DType::kF16)
    return false;
  if (node.As<Select>() || node.As<Rescale>() || node.As<IntegerPrelu>()) return true;
  if (node.As<Unary>() || node.As<Binary>()) return !node.input().type().quantized();
  if (node.As<Bitcast>()) {
    const Quantization& quantization = node.input().type().element.quantization;
    return node.type().dtype() == node.input().type().dtype() && !quantization.per_channel();
  }
  return (node.As<Convert>() || node.As<Clamp>()) &&
         !(IsQuantized8(node.input().type().element) && IsQuantized8(node.type().element));
}

std::string_view KindName(const Node& node) {
  if (const auto* unary = node.As<Unary>()) return Name(unary->kind);
  if (const auto* binary = node.As<Binary>()) return Name(binary->kind);
  return node.op().name();
}

}  // namespace aotc
