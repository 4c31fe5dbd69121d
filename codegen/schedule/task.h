// The ways to run a range of layers, and the work items that each comes to.
#ifndef AOTC_CODEGEN_SCHEDULE_TASK_H_
#define AOTC_CODEGEN_SCHEDULE_TASK_H_

#include <cstdint>
#include <vector>

#include "codegen/schedule/access.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

// Each takes less memory than the one before, and more copying.
enum class Packing : uint8_t {
  kWhole,       // No stripes and no line buffers.
  kApart,       // Each line buffer has a place of its own.
  kShared,      // They share a pool that holds just what is live.
  kOverlapped,  // The dying input and the result are in that pool too.
};

enum class Parallelism : uint8_t {
  kNone,
  // Threads take ranges of rows. No layer may be in_order, and none may read what another leaves
  // for later tasks.
  kRows,
  kLayers,  // They take one each of the parts of a split layer.
};

struct TaskChoice {
  int first = 0;
  int last = 0;
  Packing packing = Packing::kWhole;
  Parallelism parallelism = Parallelism::kNone;
  int64_t stripe_bytes = 0;
  int64_t kernel_scratch = 0;  // Raised to the least that the kernels need.
  // Estimates.
  double cycles = 0;
  int64_t bytes = 0;  // Of the arena while it runs.
};

// `ratios` has a number for each thread.
Task BuildTask(const AccessTable& table, const TaskChoice& choice,
               const std::vector<int64_t>& ratios);

int64_t OriginBytes(const AccessTable& table, int64_t line_buffers);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_TASK_H_
