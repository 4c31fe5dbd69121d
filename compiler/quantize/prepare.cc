#include "compiler/quantize/prepare.h"

#include <map>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/passes/pipeline.h"

namespace aotc {
namespace {

absl::Status WidenFilters(Graph& graph) {
  AOTC_RETURN_IF_ERROR(EditNestedGraphs(graph, WidenFilters));
  for (Node& node : graph.nodes()) {
    if (!HasConstantFilter(&node) || !IsDynamicRange(&node)) continue;
    const Tensor wide = ResultOf(Convert{}, {*node.input(1).constant()});
    AOTC_ASSIGN_OR_RETURN(
        const Node* widened,
        graph.Add(node.op(), {node.input(), graph.AddConstant(wide, &node), node.input(2)},
                  node.name(), &node));
    graph.ReplaceUses(node.result(), widened->result());
  }
  graph.RemoveDeadNodes();
  return absl::OkStatus();
}

absl::Status AddMarkers(Graph& graph) {
  AOTC_RETURN_IF_ERROR(EditNestedGraphs(graph, AddMarkers));
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (node.op().evaluable() && node.types().size() == 1) continue;
    for (int i = 0; i < std::ssize(node.types()); ++i) {
      const Value x = node.result(i);
      if (!IsFloat(x) || x.users().empty()) continue;
      AOTC_ASSIGN_OR_RETURN(Node* const marker, graph.Add(Convert{}, {x}, node.name(), &*next));
      graph.ReplaceUses(x, marker->result());
      graph.SetInput(marker, 0, x);
    }
  }
  return absl::OkStatus();
}

std::string Stem(const Node& node) {
  constexpr size_t kMostBytes = 120;
  const std::string name(FirstName(node.name()).substr(0, kMostBytes));
  return absl::StrCat(
      (IsMarker(node) ? *node.input().node : node).op().name(), ":",
      absl::StrReplaceAll(absl::CEscape(name), {{" ", "\\040"}, {"#", "\\043"}, {"~", "\\176"}}));
}

}  // namespace

absl::Status PrepareToQuantize(Graph& graph) {
  AOTC_RETURN_IF_ERROR(WidenFilters(graph));
  AOTC_RETURN_IF_ERROR(FuseFloatLayers(graph));
  return AddMarkers(graph);
}

bool IsMarker(const Node& node) {
  return node.As<Convert>() && IsFloat(node.input()) && IsFloat(node.result());
}

absl::flat_hash_map<const Node*, std::string> TensorKeys(const Graph& prepared) {
  std::map<std::string, std::vector<const Node*>> by_stem;
  for (const Node* node : AllNodes(prepared)) {
    if (node->op().evaluable() && !node->As<Constant>() && node->types().size() == 1 &&
        IsFloat(node->result())) {
      by_stem[Stem(*node)].push_back(node);
    }
  }
  absl::flat_hash_map<const Node*, std::string> keys;
  for (const auto& [stem, nodes] : by_stem) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      keys[nodes[i]] = nodes.size() == 1 ? stem : absl::StrCat(stem, "~", i + 1);
    }
  }
  return keys;
}

}  // namespace aotc
