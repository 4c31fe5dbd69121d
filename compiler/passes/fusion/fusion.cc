// Groups the nodes that one kernel can compute, so that the tensors between them never exist.
#include "compiler/ops/fusion.h"

#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "compiler/ir/boundary.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

constexpr size_t kMostElementwiseNodes =
    8;  // Larger trees run out of registers, and are seldom shared.

// Replaces the last member's result, with a node that stands where `place` does and has its name.
bool Fuse(const std::vector<Node*>& members, Node* place, Rewriter& rewriter) {
  Graph body;
  absl::flat_hash_map<Value, Value> inner;
  std::vector<Value> operands;
  for (const Node* member : members) {
    std::vector<Value> inputs;
    for (const Value input : member->inputs()) {
      const auto [entry, is_new] = inner.try_emplace(input);
      if (is_new && input.constant()) {
        entry->second = body.AddConstant(*input.constant());
      } else if (is_new) {
        entry->second = body.AddInput("", input.type());
        operands.push_back(input);
      }
      inputs.push_back(entry->second);
    }
    inner[member->result()] =
        (*body.Add(member->op(), std::move(inputs), member->name()))->result();
  }
  if (operands.empty()) return false;
  body.AddOutput("", inner[members.back()->result()]);
  rewriter.At(place);
  rewriter.Replace(members.back(), Fusion{std::make_shared<const Graph>(std::move(body))},
                   std::move(operands));
  return true;
}

std::vector<Node*> Snapshot(Graph& graph) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) nodes.push_back(&node);
  return nodes;
}

// Empty if an epilogue can add `other` to the layer's result.
std::string_view WhyNotResidual(const Node& layer, const Node& add, Value other) {
  const TensorType& type = layer.type();
  const bool floats = type.dtype() == DType::kF32;
  if ((!floats && type.dtype() != DType::kI8) || layer.input().type().dtype() != type.dtype() ||
      layer.input(1).type().dtype() != type.dtype() || other.type().dtype() != type.dtype() ||
      add.type().dtype() != type.dtype()) {
    return "the types differ";
  }
  const bool per_image = floats && type.rank() == 4 &&
                         other.shape() == Shape{type.shape[kBatch], 1, 1, type.shape[kChannels]};
  if (other.shape() != type.shape && !per_image) return "the addition broadcasts";
  const ResultSpec& limits = layer.As<Conv2D>()  ? layer.As<Conv2D>()->output
                             : layer.As<Dense>() ? layer.As<Dense>()->output
                                                 : layer.As<TransposedConv2D>()->output;
  return floats && limits.clamps() ? "the layer clamps first" : "";
}

// add(layer(x), y) => fusion(x, y), where y is ready before the layer runs. Bit-exact.
int64_t FuseResiduals(Rewriter& rewriter) {
  std::vector<bool> ready(rewriter.graph().id_limit());
  int64_t fused = 0;
  for (Node* layer : Snapshot(rewriter.graph())) {
    ready[layer->id()] = true;
    if (!IsSumOfProducts(*layer) || layer->As<DepthwiseConv2D>()) continue;
    const Match<Binary> add(layer->result().SoleUser());
    if (!add || add->kind != BinaryKind::kAdd) continue;
    const Value other = add.input(add.input(0) == layer->result() ? 1 : 0);
    // A fusion that this sweep made stands at an earlier layer.
    const bool waits = !other.constant() && !other.node->As<Fusion>() && !ready[other.node->id()];
    const std::string_view reason =
        waits ? "the other operand comes later" : WhyNotResidual(*layer, *add.node(), other);
    if (!reason.empty()) {
      rewriter.Decline(reason);
    } else if (Fuse({layer, add.node()}, layer, rewriter)) {
      ++fused;
    }
  }
  return fused;
}

bool CostsNothing(const Node& node) {
  return node.inputs().empty() || node.As<WriteState>() || node.As<Reshape>() ||
         node.As<Transpose>() || node.As<Slice>() || node.As<Broadcast>();
}

// A tree of elementwise nodes of one shape, each used once => a fusion. Bit-exact.
int64_t FuseElementwise(Rewriter& rewriter) {
  std::vector<std::vector<Node*>> waiting;  // Each tree's last member waits for its user.
  int64_t fused = 0;
  const auto finish = [&](const std::vector<Node*>& tree) {
    if (tree.size() > 1 && Fuse(tree, tree.back(), rewriter)) ++fused;
  };
  for (Node* node : Snapshot(rewriter.graph())) {
    if (!IsFusibleElementwise(*node)) {
      if (CostsNothing(*node)) continue;
      // To wait past other work would keep all their operands alive.
      for (const std::vector<Node*>& tree : std::exchange(waiting, {})) finish(tree);
      continue;
    }
    std::vector<Node*> tree;
    std::erase_if(waiting, [&](const std::vector<Node*>& branch) {
      const bool joins = branch.back()->result().SoleUser() == node;
      if (joins) tree.insert(tree.end(), branch.begin(), branch.end());
      return joins;
    });
    if (tree.empty() && node->As<Bitcast>()) continue;  // Alone it is a view.
    tree.push_back(node);
    const Node* user = node->result().SoleUser();
    if (user && IsFusibleElementwise(*user) && user->type().shape == node->type().shape &&
        tree.size() <= kMostElementwiseNodes) {
      waiting.push_back(std::move(tree));
    } else {
      finish(tree);
    }
  }
  return fused;
}

}  // namespace

const Pass kFuseResidual = {"fuse-residual", PassKind::kDefault,
                            "Lets a convolution or dense layer add a residual before it stores",
                            nullptr, FuseResiduals};
const Pass kFuseElementwise = {"fuse-elementwise", PassKind::kDefault,
                               "Computes neighbouring elementwise ops in one loop", nullptr,
                               FuseElementwise};

}  // namespace aotc
