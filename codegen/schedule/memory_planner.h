// Places the buffers and scratch of a list of tasks in the arena.
#ifndef AOTC_CODEGEN_SCHEDULE_MEMORY_PLANNER_H_
#define AOTC_CODEGEN_SCHEDULE_MEMORY_PLANNER_H_

#include <cstdint>
#include <vector>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"
#include "codegen/schedule/stripes.h"

namespace aotc::codegen {

// The buffer that a layer's result may overwrite as it goes, or -1.
int InPlaceInput(const Program& program, const Striper& striper, int layer);

// Plans with the least scratch. Each task then gets as much useful scratch as fits in a gap, or
// below allowance(arena so far). Every plan is checked for overlap.
Schedule PlanMemory(const Program& program, const Striper& striper, std::vector<Task> tasks,
                    int64_t alignment, const std::function<int64_t(int64_t)>& allowance);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_MEMORY_PLANNER_H_
