#include "compiler/passes/test_support.h"

#include <algorithm>
#include <vector>

#include "absl/log/check.h"
#include "compiler/eval/error_limits.h"
#include "compiler/eval/evaluator.h"
#include "compiler/eval/varied_inputs.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "compiler/ops/fusion.h"

namespace aotc {
Graph Parse(std::string_view text) {
  absl::StatusOr<Graph> graph = ParseGraph(text, AllOps());
  CHECK_OK(graph.status()) << "\n" << text;
  return *std::move(graph);
}

testing::AssertionResult ComputeTheSame(const Graph& original, const Graph& rewritten) {
  const Samples inputs = VariedInputs(original, kInputPatterns, /*seed=*/1000);
  const auto run_all = [&](const Graph& graph) {
    State state;
    Samples outputs;
    for (const auto& run : inputs) outputs.push_back(Evaluate(graph, run, &state).value());
    return outputs;
  };
  const Samples expected = run_all(original);
  const Samples actual = run_all(rewritten);
  if (!std::ranges::equal(expected[0], actual[0], {}, &Tensor::type, &Tensor::type)) {
    return testing::AssertionFailure() << "the types differ";
  }
  ErrorLimits limits(expected, {.relative = 1e-5, .steps = 0});
  CHECK_OK(limits.WidenToCover(original, inputs, actual, expected));
  for (size_t run = 0; run < inputs.size(); ++run) {
    for (size_t port = 0; port < expected[run].size(); ++port) {
      const Tensor &found = actual[run][port], &wanted = expected[run][port];
      const std::vector<int64_t> misses = limits.Misses(run, port, found, wanted);
      if (misses.empty()) continue;
      return testing::AssertionFailure()
             << "in run " << run << ", element " << misses[0] << " of output " << port << " is "
             << found.Stored(misses[0]) << ", not " << wanted.Stored(misses[0]) << " within "
             << limits.of(run, port)[misses[0]];
    }
  }
  return testing::AssertionSuccess();
}

int64_t CountOps(const Graph& graph, std::string_view op) {
  int64_t count = 0;
  for (const Node& node : graph.nodes()) {
    const Fusion* fusion = node.As<Fusion>();
    count += fusion ? CountOps(*fusion->body, op) : int64_t{node.op().name() == op};
  }
  return count;
}

}  // namespace aotc
