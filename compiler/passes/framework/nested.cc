#include "compiler/passes/framework/nested.h"

#include <memory>
#include <utility>
#include <variant>

#include "compiler/ir/status.h"

namespace aotc {
namespace {

using GraphField = std::shared_ptr<const Graph>;

class GraphVisitor : public FieldVisitor {
 public:
  explicit GraphVisitor(absl::FunctionRef<void(GraphField&)> visit) : visit_(visit) {}

  void operator()(std::string_view /*name*/, FieldRef field) override {
    GraphField* const* nested = std::get_if<GraphField*>(&field);
    if (nested != nullptr && **nested != nullptr) visit_(**nested);
  }

 private:
  absl::FunctionRef<void(GraphField&)> visit_;
};

Op VisitGraphs(const Op& op, absl::FunctionRef<void(GraphField&)> visit) {
  GraphVisitor visitor(visit);
  return op.VisitFields(visitor);
}

}  // namespace

std::vector<const Node*> AllNodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes()) {
    nodes.push_back(&node);
    for (const Graph* nested : NestedGraphs(node.op())) {
      for (const Node* inner : AllNodes(*nested)) nodes.push_back(inner);
    }
  }
  return nodes;
}

absl::StatusOr<Op> WithNestedGraphs(const Op& op,
                                    absl::FunctionRef<absl::StatusOr<Graph>(const Graph&)> remake) {
  absl::Status status;
  Op remade = VisitGraphs(op, [&](GraphField& field) {
    if (!status.ok()) return;
    absl::StatusOr<Graph> graph = remake(*field);
    status = graph.status();
    if (graph.ok()) field = std::make_shared<const Graph>(*std::move(graph));
  });
  AOTC_RETURN_IF_ERROR(status);
  return remade;
}

absl::Status EditNestedGraphs(Graph& graph, absl::FunctionRef<absl::Status(Graph&)> edit) {
  const auto edit_copy = [&](const Graph& nested) -> absl::StatusOr<Graph> {
    Graph copy = nested.Clone();
    AOTC_RETURN_IF_ERROR(edit(copy));
    return copy;
  };
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (NestedGraphs(node.op()).empty()) continue;
    AOTC_ASSIGN_OR_RETURN(Op op, WithNestedGraphs(node.op(), edit_copy));
    AOTC_ASSIGN_OR_RETURN(const Node* edited,
                          graph.Add(std::move(op), node.inputs(), node.name(), &node));
    for (int i = 0; i < static_cast<int>(node.types().size()); ++i) {
      graph.ReplaceUses(node.result(i), edited->result(i));
    }
    graph.Erase(&node);
  }
  return absl::OkStatus();
}

}  // namespace aotc
