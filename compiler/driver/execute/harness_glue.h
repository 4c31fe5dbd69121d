// The files that join the programs in harness/ to one model.
#ifndef AOTC_COMPILER_DRIVER_EXECUTE_HARNESS_GLUE_H_
#define AOTC_COMPILER_DRIVER_EXECUTE_HARNESS_GLUE_H_

#include <string>

#include "codegen/generated_model.h"
#include "codegen/options.h"
#include "codegen/package/files.h"
#include "compiler/driver/io/samples.h"

namespace aotc {

inline constexpr char kHarnessFolder[] = "harness/";
inline constexpr char kInputsSymbol[] = "aotc_harness_inputs";
inline constexpr char kExpectedSymbol[] = "aotc_harness_expected";

// NAME_run, or NAME_run_parallel when there are threads and an OS to make them.
std::string EntryPoint(const CodegenOptions& options);

// All of harness/, with a model.h for this many runs of this model.
Files HarnessFiles(const GeneratedModel& model, const CodegenOptions& options, size_t runs);

// The weights' own assembly, with spare pages on both sides that the run program can unmap.
std::string WithMargins(std::string_view assembly, std::string_view symbol, size_t bytes);

// As the programs read them: one run after another, and one port after another.
std::string SampleBytes(const Samples& samples);

// The same for the self-test. Ahead of each port come a uint32_t count and that many float limits:
// one for each element, or one for all.
std::string ExpectedBytes(const Samples& expected, const ErrorLimits& limits);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_EXECUTE_HARNESS_GLUE_H_
