// Sums of products always run in integers. Another op does if it lies between two that do, or
// between one and a port. So a normalization or a gate's state is not rounded for nothing.
#include "compiler/quantize/placement.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/resize.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/quantize/channels.h"
#include "compiler/quantize/disjoint_sets.h"
#include "compiler/quantize/prepare.h"

namespace aotc {
namespace {

bool GivesFloats(const Node& node) {
  return node.types().size() == 1 && IsFloat(node.result()) && node.type().elements() > 0;
}

bool IsProduct(const Node& node) {
  return IsFloatLayer(node) || (node.As<BatchMatMul>() && GivesFloats(node) &&
                                !node.input(0).constant() && !node.input(1).constant());
}

// The operands that an integer op takes as quantized tensors.
std::vector<const Node*> RealOperands(const Node& node) {
  std::vector<const Node*> operands;
  for (const Value x : node.inputs()) {
    if (IsFloat(x) && !x.constant()) operands.push_back(x.node);
  }
  return operands;
}

// Functions whose results span many magnitudes are left out, since 8 bits cannot hold those.
bool SuitsTable(const Node& node) {
  if (const auto* unary = node.As<Unary>()) {
    using enum UnaryKind;
    return std::ranges::count(std::array{kExp, kLog, kRsqrt, kSqrt, kSquare}, unary->kind) == 0;
  }
  const auto* binary = node.As<Binary>();
  if (!binary) return node.As<Clamp>() != nullptr;
  using enum BinaryKind;
  const auto is_plain = [](Value x) { return !x.constant() || x.constant()->IsSplat(); };
  return std::ranges::all_of(node.inputs(), is_plain) &&
         (binary->kind == kDiv
              ? node.input(1).constant() != nullptr
              : node.input(0) != node.input(1) &&
                    std::ranges::count(std::array{kAdd, kSub, kMul, kMin, kMax, kPrelu},
                                       binary->kind) > 0);
}

bool GivesLogits(const Node& node) {
  const Node* user = node.result().SoleUser();
  return user &&
         (user->As<Softmax>() || (IsAnyOf<Binary, Reshape, Transpose>(user) && GivesLogits(*user)));
}

Role IntegerRole(const Node& node) {
  if (node.As<Softmax>()) return Role::kArithmetic;
  if (ChannelLinks(node).empty()) return Role::kFloat;
  if (const auto* binary = node.As<Binary>()) {
    // What is added to logits may be a mask of huge numbers.
    const bool masks = binary->kind != BinaryKind::kMul && GivesLogits(node);
    return masks ? Role::kFloat : Role::kArithmetic;
  }
  if (const auto* reduce = node.As<Reduce>()) {
    const bool picks = reduce->kind == ReduceKind::kMax || reduce->kind == ReduceKind::kMin;
    return picks ? Role::kMove : Role::kArithmetic;
  }
  if (const auto* pool = node.As<AveragePool>()) {
    const Shape& image = node.input().shape();
    const bool global = !pool->window.padded() && pool->window.rows.size == image[kHeight] &&
                        pool->window.cols.size == image[kWidth];
    return global ? Role::kArithmetic : Role::kMove;
  }
  if (IsAnyOf<Unary, Clamp>(&node)) return Role::kArithmetic;
  return node.As<Concat>() && RealOperands(node).size() < node.inputs().size() ? Role::kFloat
                                                                               : Role::kMove;
}

void FindJudged(const Node* node, absl::flat_hash_set<const Node*>& seen,
                std::vector<const Node*>& judged) {
  if (node->As<Constant>() || !seen.insert(node).second) return;
  const Unary* unary = node->As<Unary>();
  const bool squashes = node->As<Softmax>() || (unary && unary->kind == UnaryKind::kSigmoid);
  if (GivesFloats(*node) && node->op().evaluable() && !squashes &&
      !IsAnyOf<Reshape, Transpose, Concat>(node)) {
    return judged.push_back(node);
  }
  const std::vector<const Graph*> bodies = NestedGraphs(node->op());
  for (const Graph* body : bodies) {
    for (const Node* output : body->outputs()) FindJudged(output, seen, judged);
  }
  if (!bodies.empty()) return;
  for (const Value x : node->inputs()) FindJudged(x.node, seen, judged);
}

// Such as a logarithm, to which the smallest values matter.
bool FeedsArithmetic(const Node& node) {
  return std::ranges::any_of(node.result().users(), [](const Node* user) {
    return IsAnyOf<Reshape, Transpose, Concat>(user) ? FeedsArithmetic(*user)
                                                     : IsAnyOf<Unary, Binary>(user);
  });
}

bool IsLogistic(const Node& node) {
  const Node* user = node.result().SoleUser();
  if (!user) return false;
  if (IsAnyOf<Reshape, Transpose, Concat>(user)) return IsLogistic(*user);
  return user->As<Unary>() && user->As<Unary>()->kind == UnaryKind::kSigmoid &&
         !FeedsArithmetic(*user);
}

class Placer {
 public:
  Placer(const Graph& graph, bool float_ports) : graph_(graph), nodes_(AllNodes(graph)) {
    for (const auto* ports : {&graph.inputs(), &graph.outputs()}) {
      if (!float_ports) ports_.insert(ports->begin(), ports->end());
    }
  }

  Placement Run() && {
    for (const Node* node : nodes_) placement_.roles[node] = Offer(*node);
    std::for_each(nodes_.rbegin(), nodes_.rend(), [&](const Node* node) { Demand(*node); });
    absl::flat_hash_set<const Node*> visible;
    for (const Node* output : graph_.outputs()) FindJudged(output, visible, placement_.judged);
    for (const Node* node : nodes_) {
      if (!wanted_.contains(node)) continue;
      placement_.site_of[node] = static_cast<int>(placement_.sites.size());
      placement_.sites.push_back({.node = node,
                                  .visible = visible.contains(node) || IsInput(*node),
                                  .keeps_units = KeepsUnits(*node),
                                  .logistic = visible.contains(node) && IsLogistic(*node),
                                  .table = SoleTable(*node)});
      if (placement_.RoleOf(node) == Role::kTable) {
        placement_.tables.emplace_back(placement_.SiteOf(sources_[RealOperands(*node)[0]]),
                                       placement_.SiteOf(node));
      }
    }
    Group();
    return std::move(placement_);
  }

 private:
  bool IsInput(const Node& node) const {
    return IsMarker(node) && std::ranges::count(graph_.inputs(), node.input().node) > 0;
  }

  // The role that the node can have if its result is wanted as integers.
  Role Offer(const Node& node) {
    const std::vector<const Node*> operands = RealOperands(node);
    const bool fed = !operands.empty() && std::ranges::all_of(operands, [&](const Node* x) {
      return sources_.contains(x);
    });
    if (fed && node.As<ArgMax>()) return Role::kArithmetic;
    if (!GivesFloats(node) || !node.op().evaluable() || node.As<Constant>()) return Role::kFloat;
    Role role = IsProduct(node) ? Role::kProduct : fed ? IntegerRole(node) : Role::kFloat;
    const bool feeds_product = std::ranges::any_of(
        node.result().users(), [](const Node* user) { return IsProduct(*user); });
    // A lone ReLU is better left as arithmetic, which lets factors through.
    const bool lone = role == Role::kArithmetic && IsAnyOf<Unary, Clamp>(&node) &&
                      sources_[operands[0]] == operands[0] && feeds_product;
    if (fed && !lone && SuitsTable(node) && sources_[operands[0]] == sources_[operands.back()]) {
      sources_[&node] = feeds_product ? &node : sources_[operands[0]];
      return Role::kTable;
    }
    if (role != Role::kFloat || feeds_product || IsInput(node)) sources_[&node] = &node;
    return role;
  }

  // Its users have had their turn.
  void Demand(const Node& node) {
    Role& role = placement_.roles[&node];
    if (node.As<Output>() && ports_.contains(&node) && sources_.contains(node.input().node)) {
      wanted_.insert(node.input().node);
    }
    if (role == Role::kProduct) wanted_.insert(&node);
    if (!wanted_.contains(&node) && !in_tables_.contains(&node) && !node.As<ArgMax>()) {
      role = Role::kFloat;
    }
    if (role == Role::kFloat) return;
    for (const Node* x : RealOperands(node)) {
      (role == Role::kTable && sources_[x] != x ? in_tables_ : wanted_).insert(x);
    }
  }

  bool KeepsUnits(const Node& node) const {
    const auto needs_units = [&](const Node& op, const Node* operand) {
      const Role role = placement_.RoleOf(&op);
      if (role == Role::kFloat || role == Role::kTable || IsFloatLayer(op)) return false;
      const std::vector<ChannelLink> links = ChannelLinks(op);
      return std::ranges::none_of(links, [&](const ChannelLink& link) {
        return !operand || op.input(link.operand).node == operand;
      });
    };
    return IsInput(node) || !LimitsAllowFactors(node) || needs_units(node, nullptr) ||
           std::ranges::any_of(node.result().users(), [&](const Node* user) {
             return ports_.contains(user) || needs_units(*user, &node);
           });
  }

  const Node* SoleTable(const Node& source) const {
    const Node* table = nullptr;
    std::vector<Node*> users = source.result().users();
    absl::flat_hash_set<const Node*> seen;
    while (!users.empty()) {
      const Node* user = users.back();
      users.pop_back();
      if (!seen.insert(user).second) continue;
      if (placement_.RoleOf(user) != Role::kTable || (table && wanted_.contains(user)))
        return nullptr;
      if (wanted_.contains(user)) {
        table = user;
      } else {
        for (Node* next : user->result().users()) users.push_back(next);
      }
    }
    return table;
  }

  void Group() {
    std::vector<Site>& sites = placement_.sites;
    DisjointSets groups(std::ssize(sites));
    for (int i = 0; i < std::ssize(sites); ++i) {
      if (placement_.RoleOf(sites[i].node) != Role::kMove) continue;
      for (const Node* x : RealOperands(*sites[i].node)) groups.Join(i, placement_.SiteOf(x));
    }
    for (int i = 0; i < std::ssize(sites); ++i) sites[i].group = static_cast<int>(groups.Find(i));
  }

  const Graph& graph_;
  const std::vector<const Node*> nodes_;
  absl::flat_hash_set<const Node*> ports_;  // Those that may be quantized.
  // For each value that integers can give: itself, or the source of its table.
  absl::flat_hash_map<const Node*, const Node*> sources_;
  absl::flat_hash_set<const Node*> wanted_;
  absl::flat_hash_set<const Node*> in_tables_;
  Placement placement_;
};

}  // namespace

Placement PlaceQuantization(const Graph& prepared, bool float_ports) {
  return Placer(prepared, float_ports).Run();
}

bool IsFloatLayer(const Node& node) {
  return HasConstantFilter(&node) && GivesFloats(node) && !node.input().constant() &&
         node.input().type().elements() > 0;
}

}  // namespace aotc
