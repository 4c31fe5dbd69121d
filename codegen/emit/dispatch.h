// Writes NAME.cc for a library of several targets: each function calls that of the first variant
// which the CPU runs.
#ifndef AOTC_CODEGEN_EMIT_DISPATCH_H_
#define AOTC_CODEGEN_EMIT_DISPATCH_H_

#include <string>

#include "codegen/generated_model.h"
#include "codegen/options.h"

namespace aotc::codegen {

std::string EmitDispatch(const GeneratedModel& library, const CodegenOptions& options);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_DISPATCH_H_
