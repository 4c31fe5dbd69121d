// The graphs among an op's attributes, such as a loop's body.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_NESTED_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_NESTED_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "compiler/ir/graph.h"

namespace aotc {

// The nodes of the graph in order, each followed by those nested in it.
std::vector<const Node*> AllNodes(const Graph& graph);

// The op with what `remake` gives in place of each of its graphs.
absl::StatusOr<Op> WithNestedGraphs(const Op& op,
                                    absl::FunctionRef<absl::StatusOr<Graph>(const Graph&)> remake);

// Edits each graph that is nested directly in this one. Its ports must keep their types.
absl::Status EditNestedGraphs(Graph& graph, absl::FunctionRef<absl::Status(Graph&)> edit);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_NESTED_H_
