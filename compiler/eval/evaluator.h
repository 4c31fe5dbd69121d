// Runs a graph op by op, in the plainest way. It is the judge of rewrites and of generated code.
#ifndef AOTC_COMPILER_EVAL_EVALUATOR_H_
#define AOTC_COMPILER_EVAL_EVALUATOR_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/graph.h"

namespace aotc {

// Variables by name. An empty map is the state after a reset.
using State = std::map<std::string, Tensor>;

bool HasState(const Graph& graph);

// Sees each node's results as they are made.
using NodeObserver = std::function<void(const Node&, absl::Span<const Tensor>)>;

// Takes the place of Op::Evaluate, in nested graphs too.
using NodeRunner = std::function<void(const Node&, InputTensors, absl::Span<Tensor>)>;

absl::StatusOr<std::vector<Tensor>> Evaluate(const Graph& graph, absl::Span<const Tensor> inputs,
                                             State* state = nullptr,
                                             const NodeObserver& observer = nullptr,
                                             const NodeRunner& runner = nullptr);

}  // namespace aotc

#endif  // AOTC_COMPILER_EVAL_EVALUATOR_H_
