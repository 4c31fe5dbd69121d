#include "compiler/eval/evaluator.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ops/control_flow.h"
#include "compiler/ops/fusion.h"

namespace aotc {
namespace {

absl::Status CheckInputs(const Graph& graph, absl::Span<const Tensor> inputs) {
  if (inputs.size() != graph.inputs().size()) {
    return Invalid("the model takes ", graph.inputs().size(), " inputs, not ", inputs.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Node& port = *graph.inputs()[i];
    if (inputs[i].type().dtype() != port.type().dtype() || inputs[i].shape() != port.type().shape) {
      return Invalid("input ", Quoted(port.name()), " must be ", ToString(port.type()), ", not ",
                     ToString(inputs[i].type()));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Tensor>> EvaluateLoop(const Loop& loop, InputTensors in,
                                                 const NodeRunner& runner) {
  constexpr int64_t kMaxTrips = int64_t{1} << 20;  // A loop on data may never end.
  const bool counted = loop.trips != Loop::kWhileTrue;
  std::vector<Tensor> values(in.begin(), in.end());
  for (int64_t trip = 0; counted ? trip < loop.trips : values[0].Integer(0) != 0; ++trip) {
    if (!counted && trip == kMaxTrips) return Invalid("a loop still runs after ", trip, " trips");
    AOTC_ASSIGN_OR_RETURN(const std::vector<Tensor> next,
                          Evaluate(*loop.body, values, nullptr, nullptr, runner));
    std::copy(next.begin(), next.end(), values.begin());
  }
  values.resize(loop.body->outputs().size());
  return values;
}

absl::StatusOr<std::vector<Tensor>> EvaluateNode(const Node& node, InputTensors in,
                                                 const State& before, State& after,
                                                 const NodeRunner& runner) {
  if (const auto* constant = node.As<Constant>()) return std::vector{constant->value};
  if (const auto* read = node.As<ReadState>()) {
    const auto found = before.find(read->variable);
    if (found == before.end()) return std::vector{read->initial};
    if (found->second.type() != node.type()) {
      return Invalid("variable ", Quoted(read->variable), " must be ", ToString(node.type()));
    }
    return std::vector{found->second};
  }
  if (const auto* write = node.As<WriteState>()) {
    after[write->variable] = in[0];
    return std::vector<Tensor>{};
  }
  if (const auto* fusion = node.As<Fusion>()) {
    return Evaluate(*fusion->body, in, nullptr, nullptr, runner);
  }
  if (const auto* loop = node.As<Loop>()) return EvaluateLoop(*loop, in, runner);
  if (const auto* branch = node.As<If>()) {
    return Evaluate(in[0].Integer(0) != 0 ? *branch->then_branch : *branch->else_branch,
                    in.subspan(1), nullptr, nullptr, runner);
  }
  if (node.As<Require>()) {
    if (in[0].Integer(0) != 0) return std::vector<Tensor>{};
    return Invalid("the inputs choose a branch of ", Quoted(node.name()),
                   " that cannot run on their shapes");
  }
  if (!node.op().evaluable()) {
    return Unsupported("node ", Quoted(node.name()), " (", node.op().name(),
                       ") cannot run on the reference evaluator");
  }
  std::vector<Tensor> out(node.types().begin(), node.types().end());
  runner ? runner(node, in, absl::MakeSpan(out)) : node.op().Evaluate(in, absl::MakeSpan(out));
  return out;
}

}  // namespace

bool HasState(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return node.As<ReadState>() || node.As<WriteState>();
  });
}

absl::StatusOr<std::vector<Tensor>> Evaluate(const Graph& graph, absl::Span<const Tensor> inputs,
                                             State* state, const NodeObserver& observer,
                                             const NodeRunner& runner) {
  AOTC_RETURN_IF_ERROR(CheckInputs(graph, inputs));
  std::vector<std::vector<Tensor>> results(graph.id_limit());
  for (size_t i = 0; i < inputs.size(); ++i) {
    results[graph.inputs()[i]->id()] = {inputs[i].WithType(graph.inputs()[i]->type())};
  }
  std::vector<int> uses_left(graph.id_limit());
  for (const Node& node : graph.nodes()) {
    for (const Value input : node.inputs()) ++uses_left[input.node->id()];
  }

  const State before = state ? *state : State{};
  State after = before;
  for (const Node& node : graph.nodes()) {
    if (node.As<Output>()) continue;  // So its value is never released.
    std::vector<Tensor> in;
    for (const Value input : node.inputs()) {
      in.push_back(results[input.node->id()][input.index]);
      if (--uses_left[input.node->id()] == 0) results[input.node->id()].clear();
    }
    if (!node.As<Input>()) {
      AOTC_ASSIGN_OR_RETURN(results[node.id()], EvaluateNode(node, in, before, after, runner));
    }
    if (observer) observer(node, results[node.id()]);
  }

  if (state) *state = std::move(after);
  std::vector<Tensor> outputs;
  for (const Node* output : graph.outputs()) {
    outputs.push_back(results[output->input().node->id()][output->input().index]);
  }
  return outputs;
}

}  // namespace aotc
