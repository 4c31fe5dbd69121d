// Runs a set of passes on one graph.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_DRIVER_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_DRIVER_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "compiler/passes/framework/rewriter.h"

namespace aotc {

using FiredCounts = std::map<std::string, int64_t>;

struct Stage {
  enum Repeat { kOnce, kUntilStable };

  std::string_view name;
  Repeat repeat;
  // For each node, the first rule that fires wins. Sweeps run after the rules, in this order.
  std::vector<const Pass*> passes;
};

// Leaves the graph sorted, verified and free of dead nodes. An error names the pass at fault, or
// those that keep firing.
absl::Status RunStage(const Stage& stage, Graph& graph, const PipelineOptions& options,
                      FiredCounts& fired, const DeclineObserver& declined = nullptr);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_DRIVER_H_
