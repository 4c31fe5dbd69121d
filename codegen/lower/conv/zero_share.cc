#include "codegen/lower/conv/zero_share.h"

#include <algorithm>

#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/pooling.h"

namespace aotc::codegen {
namespace {

// In trained image and audio models, a ReLU zeroes 30% to 70% of a layer's results. It zeroes fewer
// after a residual, which is seldom negative.
constexpr double kAfterRelu = 0.4;
constexpr double kAfterResidual = 0.22;
constexpr int kMostNodes = 64;  // Keeps the search linear in a chain of concatenations.

template <typename... Ops>
bool RectifiesAs(const Node& node) {
  return ((node.As<Ops>() && node.As<Ops>()->output.min == 0) || ...);
}

bool AddsResidual(const Node& node) {
  if (node.As<Clamp>()) return AddsResidual(*node.input().node);
  const Binary* add = node.As<Binary>();
  return add && add->kind == BinaryKind::kAdd && node.input(0).shape() == node.input(1).shape();
}

double ShareOf(const Node& node, int& budget) {
  if (--budget < 0) return 0;
  if (const auto* fusion = node.As<Fusion>()) return ShareOf(fusion->root(), budget);
  if (RectifiesAs<Conv2D, DepthwiseConv2D, TransposedConv2D, Dense, Binary, Clamp>(node))
    return AddsResidual(node) ? kAfterResidual : kAfterRelu;
  if (node.As<Reshape>() || node.As<Transpose>() || node.As<Slice>() || node.As<Pad>())
    return ShareOf(*node.input().node, budget);
  if (node.As<MaxPool>()) return ShareOf(*node.input().node, budget) / 2;
  // Scaling by channel, as in squeeze and excite, keeps the zeros.
  if (const auto* binary = node.As<Binary>(); binary && binary->kind == BinaryKind::kMul)
    return std::max(ShareOf(*node.input(0).node, budget), ShareOf(*node.input(1).node, budget));
  if (!node.As<Concat>()) return 0;
  double zeros = 0;
  for (const Value part : node.inputs())
    zeros += ShareOf(*part.node, budget) * static_cast<double>(part.type().elements());
  return zeros / static_cast<double>(std::max<int64_t>(node.type().elements(), 1));
}

}  // namespace

double ExpectedZeroShare(Value value) {
  int budget = kMostNodes;
  return ShareOf(*value.node, budget);
}

}  // namespace aotc::codegen
