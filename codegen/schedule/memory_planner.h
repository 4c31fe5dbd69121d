// Places the buffers and scratch of a list of tasks in the arena.
#ifndef AOTC_CODEGEN_SCHEDULE_MEMORY_PLANNER_H_
#define AOTC_CODEGEN_SCHEDULE_MEMORY_PLANNER_H_

#include <vector>

#include "codegen/schedule/access.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

// Which buffers may take turns at one address.
enum class Reuse {
  kAny,
  // Those that the same core would write there. Writing a cache line that another core holds takes
  // as long as reading one.
  kSameCore,
};

// Each task then gets as much more scratch as it can use and a gap can hold. Every plan is checked
// for overlap.
Schedule PlanMemory(const AccessTable& table, std::vector<Task> tasks, Reuse reuse = Reuse::kAny);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_MEMORY_PLANNER_H_
