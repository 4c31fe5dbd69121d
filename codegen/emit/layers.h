// Writes the functions of a program's layers, and the table of work items that runs them.
#ifndef AOTC_CODEGEN_EMIT_LAYERS_H_
#define AOTC_CODEGEN_EMIT_LAYERS_H_

#include <string>
#include <vector>

#include "codegen/emit/work_table.h"
#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

// Defines Dispatch, kWorkItems and kItemCount. `name` is the model's. Each task has a table.
std::string EmitLayers(const std::string& name, const Program& program, const Schedule& schedule,
                       const std::vector<WorkTable>& tables);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_LAYERS_H_
