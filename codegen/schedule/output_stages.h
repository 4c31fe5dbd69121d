// A convolution's output stages are the copies and conversions that only change the layout or type
// of its result. Run in stripes with it, they leave no whole tensor in between.
#ifndef AOTC_CODEGEN_SCHEDULE_OUTPUT_STAGES_H_
#define AOTC_CODEGEN_SCHEDULE_OUTPUT_STAGES_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

// For each layer, the stage that alone reads its result, or -1.
std::vector<int> StageReaders(const Program& program);

// For each layer, whether that stage comes next.
std::vector<bool> FindOutputStages(const Program& program);

// Whether a layer of this many steps is cut finely enough.
inline bool IsFolded(int64_t steps, int64_t pieces) {
  return pieces >= std::min<int64_t>(steps, 4);
}

// The convolutions that these tasks run in stripes with their first stage, or that need none.
int64_t CountFolded(const Program& program, const std::vector<Task>& tasks);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_OUTPUT_STAGES_H_
