// Lowers and schedules a graph, with the kernels that suit the goal and the RAM limit.
#ifndef AOTC_CODEGEN_PLAN_H_
#define AOTC_CODEGEN_PLAN_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "codegen/options.h"
#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

inline constexpr int64_t kMostArenaBytes = kMaxTensorBytes;

struct Plan {
  Program program;
  Schedule schedule;
  int64_t reordered_layers = 0;

  int64_t ram_bytes() const { return schedule.arena_bytes + program.state_bytes; }
  bool Fits(std::optional<int64_t> limit) const { return !limit || ram_bytes() <= *limit; }
};

// If no plan meets the limit, this gives the smallest. See MakeSchedule for `peak_live_bytes`.
absl::StatusOr<Plan> BestPlan(const Graph& graph, const CodegenOptions& options,
                              int64_t peak_live_bytes);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_PLAN_H_
