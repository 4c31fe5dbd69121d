#include "compiler/passes/canonical/node_order.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "compiler/ir/boundary.h"
#include "compiler/ir/status.h"
#include "compiler/passes/framework/nested.h"

namespace aotc {
namespace {

// By id: which run of equal names a node is in. A constant is in that of its first user.
std::vector<int> Runs(const Graph& graph) {
  std::vector<int> runs(graph.id_limit(), std::numeric_limits<int>::max());
  const Node* last = nullptr;
  int run = 0;
  for (const Node& node : graph.nodes()) {
    if (node.As<Constant>()) continue;
    if (last != nullptr && last->name() != node.name()) ++run;
    last = &node;
    runs[node.id()] = run;
    for (const Value input : node.inputs()) {
      runs[input.node->id()] = std::min(runs[input.node->id()], run);
    }
  }
  return runs;
}

// By id: a node's place in a depth-first walk from the results. The operand with the longest chain
// behind it goes first, so that the others do not wait in RAM for it.
std::vector<int> Places(const Graph& graph) {
  std::vector<int> depths(graph.id_limit());
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs()) {
      depths[node.id()] = std::max(depths[node.id()], depths[input.node->id()] + 1);
    }
  }
  std::vector<int> places(graph.id_limit());
  int placed = 0;
  std::vector<std::pair<const Node*, bool>> stack;  // With whether its operands are above it.
  for (const Node& root : graph.nodes()) {
    if (!root.used()) stack.emplace_back(&root, false);
    while (!stack.empty()) {
      const auto [node, opened] = stack.back();
      stack.pop_back();
      if (places[node->id()] != 0) continue;
      if (opened) {
        places[node->id()] = ++placed;
        continue;
      }
      stack.emplace_back(node, true);
      std::vector<Value> operands = node->inputs();
      std::ranges::stable_sort(operands, {}, [&](Value x) { return -depths[x.node->id()]; });
      for (; !operands.empty(); operands.pop_back())
        stack.emplace_back(operands.back().node, false);
    }
  }
  return places;
}

}  // namespace

absl::Status SettleNodeOrder(Graph& graph) {
  AOTC_RETURN_IF_ERROR(EditNestedGraphs(graph, SettleNodeOrder));
  graph.RemoveDeadNodes();
  const std::vector<int> runs = Runs(graph), places = Places(graph);
  const auto key = [&](const Node& node) { return std::pair(runs[node.id()], places[node.id()]); };
  graph.nodes().sort([&](const Node& a, const Node& b) { return key(a) < key(b); });
  graph = graph.Clone();  // Its ids and lists of users then follow that order too.
  return absl::OkStatus();
}

}  // namespace aotc
