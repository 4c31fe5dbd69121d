// The C API of a generated model, and the header that declares it.
#ifndef AOTC_CODEGEN_EMIT_API_H_
#define AOTC_CODEGEN_EMIT_API_H_

#include <string>
#include <string_view>
#include <vector>

#include "codegen/generated_model.h"
#include "codegen/options.h"

namespace aotc::codegen {

std::string MacroPrefix(const CodegenOptions& options);  // "KWS_"
std::string PointeeOf(const Port& port);                 // "int8_t"

// "input", or "input_image" if there are several.
std::string PortName(const std::vector<Port>& ports, std::string_view role, const Port& port);

std::string FeatureMask(const Target& target);  // "0x3U", for aotc_cpu_has.

// A function that runs the model, and any parameter that it has after the ports.
struct EntryPoint {
  std::string_view function;
  std::string_view last_type = {};
  std::string_view last_name = {};
};
inline constexpr EntryPoint kRunEntry = {"run"};
inline constexpr EntryPoint kStepEntry = {"step", "uint32_t*", "cursor"};
inline constexpr EntryPoint kParallelEntry = {"run_parallel", "const aotc_threads*", "threads"};
std::vector<EntryPoint> EntryPoints(const CodegenOptions& options);

// "aotc_status kws_run(void* arena, ...)". The definition names ports by position, so that no name
// from the model can hide one of its own.
enum class PortNames { kFromModel, kByPosition };
std::string Prototype(const GeneratedModel& model, const CodegenOptions& options,
                      const EntryPoint& entry, PortNames names);

std::string EmitHeader(const GeneratedModel& model, const CodegenOptions& options);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_API_H_
