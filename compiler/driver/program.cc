#include "compiler/driver/program.h"

#include <algorithm>
#include <iostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/package/blob.h"
#include "codegen/package/build_files.h"
#include "codegen/package/package.h"
#include "compiler/driver/console.h"
#include "compiler/driver/harness_glue.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

Command Join(std::initializer_list<Command> parts) {
  Command command;
  for (const Command& part : parts) command.insert(command.end(), part.begin(), part.end());
  return command;
}

bool IsLinkerScript(const fs::path& file) { return file.extension() == ".ld"; }

// For the compiler's -x. Empty for a file that goes straight to the linker.
std::string Language(const fs::path& file) {
  const fs::path extension = file.extension();
  if (extension == ".c") return "c";
  if (extension == ".S" || extension == ".s") return "assembler-with-cpp";
  return extension == ".cc" || extension == ".cpp" || extension == ".cxx" ? "c++" : "";
}

// Blobs go by their full paths, since the assembler would look in the working directory first.
Command PreprocessorFlags(const fs::path& root, const std::string& name, const Harness& harness) {
  Command flags = {"-I", root};
  for (const char* folder : kXnnpackIncludeFolders)
    flags = Join({flags, {"-isystem", root / folder}});
  for (const fs::path& blob : {root / (name + "_weights"), root / kHarnessFolder / kInputsSymbol}) {
    flags.push_back(absl::StrCat("-D", BlobPathMacro(blob.filename().string()), "=\"",
                                 absl::CEscape(blob.string()), ".bin\""));
  }
  for (const std::string& define : harness.defines) flags.push_back("-D" + define);
  if (harness.guards_weights) flags.emplace_back("-DAOTC_HARNESS_WEIGHTS_HAVE_MARGINS");
  return flags;
}

// Passes on the compiler's warnings.
absl::Status RunBuildStep(const std::vector<Command>& commands, const fs::path& root) {
  const absl::StatusOr<std::vector<Printed>> printed = RunAll(commands, root);
  if (!printed.ok())
    return Invalid("cannot build the generated code: ", printed.status().message());
  for (const Printed& command : *printed) std::cerr << command.errors;
  return absl::OkStatus();
}

absl::StatusOr<Samples> ParseOutputs(std::string_view printed, const std::vector<Port>& ports,
                                     size_t runs) {
  std::string bytes;
  for (std::string_view line : absl::StrSplit(printed, '\n')) {
    std::string piece;
    if (absl::ConsumePrefix(&line, "aotc-output ") &&
        absl::HexStringToBytes(absl::StripAsciiWhitespace(line), &piece)) {
      bytes += piece;
    }
  }
  size_t expected = 0;
  for (const Port& port : ports) expected += runs * port.type.bytes();
  if (bytes.size() != expected) {
    return Invalid("the program printed ", bytes.size(), " of ", expected,
                   " bytes of results. A --runner must pass on its standard output.");
  }
  Samples outputs(runs);
  std::string_view rest = bytes;
  for (std::vector<Tensor>& run : outputs) {
    for (const Port& port : ports) {
      run.emplace_back(port.type, rest.substr(0, port.type.bytes()));
      rest.remove_prefix(port.type.bytes());
    }
  }
  return outputs;
}

}  // namespace

absl::StatusOr<Program> Program::Build(const GeneratedModel& model, const Harness& harness,
                                       const ModelOptions& options,
                                       const ProgramOptions& program_options) {
  const Progress progress("Building the generated code");
  const Target& target = *options.codegen.target;
  const std::string& name = options.codegen.name;
  const std::vector<std::string>& user_files = program_options.link;
  const bool own_startup = std::any_of(user_files.begin(), user_files.end(), IsLinkerScript);

  Program program;
  AOTC_ASSIGN_OR_RETURN(program.tools_, FindToolchain(target, own_startup));
  AOTC_ASSIGN_OR_RETURN(program.folder_, ScratchFolder::Create());
  program.target_flags_ = Words(target.flags);
  program.entry_point_ = EntryPoint(options.codegen);
  const Toolchain& tools = program.tools_;
  const fs::path& root = program.folder_->path();

  Files files = PackageSources(model, options.codegen, options.weights);
  const BuildRecipe recipe = RecipeFor(files, target);
  files.merge(HarnessFiles(model, options.codegen, harness.inputs.size()));
  const std::string inputs = absl::StrCat(kHarnessFolder, kInputsSymbol);
  files[inputs + ".bin"] = SampleBytes(harness.inputs);
  files[inputs + ".S"] = BlobAssembly({kInputsSymbol, files[inputs + ".bin"]});
  if (harness.guards_weights) {
    std::string& assembly = files.at(name + "_weights.S");
    assembly = WithMargins(assembly, name + "_weights", model.weights.size());
  }
  for (const auto& [path, bytes] : files) AOTC_RETURN_IF_ERROR(WriteFile(root / path, bytes));

  // Objects made for link-time optimization hold no code to measure.
  const Command flags = Join({recipe.flags, {"-fno-lto"}, PreprocessorFlags(root, name, harness)});
  std::vector<Command> compilations;
  Command link = Join({tools.cxx, program.target_flags_, {"-o", program.path()}});
  const auto compile = [&](const fs::path& source) {
    const std::string language = Language(source);
    std::string object = root / absl::StrCat(compilations.size(), ".o");
    compilations.push_back(Join({language == "c++" ? Join({tools.cxx, recipe.cxx_flags}) : tools.cc,
                                 flags,
                                 {"-x", language, "-c", source, "-o", object}}));
    link.push_back(object);
    return object;
  };
  for (const std::string& source : recipe.sources) {
    const std::string object = compile(root / source);
    if (!source.starts_with(name + "_weights.")) program.code_objects_.push_back(object);
  }
  if (harness.main.empty()) {
    AOTC_RETURN_IF_ERROR(RunBuildStep(compilations, root));
    return program;
  }
  compile(root / kHarnessFolder / harness.main);
  compile(root / (inputs + ".S"));
  if (target.Has(kMicrocontroller) && !own_startup) {
    compile(root / kHarnessFolder / "mps2_startup.c");
  }
  for (const std::string& file : user_files) {
    const fs::path path = fs::path(".") / file;  // So that no name reads as an option.
    if (IsLinkerScript(path)) link.emplace_back("-T");
    if (Language(path).empty()) {
      link.push_back(path);
    } else {
      compile(path);
    }
  }

  AOTC_RETURN_IF_ERROR(RunBuildStep(compilations, root));
  AOTC_RETURN_IF_ERROR(RunBuildStep({Join({link, tools.link_flags})}, root));
  return program;
}

absl::StatusOr<std::string> Program::Run(Command launcher) const {
  const Progress progress("Running the generated code");
  launcher.push_back(path());
  absl::StatusOr<std::vector<Printed>> printed = RunAll({launcher}, folder_->path());
  if (!printed.ok()) return Invalid("the generated code failed: ", printed.status().message());
  // QEMU's boards have a network card, which nothing here needs.
  std::cerr << absl::StrReplaceAll(printed->front().errors,
                                   {{"qemu-system-arm: warning: nic lan9118.0 has no peer\n", ""}});
  return std::move(printed->front().output);
}

absl::StatusOr<int64_t> Program::CodeBytes() const {
  const std::string code = folder_->path() / "code.o";
  const Command link =
      Join({tools_.cxx,
            target_flags_,
            {"-r", "-nostdlib", "-Wl,--gc-sections,-u," + entry_point_, "-o", code},
            code_objects_});
  AOTC_RETURN_IF_ERROR(RunBuildStep({link}, folder_->path()));
  AOTC_ASSIGN_OR_RETURN(const auto listing, RunAll({{tools_.size, "-A", code}}, folder_->path()));
  int64_t total = 0;
  for (std::string_view line : absl::StrSplit(listing[0].output, '\n')) {
    if (!line.starts_with(".text") && !line.starts_with(".rodata") && !line.starts_with(".data")) {
      continue;
    }
    const Command columns = Words(line);  // Section, size and address.
    int64_t bytes = 0;
    if (columns.size() > 1 && absl::SimpleAtoi(columns[1], &bytes)) total += bytes;
  }
  return total;
}

absl::StatusOr<Samples> RunGenerated(const GeneratedModel& model, const Samples& inputs,
                                     const ModelOptions& options,
                                     const ProgramOptions& program_options) {
  AOTC_ASSIGN_OR_RETURN(const Command launcher,
                        FindLauncher(*options.codegen.target, program_options.runner));
  const Harness harness = {
      .main = "run.cc",
      .inputs = inputs,
      .guards_weights = !options.weights.as_array && options.weights.section.empty()};
  AOTC_ASSIGN_OR_RETURN(const Program program,
                        Program::Build(model, harness, options, program_options));
  AOTC_ASSIGN_OR_RETURN(const std::string printed, program.Run(launcher));
  return ParseOutputs(printed, model.outputs, inputs.size());
}

}  // namespace aotc
