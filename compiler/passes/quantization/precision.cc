// For --precision fp16: float layers and their residual additions take and give f16.
#include <algorithm>
#include <cmath>
#include <vector>

#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr float kLargestHalf = 65504;
// A sum of n terms is off by about 2^-12 * sqrt(n / 2) of its size, which is 1.6% here.
constexpr int64_t kMostTerms = 8192;
constexpr int64_t kMostDepthwiseTaps = 25;  // XNNPACK has no single-pass kernel for more.

bool IsConstantInRange(Value value) {
  if (!value.constant() || value.type().dtype() != DType::kF32) return false;
  const absl::Span<const float> values = value.constant()->data<float>();
  return std::all_of(values.begin(), values.end(),
                     [](float x) { return std::abs(x) <= kLargestHalf; });
}

bool SuitsHalf(const Node& node, const PipelineOptions& options) {
  const auto* depthwise = node.As<DepthwiseConv2D>();
  const bool has_kernel = node.As<Conv2D>() || node.As<Dense>() ||
                          (depthwise && node.input().shape().back() == node.type().shape.back() &&
                           depthwise->window.taps() <= kMostDepthwiseTaps);
  return has_kernel && node.input().type().elements() > 0 && IsConstantInRange(node.input(1)) &&
         IsConstantInRange(node.input(2)) &&
         node.input(1).type().elements() <= kMostTerms * node.type().shape.back() &&
         !options.fp32_layers.contains(node.name());
}

bool WasHalf(Value value) {
  return value.node->As<Convert>() && value.node->input().type().dtype() == DType::kF16;
}

bool IsHalfResidual(const Node& node) {
  const Binary* add = node.As<Binary>();
  return add && add->kind == BinaryKind::kAdd &&
         (WasHalf(node.input(0)) || WasHalf(node.input(1))) &&
         std::ranges::all_of(node.inputs(), [&](Value input) {
           return input.type() == node.type() && !input.constant();
         });
}

Value AsHalf(Value value, Rewriter& rewriter) {
  if (WasHalf(value)) return value.node->input();
  for (const Node* user : value.users()) {
    if (user->As<Convert>() && user->type().dtype() == DType::kF16) return user->result();
  }
  return rewriter.Converted(value, {DType::kF16});
}

// The weights stay f32 in the graph, and are rounded when they are packed.
Outcome ComputeInHalf(Node* node, Rewriter& rewriter) {
  if (!rewriter.options().fp16 || node->types().size() != 1 || node->type().dtype() != DType::kF32)
    return NoMatch();
  const bool adds = IsHalfResidual(*node);
  if (!adds && !SuitsHalf(*node, rewriter.options())) return NoMatch();
  std::vector<Value> inputs = node->inputs();
  for (int i = 0; i < (adds ? 2 : 1); ++i) inputs[i] = AsHalf(inputs[i], rewriter);
  return rewriter.Replace(node, Convert{node->type().element}, {rewriter.Add(node->op(), inputs)});
}

}  // namespace

const Pass kComputeInFp16 = {"compute-in-fp16", PassKind::kRequired,
                             "With --precision fp16, float layers take and give half precision",
                             ComputeInHalf};

}  // namespace aotc
