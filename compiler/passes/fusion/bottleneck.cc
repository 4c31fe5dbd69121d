// depthwise(conv2d(x)) => concat(depthwise(conv2d(x)) for each range of channels). Bit-exact.
//
// Run in stripes, a strided depthwise layer reads several rows at once but keeps few between
// stripes. With the channels in parts, only one part's rows exist in full at a time.
#include <algorithm>
#include <vector>

#include "compiler/ops/common/weights.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr int64_t kFewestChannels = 32;  // In a part. Fewer would leave vectors half empty.
constexpr int64_t kMostParts = 3;

Node* Largest(Graph& graph) {
  Node* largest = nullptr;
  for (Node& node : graph.nodes()) {
    if (node.inputs().empty() || node.types().empty()) continue;
    if (largest == nullptr || node.type().bytes() > largest->type().bytes()) largest = &node;
  }
  return largest;
}

Value PartOf(const Node* layer, Value x, int filter_axis, Range channels, Rewriter& rewriter) {
  return rewriter.Add(
      layer->op(),
      {x, rewriter.AddConstant(SliceOf(*layer->input(1).constant(), filter_axis, channels)),
       rewriter.AddConstant(SliceOf(*layer->input(2).constant(), 0, channels))});
}

// Only the largest tensor is worth the extra calls.
int64_t SplitBottleneck(Rewriter& rewriter) {
  const Match<Conv2D> conv(rewriter.options().minimize_ram ? Largest(rewriter.graph()) : nullptr);
  if (!conv || conv->groups != 1 || !conv->window.pointwise() || !HasConstantFilter(conv.node())) {
    return 0;
  }
  const Match<DepthwiseConv2D> depthwise(conv.result().SoleUser());
  const int64_t channels = conv.result().shape().back();
  if (!depthwise || !HasConstantFilter(depthwise.node()) ||
      depthwise.result().shape().back() != channels) {
    return 0;
  }
  if (IsDynamicRange(depthwise.node())) {
    rewriter.Decline("each part would be quantized on its own");
    return 0;
  }
  const int64_t parts = std::min(kMostParts, channels / kFewestChannels);
  if (parts < 2 || depthwise->window.rows.stride == 1) {
    rewriter.Decline("the rows would hardly shrink");
    return 0;
  }
  rewriter.At(depthwise.node());
  const auto cut = [&](int64_t part) {
    return part == parts ? channels : channels * part / parts / 16 * 16;
  };
  std::vector<Value> results;
  for (int64_t part = 0; part < parts; ++part) {
    const Range range = {cut(part), cut(part + 1)};
    const Value expanded = PartOf(conv.node(), conv.input(), 0, range, rewriter);
    results.push_back(PartOf(depthwise.node(), expanded, kChannels, range, rewriter));
  }
  rewriter.Replace(depthwise.node(), Concat{kChannels}, results);
  return 1;
}

}  // namespace

const Pass kSplitBottleneck = {"split-bottleneck", PassKind::kDefault,
                               "To save RAM, computes the largest tensor in ranges of channels",
                               nullptr, SplitBottleneck};

}  // namespace aotc
