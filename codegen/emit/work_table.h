// A task's work in the form that goes to flash. The stripes of a long chain soon fall into a
// pattern, which is stored once, so the size of the table does not follow the number of rows.
#ifndef AOTC_CODEGEN_EMIT_WORK_TABLE_H_
#define AOTC_CODEGEN_EMIT_WORK_TABLE_H_

#include <array>
#include <cstdint>
#include <vector>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

struct WorkTable {
  struct Entry {
    static constexpr int kNoPattern = -1;

    WorkItem item;      // With a pattern, the range counts its items, through all of its turns.
    int64_t steps = 1;  // Calls of NAME_step.
    int pattern = kNoPattern;
  };
  struct RepeatedItem {
    WorkItem item;    // In the first turn.
    int64_t advance;  // Of its range, in each turn.
  };

  std::vector<std::array<int64_t, 5>> line_moves;  // The arguments of rt::LineMove.
  std::vector<std::vector<RepeatedItem>> patterns;
  std::vector<std::vector<Entry>> parts;
};

// One for each task.
std::vector<WorkTable> TabulateWork(const Program& program, const Schedule& schedule);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_WORK_TABLE_H_
