// Writes NAME.cc: a function for each layer, a table of the work items to run, and the C API.
#ifndef AOTC_CODEGEN_EMIT_SOURCE_H_
#define AOTC_CODEGEN_EMIT_SOURCE_H_

#include <string>

#include "codegen/generated_model.h"
#include "codegen/options.h"
#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

std::string EmitSource(const GeneratedModel& model, const Program& program,
                       const Schedule& schedule, const CodegenOptions& options);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_SOURCE_H_
