// Builds the program that times a model, and reads what it prints.
#ifndef AOTC_COMPILER_DRIVER_EXECUTE_TIMING_H_
#define AOTC_COMPILER_DRIVER_EXECUTE_TIMING_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/execute/program.h"

namespace aotc {

struct Timing {
  double median_us = 0;
  double min_us = 0;
  std::vector<double> layer_us;
  std::string layer_table;
};

// With `counts`, it is for CountInstructions.
absl::StatusOr<Harness> TimingHarness(const Graph& graph, const GeneratedModel& model,
                                      const BenchOptions& bench, bool counts = false);

absl::StatusOr<Timing> ParseTiming(std::string_view printed, size_t profiled_layers);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_EXECUTE_TIMING_H_
