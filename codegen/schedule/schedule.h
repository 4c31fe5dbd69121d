// When each piece of each layer runs, and where every buffer lives.
#ifndef AOTC_CODEGEN_SCHEDULE_SCHEDULE_H_
#define AOTC_CODEGEN_SCHEDULE_SCHEDULE_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/options.h"
#include "codegen/program/program.h"

namespace aotc::codegen {

// Holds the moving few rows of a buffer that only one task uses.
struct LineBuffer {
  int buffer;
  int64_t bytes = 0;
  int64_t offset = 0;  // In the task's scratch.
};

struct Piece {
  static constexpr int kSlide = -1;

  int layer;    // Or kSlide.
  Range range;  // Rows of the layer, or the bytes that a slide keeps.
  int line_buffer = 0;
};

// Consecutive layers that run interleaved, stripe by stripe. Often just one.
//
// Each part has a scratch area of its own: a 32-bit origin for each line buffer, the line buffers,
// and then the scratch that the kernels share.
struct Task {
  int first_layer = 0;
  int last_layer = 0;                     // Inclusive.
  std::vector<std::vector<Piece>> parts;  // One for each thread that has work.
  std::vector<LineBuffer> line_buffers;
  int64_t kernel_scratch_offset = 0;
  int64_t least_scratch = 0;  // For one part, all told.
  int64_t useful_scratch = 0;

  // From the memory planner.
  int64_t scratch_offset = 0;
  int64_t scratch_bytes = 0;
};

struct Placement {
  int64_t offset = -1;  // In the arena; -1 for a buffer that is not there whole.
  int first_task = 0;
  int last_task = 0;
};

struct Schedule {
  std::vector<Task> tasks;
  std::vector<Placement> placements;  // By buffer.
  int64_t arena_bytes = 0;
};

// `peak_live_bytes` is what the tensors need when they exist whole. Without a limit, scratch that
// only adds speed never takes the arena far past it.
absl::StatusOr<Schedule> MakeSchedule(const Program& program, const CodegenOptions& options,
                                      int64_t peak_live_bytes);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_SCHEDULE_H_
