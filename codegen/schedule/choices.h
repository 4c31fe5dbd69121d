// Lists the ways to run each range of layers as one task, with their time and memory.
#ifndef AOTC_CODEGEN_SCHEDULE_CHOICES_H_
#define AOTC_CODEGEN_SCHEDULE_CHOICES_H_

#include <vector>

#include "codegen/options.h"
#include "codegen/schedule/access.h"
#include "codegen/schedule/task.h"

namespace aotc::codegen {

// For each layer, the tasks that could end with it. None is both slower and larger than another
// that has the same layers.
std::vector<std::vector<TaskChoice>> ListChoices(const AccessTable& table,
                                                 const CodegenOptions& options);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_CHOICES_H_
