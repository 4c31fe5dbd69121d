#include "compiler/passes/framework/probe.h"

#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "compiler/passes/framework/match.h"

namespace aotc {
namespace {

struct Prober {
  bool (*accepts)(const Node*);
  Shape scalar_shape;
  absl::flat_hash_map<Value, Tensor> known = {};
  int budget = kMaxProbeNodes;

  std::optional<Tensor> ValueOf(Value value) {
    if (const auto found = known.find(value); found != known.end()) return found->second;
    if (const Tensor* constant = value.constant(); constant != nullptr) {
      if (!constant->IsSplat()) return *constant;
      const TensorType type = constant->type().WithShape(scalar_shape);
      return Tensor(type, constant->bytes().substr(0, type.bytes()));
    }
    if (--budget < 0 || !accepts(value.node)) return std::nullopt;

    std::vector<Tensor> operands;
    for (const Value input : value.node->inputs()) {
      std::optional<Tensor> operand = ValueOf(input);
      if (!operand) return std::nullopt;
      operands.push_back(*std::move(operand));
    }
    const absl::StatusOr<std::vector<Tensor>> results = Compute(value.node->op(), operands);
    if (!results.ok()) return std::nullopt;
    return known[value] = results->front();
  }
};

}  // namespace

std::optional<Tensor> Probe(Value result, Value source, const Tensor& sample,
                            bool (*accepts)(const Node*)) {
  Prober prober = {accepts, Shape(sample.shape().size(), 1)};
  prober.known[source] = sample;
  return prober.ValueOf(result);
}

}  // namespace aotc
