// A convolution's reformats are the copies and conversions that only change the layout or type
// of its result. Run in stripes with it, they leave no whole tensor in between.
#ifndef AOTC_CODEGEN_SCHEDULE_REFORMATS_H_
#define AOTC_CODEGEN_SCHEDULE_REFORMATS_H_

#include <algorithm>
#include <cstdint>
#include <vector>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

// For each layer, the reformat that alone reads its result, or -1.
std::vector<int> ReformatReaders(const Program& program);

// For each layer, whether that reformat comes next.
std::vector<bool> FindReformats(const Program& program);

// Whether a layer of this many steps is cut finely enough.
inline bool IsFolded(int64_t steps, int64_t items) { return items >= std::min<int64_t>(steps, 4); }

// The convolutions that these tasks run in stripes with their first reformat, or that need none.
int64_t CountFolded(const Program& program, const std::vector<Task>& tasks);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_REFORMATS_H_
