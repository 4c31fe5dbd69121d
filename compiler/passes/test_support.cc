#include "compiler/passes/test_support.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/log/check.h"
#include "compiler/eval/evaluator.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"

namespace aotc {
namespace {

constexpr double kTolerance = 1e-5;  // Of the largest magnitude, or of 1 if that is more.
constexpr float kInputRange = 8;     // Wide enough to reach the knees of ReLU6 and hard swish.

testing::AssertionResult Agree(const Tensor& expected, const Tensor& actual) {
  if (expected.type() != actual.type()) return testing::AssertionFailure() << "the types differ";
  double allowed = 0;
  for (int64_t i = 0; expected.type().dtype() == DType::kF32 && i < expected.size(); ++i) {
    allowed = std::max(allowed, kTolerance * std::max(1.0, std::abs(expected.Stored(i))));
  }
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (std::abs(expected.Stored(i) - actual.Stored(i)) <= allowed) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << actual.Stored(i) << ", not " << expected.Stored(i);
  }
  return testing::AssertionSuccess();
}

}  // namespace

Graph Parse(std::string_view text) {
  absl::StatusOr<Graph> graph = ParseGraph(text, AllOps());
  CHECK_OK(graph.status()) << "\n" << text;
  return *std::move(graph);
}

testing::AssertionResult ComputeTheSame(const Graph& original, const Graph& rewritten) {
  State original_state;
  State rewritten_state;
  uint32_t seed = 1000;
  for (int run = 0; run < 2; ++run) {
    std::vector<Tensor> inputs;
    for (const Node* port : original.inputs()) {
      Tensor& input = inputs.emplace_back(RandomTensor(port->type(), ++seed));
      if (input.type().dtype() != DType::kF32) continue;
      for (float& value : input.mutable_data<float>()) value *= kInputRange;
    }
    const std::vector<Tensor> expected = Evaluate(original, inputs, &original_state).value();
    const std::vector<Tensor> actual = Evaluate(rewritten, inputs, &rewritten_state).value();
    for (size_t i = 0; i < expected.size(); ++i) {
      testing::AssertionResult agree = Agree(expected[i], actual.at(i));
      if (!agree) return agree << " in output " << i;
    }
  }
  return testing::AssertionSuccess();
}

int64_t CountOps(const Graph& graph, std::string_view op) {
  return std::count_if(graph.nodes().begin(), graph.nodes().end(),
                       [&](const Node& node) { return node.op().name() == op; });
}

}  // namespace aotc
