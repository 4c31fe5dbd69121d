// What the command line asks for.
#ifndef AOTC_COMPILER_DRIVER_OPTIONS_H_
#define AOTC_COMPILER_DRIVER_OPTIONS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "codegen/options.h"
#include "codegen/package/package.h"
#include "compiler/driver/io/destination.h"
#include "compiler/import/import.h"
#include "compiler/ir/status.h"
#include "compiler/passes/canonical/pixel_inputs.h"
#include "compiler/passes/pipeline.h"
#include "compiler/quantize/recipe.h"

namespace aotc {

// Shared by every command that takes a model.
struct ModelOptions {
  std::string path;
  ImportOptions import;
  std::string recipe_path;
  std::optional<Recipe> recipe = std::nullopt;
  PixelOptions pixels;
  PipelineOptions pipeline;
  CodegenOptions codegen;
  WeightsOptions weights;
  std::optional<int64_t> flash_limit = std::nullopt;
  std::string dump_folder;
  WritePolicy writing;

  // With several targets: the options for each, fastest first, and what codegen.target points to.
  std::vector<ModelOptions> variants;
  std::shared_ptr<const Target> common_target;
};

// Shared by the commands that build and run the generated code.
struct ProgramOptions {
  std::vector<std::string> link;  // The user's sources, objects, archives and linker script.
  std::string runner;             // A command that takes the program's path; empty for the default.
};

inline constexpr char kWrongCallTag[] = "aotc/wrong-call";

// The fault is in the command line and not in a file, so aotc exits with 2.
template <typename... Parts>
absl::Status WrongCall(const Parts&... parts) {
  absl::Status status = Invalid(parts...);
  status.SetPayload(kWrongCallTag, {});
  return status;
}

inline bool IsWrongCall(const absl::Status& status) {
  return status.GetPayload(kWrongCallTag).has_value();
}

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_OPTIONS_H_
