#include "compiler/passes/framework/rewriter.h"

#include <utility>

#include "compiler/ops/movement.h"
#include "compiler/passes/framework/match.h"

namespace aotc {

Rewriter::Rewriter(Graph& graph, const PipelineOptions& options, DeclineObserver declined)
    : graph_(graph), options_(options), declined_(std::move(declined)), nodes_(graph.id_limit()) {
  for (Node& node : graph.nodes()) nodes_[node.id()] = &node;
}

Value Rewriter::Track(Node* node) {
  nodes_.resize(graph_.id_limit());
  nodes_[node->id()] = node;
  affected_.push_back(node->id());
  maybe_unused_.push_back(node->id());
  return node->result();
}

Value Rewriter::Add(Op op, std::vector<Value> inputs) {
  // After a failure the rule still needs some value to finish with.
  const Value placeholder = inputs.front();
  if (!status_.ok()) return placeholder;
  const absl::StatusOr<Node*> node =
      graph_.Add(std::move(op), std::move(inputs), anchor_->name(), anchor_);
  status_ = node.status();
  return node.ok() ? Track(*node) : placeholder;
}

Value Rewriter::AddConstant(Tensor value) {
  return Track(graph_.AddConstant(std::move(value), anchor_).node);
}

Value Rewriter::Reshaped(Value x, const Shape& shape) {
  if (x.shape() == shape) return x;
  if (const Match<Reshape> inner(x); inner) x = inner.input();
  return x.shape() == shape ? x : Add(Reshape{shape}, {x});
}

Value Rewriter::Transposed(Value x, const Permutation& permutation) {
  if (!status_.ok()) return x;
  if (!MovesData(x.shape(), permutation)) return Reshaped(x, Permute(x.shape(), permutation));
  if (const Match<Transpose> inner(x); inner) {
    return Transposed(inner.input(), Permute(inner->permutation, permutation));
  }
  return Add(Transpose{permutation}, {x});
}

Value Rewriter::Converted(Value x, const ElementType& element) {
  return x.type().element == element ? x : Add(Convert{element}, {x});
}

Outcome Rewriter::Replace(Value from, Value to) {
  if (status_.ok() && from.type() != to.type()) {
    status_ = absl::InternalError("it made " + ToString(to.type()) + " in place of " +
                                  ToString(from.type()));
  }
  if (!status_.ok()) return Outcome::kFired;
  for (const Node* user : from.users()) affected_.push_back(user->id());
  maybe_unused_.push_back(from.node->id());
  graph_.ReplaceUses(from, to);
  return Outcome::kFired;
}

Outcome Rewriter::Replace(Node* node, Op op, std::vector<Value> inputs) {
  return Replace(node->result(), Add(std::move(op), std::move(inputs)));
}

Outcome Rewriter::Decline(std::string_view reason) {
  if (declined_) declined_(reason);
  return Outcome::kUnchanged;
}

std::vector<int> Rewriter::Commit() {
  while (!maybe_unused_.empty()) {
    Node* node = nodes_[maybe_unused_.back()];
    maybe_unused_.pop_back();
    // Ports, state and control flow are left to Graph::RemoveDeadNodes.
    if (node == nullptr || node->used() || !node->op().evaluable()) continue;
    for (const Value input : node->inputs()) maybe_unused_.push_back(input.node->id());
    nodes_[node->id()] = nullptr;
    graph_.Erase(node);
  }
  return std::exchange(affected_, {});
}

}  // namespace aotc
