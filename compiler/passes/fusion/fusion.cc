// Groups the nodes that one kernel can compute, so that the tensors between them never exist.
#include "compiler/ops/fusion.h"

#include <memory>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/int4.h"
#include "compiler/ops/pooling.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

// Larger trees run out of registers, and are seldom shared.
constexpr size_t kMostElementwiseNodes = 8;
constexpr size_t kMostEstimatedNodes = 32;  // A sum of 16 tensors.

// Copies nodes into a body, whose inputs stand for the values that they read from outside.
class BodyBuilder {
 public:
  void Add(const Node& member) {
    std::vector<Value> inputs;
    for (const Value input : member.inputs()) inputs.push_back(Inner(input));
    const auto* fusion = member.As<Fusion>();
    if (!fusion) {
      inner_[member.result()] = (*body_.Add(member.op(), inputs, member.name()))->result();
      return;
    }
    for (size_t i = 0; const Node* input : fusion->body->inputs())
      inner_[input->result()] = inputs[i++];
    for (const Node& node : fusion->body->nodes()) {
      if (!node.inputs().empty() && !node.types().empty()) Add(node);
    }
    const Value result = Inner(fusion->root().result());
    inner_[member.result()] = result;
  }

  const std::vector<Value>& operands() const { return operands_; }
  Fusion Finish(Value result) {
    body_.AddOutput("", Inner(result));
    return {std::make_shared<const Graph>(std::move(body_))};
  }

 private:
  Value Inner(Value outer) {
    const auto [entry, is_new] = inner_.try_emplace(outer);
    if (is_new && outer.constant()) {
      entry->second = body_.AddConstant(*outer.constant());
    } else if (is_new) {
      entry->second = body_.AddInput("", outer.type());
      operands_.push_back(outer);
    }
    return entry->second;
  }

  Graph body_;
  absl::flat_hash_map<Value, Value> inner_;
  std::vector<Value> operands_;
};

// Replaces the last member's result, with a node that stands at `place` and has the name of
// `named`.
bool Fuse(const std::vector<Node*>& members, Node* place, const Node& named, Rewriter& rewriter) {
  BodyBuilder body;
  for (const Node* member : members) body.Add(*member);
  if (body.operands().empty()) return false;
  rewriter.At(place);
  const Value result = members.back()->result();
  const Value fused = rewriter.Add(body.Finish(result), body.operands());
  rewriter.graph().Rename(fused.node, named.name());
  rewriter.Replace(result, fused);
  return true;
}

std::vector<Node*> Snapshot(Graph& graph) {
  std::vector<Node*> nodes;
  for (Node& node : graph.nodes()) nodes.push_back(&node);
  return nodes;
}

// The addition that alone uses the result of a convolution or dense layer.
Node* ResidualOf(const Node& layer) {
  if (!IsSumOfProducts(layer) || layer.As<DepthwiseConv2D>()) return nullptr;
  const Match<Binary> add(layer.result().SoleUser());
  return add && add->kind == BinaryKind::kAdd ? add.node() : nullptr;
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

// add(layer(x), y) => fusion(x, y). Bit-exact.
int64_t FuseResiduals(Rewriter& rewriter) {
  absl::flat_hash_set<const Node*> earlier, taken;
  int64_t fused = 0;
  for (Node* layer : Snapshot(rewriter.graph())) {
    earlier.insert(layer);
    const Match<Binary> add(ResidualOf(*layer));
    if (!add || taken.contains(add.node())) continue;
    const Value other = add.input(add.input(0) == layer->result() ? 1 : 0);
    const bool ready = other.constant() || earlier.contains(other.node);
    const std::string_view reason = !ready && ResidualOf(*other.node)
                                        ? "a later layer can add this one"
                                        : WhyNotResidual(*layer, *add.node(), other);
    if (!reason.empty()) {
      rewriter.Decline(reason);
    } else if (Fuse({layer, add.node()}, ready ? layer : add.node(), *layer, rewriter)) {
      taken.insert(add.node());
      ++fused;
    }
  }
  return fused;
}

// max_pool(conv2d(x)) => fusion(x), for windows of two by two that do not overlap. Bit-exact.
Outcome FusePool(Node* node, Rewriter& rewriter) {
  const Match<MaxPool> pool(node);
  if (!pool || !pool.input().SoleUser() || !Match<Conv2D>(pool.input())) return NoMatch();
  const WindowAxis halves = {.size = 2, .stride = 2};
  if (pool->window.rows != halves || pool->window.cols != halves) return NoMatch();
  Node* layer = pool.input().node;
  return Fuse({layer, node}, layer, *layer, rewriter) ? Outcome::kFired : NoMatch();
}

// activation(layer(x)) => fusion(x)
Outcome FuseActivation(Node* node, Rewriter& rewriter) {
  if (!IsActivation(*node) || !node->input().SoleUser()) return NoMatch();
  // Narrowing to four bits and packing them are scheduled as one conversion.
  if (Match<PackInt4>(node->result().SoleUser())) return NoMatch();
  Node* layer = node->input().node;
  const auto* fusion = layer->As<Fusion>();
  if (!IsSumOfProducts(MainNode(*layer)) || (fusion && IsActivation(fusion->root())))
    return NoMatch();
  return Fuse({layer, node}, layer, *layer, rewriter) ? Outcome::kFired : NoMatch();
}

bool CostsNothing(const Node& node) {
  return node.inputs().empty() || node.As<WriteState>() || node.As<Reshape>() ||
         node.As<Transpose>() || node.As<Slice>() || node.As<Broadcast>();
}

bool DequantizesBytes(const Node* node) {
  if (!node->As<Convert>() || !IsFloat(node->result())) return false;
  const ElementType& from = node->input().type().element;
  return IsQuantized8(from) && !from.quantization.per_channel() && !node->input().constant();
}

// To dequantize bytes costs less than to store floats, so each loop that reads them does it.
bool IsRepeatedInUsers(const Node& node) {
  return DequantizesBytes(&node) &&
         std::ranges::all_of(node.result().users(),
                             [](const Node* user) { return IsFusibleElementwise(*user); });
}

// An estimate in fixed point needs the whole of a quantized op in its tree, and no more.
bool MayGrow(const std::vector<Node*>& tree, const PipelineOptions& options) {
  if (!options.may_lack_fpu || std::ranges::none_of(tree, DequantizesBytes))
    return tree.size() <= kMostElementwiseNodes;
  return !IsQuantized8(tree.back()->type().element) && tree.size() <= kMostEstimatedNodes;
}

// A tree of elementwise nodes of one shape, each used once => a fusion. Bit-exact.
int64_t FuseElementwise(Rewriter& rewriter) {
  std::vector<std::vector<Node*>> waiting;  // Each tree's last member waits for its user.
  absl::flat_hash_set<const Node*> repeated;
  int64_t fused = 0;
  const auto finish = [&](const std::vector<Node*>& tree) {
    if (tree.size() > 1 && Fuse(tree, tree.back(), *tree.back(), rewriter)) ++fused;
  };
  for (Node* node : Snapshot(rewriter.graph())) {
    const auto feeds = [&](const std::vector<Node*>& branch) {
      return branch.back()->result().SoleUser() == node;
    };
    if (IsRepeatedInUsers(*node) && std::ranges::none_of(waiting, feeds)) {
      repeated.insert(node);
      continue;
    }
    if (!IsFusibleElementwise(*node)) {
      if (CostsNothing(*node)) continue;
      // To wait past other work would keep all their operands alive.
      for (const std::vector<Node*>& tree : std::exchange(waiting, {})) finish(tree);
      continue;
    }
    std::vector<Node*> tree;
    std::erase_if(waiting, [&](const std::vector<Node*>& branch) {
      const bool joins = feeds(branch);
      if (joins) tree.insert(tree.end(), branch.begin(), branch.end());
      return joins;
    });
    for (const Value input : node->inputs()) {
      if (repeated.contains(input.node)) tree.push_back(input.node);
    }
    if (tree.empty() && node->As<Bitcast>()) continue;  // Alone it is a view.
    tree.push_back(node);
    const Node* user = node->result().SoleUser();
    if (user && IsFusibleElementwise(*user) && user->type().shape == node->type().shape &&
        MayGrow(tree, rewriter.options())) {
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
const Pass kFusePool = {"fuse-pool", PassKind::kDefault,
                        "Lets a convolution store only the results of a 2x2 max pool", FusePool};
const Pass kFuseActivation = {"fuse-activation", PassKind::kDefault,
                              "Lets a layer apply PReLU, swish, GELU or a table before it stores",
                              FuseActivation};
const Pass kFuseElementwise = {"fuse-elementwise", PassKind::kDefault,
                               "Computes neighbouring elementwise ops in one loop", nullptr,
                               FuseElementwise};

}  // namespace aotc
