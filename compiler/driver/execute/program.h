// Builds generated code with one of the programs in harness/, and runs it.
#ifndef AOTC_COMPILER_DRIVER_EXECUTE_PROGRAM_H_
#define AOTC_COMPILER_DRIVER_EXECUTE_PROGRAM_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "codegen/generated_model.h"
#include "compiler/driver/execute/object_format.h"
#include "compiler/driver/execute/tools.h"
#include "compiler/driver/io/samples.h"
#include "compiler/driver/io/scratch_folder.h"
#include "compiler/driver/options.h"

namespace aotc {

struct Harness {
  std::string main;  // A file in harness/. Without one, the build is good only for CodeBytes.
  Samples inputs;    // Built into the program, so that a board needs no file system.
  std::vector<std::string> defines = {};
  bool guards_weights = false;
  std::string state = {};  // Built in after the inputs.
  bool shared = false;  // With no main, it is a shared library of the model and the linked files.
};

class Program {
 public:
  static absl::StatusOr<Program> Build(const GeneratedModel& model, const Harness& harness,
                                       const ModelOptions& options,
                                       const ProgramOptions& program_options);

  // Build in two steps, so that the sources of several programs can share the cores.
  static absl::StatusOr<Program> Prepare(const GeneratedModel& model, const Harness& harness,
                                         const ModelOptions& options,
                                         const ProgramOptions& program_options);
  static absl::Status BuildPrepared(absl::Span<Program> programs);

  fs::path path() const;

  // Gives its standard output.
  absl::StatusOr<std::string> Run(Command launcher) const;

  // The code and tables that the model's run function reaches, less weights and the C library.
  absl::StatusOr<int64_t> CodeBytes() const;

 private:
  Program() = default;

  absl::StatusOr<Command> ReachableCode() const;  // As object files.
  absl::Status CheckFitsBoard() const;

  std::unique_ptr<ScratchFolder> folder_;
  Tools tools_;
  const ObjectFormat* format_ = &kElf;
  std::vector<Command> compilations_;
  Command link_arguments_;  // Empty if there is nothing to link.
  bool shared_ = false;
  Command code_objects_;
  std::string entry_point_;
  std::optional<int64_t> heap_on_board_;  // If it is laid out for QEMU's board.
};

// Runs the generated code on each sample in turn.
absl::StatusOr<Samples> RunGenerated(const GeneratedModel& model, const Samples& inputs,
                                     const ModelOptions& options,
                                     const ProgramOptions& program_options);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_EXECUTE_PROGRAM_H_
