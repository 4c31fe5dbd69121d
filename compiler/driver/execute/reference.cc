#include "compiler/driver/execute/reference.h"

#include "compiler/driver/io/console.h"
#include "compiler/eval/evaluator.h"
#include "compiler/ir/status.h"

namespace aotc {

ReferenceRun::ReferenceRun(const Graph& graph, const Samples& inputs)
    : outputs_(std::async(std::launch::async, [&graph, &inputs]() -> absl::StatusOr<Samples> {
        State state;
        Samples outputs;
        for (const std::vector<Tensor>& run : inputs) {
          AOTC_ASSIGN_OR_RETURN(outputs.emplace_back(), Evaluate(graph, run, &state));
        }
        return outputs;
      })) {}

absl::StatusOr<Samples> ReferenceRun::Finish() {
  const Progress progress("Running the reference evaluator");
  return outputs_.get();
}

absl::StatusOr<Samples> RunReference(const Graph& graph, const Samples& inputs) {
  return ReferenceRun(graph, inputs).Finish();
}

}  // namespace aotc
