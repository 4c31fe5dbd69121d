#include "compiler/import/common/trip_count.h"

#include <map>
#include <set>

#include "compiler/eval/evaluator.h"
#include "compiler/ir/boundary.h"

namespace aotc {
namespace {

constexpr int64_t kMaxCounterElements = 64;
constexpr int64_t kMaxWork = int64_t{1} << 19;

// Keeps what the condition depends on, now or on a later trip. Gives the places of those inputs.
std::set<size_t> KeepCounters(Graph& body) {
  std::map<const Node*, size_t> positions;
  for (size_t i = 0; i < body.inputs().size(); ++i) positions[body.inputs()[i]] = i;
  std::set<size_t> counters;
  std::set<const Node*> seen;
  for (std::vector<const Node*> pending = {body.inputs()[0]}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    for (const Value input : node->inputs()) pending.push_back(input.node);
    if (!positions.contains(node)) continue;
    counters.insert(positions[node]);
    if (positions[node] < body.outputs().size()) pending.push_back(body.outputs()[positions[node]]);
  }
  for (auto after = body.nodes().end(); after != body.nodes().begin();) {
    Node& node = *std::prev(after);
    if (seen.contains(&node)) {
      --after;
    } else {
      body.Erase(&node);
    }
  }
  return counters;
}

}  // namespace

std::optional<int64_t> CountTrips(const Graph& body, const std::vector<Value>& arguments,
                                  int64_t& work) {
  Graph counter = body.Clone();
  const std::set<size_t> counters = KeepCounters(counter);
  std::vector<Tensor> values;
  for (const size_t i : counters) {
    if (arguments[i].constant() == nullptr) return std::nullopt;
    values.push_back(*arguments[i].constant());
  }
  for (const Node& node : counter.nodes()) {
    if (!node.op().evaluable() && node.As<Input>() == nullptr && node.As<Output>() == nullptr) {
      return std::nullopt;
    }
    for (const TensorType& type : node.types()) {
      if (type.elements() > kMaxCounterElements) return std::nullopt;
    }
  }
  for (int64_t trips = 0; work < kMaxWork; ++trips) {
    if (values[0].Integer(0) == 0) return trips;
    const absl::StatusOr<std::vector<Tensor>> next = Evaluate(counter, values);
    if (!next.ok()) break;
    std::copy(next->begin(), next->end(), values.begin());
    work += std::ssize(counter.nodes());
  }
  return std::nullopt;
}

}  // namespace aotc
