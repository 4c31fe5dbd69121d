#include "compiler/driver/execute/program.h"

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
#include "codegen/package/default_flags.h"
#include "codegen/package/package.h"
#include "codegen/package/report.h"
#include "compiler/driver/execute/harness_glue.h"
#include "compiler/driver/io/console.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr int64_t kBoardBytes = 16 << 20;  // The largest RAM on each of QEMU's boards.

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
Command PreprocessorFlags(const fs::path& root, const BuildRecipe& recipe, const Harness& harness) {
  Command flags = {"-I", root.string()};
  std::vector<fs::path> blobs = {root / kHarnessFolder / kInputsSymbol};
  for (const std::string& blob : recipe.blobs) blobs.push_back(root / blob);
  for (const fs::path& blob : blobs) {
    flags.push_back(absl::StrCat("-D", BlobPathMacro(blob.filename().string()), "=\"",
                                 absl::CEscape(blob.generic_string()), ".bin\""));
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

// Appends to `outputs`. Gives the `state_bytes` that follow them.
absl::StatusOr<std::string> ParseOutputs(std::string_view printed, const std::vector<Port>& ports,
                                         size_t runs, size_t state_bytes, Samples& outputs) {
  std::string bytes;
  for (std::string_view line : absl::StrSplit(printed, '\n')) {
    std::string piece;
    if (absl::ConsumePrefix(&line, "aotc-output ") &&
        absl::HexStringToBytes(absl::StripAsciiWhitespace(line), &piece)) {
      bytes += piece;
    }
  }
  size_t expected = state_bytes;
  for (const Port& port : ports) expected += runs * port.type.bytes();
  if (bytes.size() != expected) {
    return Invalid("the program printed ", bytes.size(), " of ", expected,
                   " bytes of results. A --runner must pass on its standard output.");
  }
  std::string_view rest = bytes;
  for (size_t i = 0; i < runs; ++i) {
    std::vector<Tensor>& run = outputs.emplace_back();
    for (const Port& port : ports) {
      run.emplace_back(port.type, rest.substr(0, port.type.bytes()));
      rest.remove_prefix(port.type.bytes());
    }
  }
  return std::string(rest);
}

int64_t BufferBytes(const GeneratedModel& model) {
  return model.arena_bytes + model.state_bytes + IoBytes(model);
}

// Inputs are built into the program, so a microcontroller takes a large data set in parts.
int64_t RunsInOneProgram(const GeneratedModel& model, const Target& target, int64_t runs) {
  if (!target.platform.bare_metal()) return runs;
  constexpr int64_t kRoomForCode = 2 << 20;
  const int64_t room = kBoardBytes - kRoomForCode - std::ssize(model.source) -
                       std::ssize(model.weights) - BufferBytes(model) - model.state_bytes;
  int64_t run_bytes = 0;
  for (const Port& port : model.inputs) run_bytes += port.type.bytes();
  return std::max<int64_t>(room / std::max<int64_t>(run_bytes, 1), 1);
}

}  // namespace

absl::StatusOr<Program> Program::Build(const GeneratedModel& model, const Harness& harness,
                                       const ModelOptions& options,
                                       const ProgramOptions& program_options) {
  AOTC_ASSIGN_OR_RETURN(Program program, Prepare(model, harness, options, program_options));
  AOTC_RETURN_IF_ERROR(BuildPrepared({&program, 1}));
  return program;
}

absl::StatusOr<Program> Program::Prepare(const GeneratedModel& model, const Harness& harness,
                                         const ModelOptions& options,
                                         const ProgramOptions& program_options) {
  const Target& target = *options.codegen.target;
  const std::string& name = options.codegen.name;
  const std::vector<std::string>& user_files = program_options.link;
  const bool own_startup = std::any_of(user_files.begin(), user_files.end(), IsLinkerScript);

  Program program;
  AOTC_ASSIGN_OR_RETURN(program.tools_, FindTools(target, own_startup));
  AOTC_ASSIGN_OR_RETURN(program.folder_, ScratchFolder::Create());
  program.entry_point_ = EntryPoint(options.codegen);
  const Tools& tools = program.tools_;
  const fs::path& root = program.folder_->path();

  Files files = PackageSources(model, options.codegen, options.weights);
  const BuildRecipe recipe = RecipeFor(files, model.variants);
  files.merge(HarnessFiles(model, options.codegen, harness.inputs.size()));
  const std::string inputs = absl::StrCat(kHarnessFolder, kInputsSymbol);
  files[inputs + ".bin"] = SampleBytes(harness.inputs) + harness.state;
  files[inputs + ".S"] = BlobAssembly({kInputsSymbol, files[inputs + ".bin"]});
  if (harness.guards_weights) {
    std::string& assembly = files.at(name + "_weights.S");
    assembly = WithMargins(assembly, name + "_weights", model.weights.size());
  }
  for (const auto& [path, bytes] : files) AOTC_RETURN_IF_ERROR(WriteFile(root / path, bytes));

  // Objects made for link-time optimization hold no code to measure.
  Command flags = Join({recipe.flags, {"-fno-lto"}, PreprocessorFlags(root, recipe, harness)});
  if (harness.shared) flags.emplace_back("-fPIC");
  std::vector<Command>& compilations = program.compilations_;
  Command link;
  const auto compile = [&](const fs::path& source, const Command& cpu_flags = {}) {
    const std::string language = Language(source);
    std::string object = (root / absl::StrCat(compilations.size(), ".o")).string();
    const Command compiler = language == "c++" ? Join({tools.cxx, recipe.cxx_flags}) : tools.cc;
    compilations.push_back(Join({compiler,
                                 DefaultFlagsFor(target, compiler),
                                 flags,
                                 cpu_flags,
                                 {"-x", language, "-c", source.string(), "-o", object}}));
    link.push_back(object);
    return object;
  };
  for (const std::string& source : recipe.sources) {
    const auto own = recipe.cpu_flags.find(source);
    const std::string object =
        compile(root / source, own != recipe.cpu_flags.end() ? own->second : Command());
    if (!source.starts_with(name + "_weights.")) program.code_objects_.push_back(object);
  }
  if (harness.shared) {
    // Only the API is exported, so that the kernels of two libraries never stand in for each other.
    AOTC_RETURN_IF_ERROR(
        WriteFile(root / "exports", absl::StrCat("{ global: ", name, "_r*; ", name, "_step; ", name,
                                                 "_target*; aotc_python_*; local: *; };")));
    link.insert(link.end(),
                {"-shared", "-s", "-Xlinker", "--version-script", "-Xlinker",
                 (root / "exports").string(), absl::StrCat("-Wl,-soname,lib", name, ".so")});
    std::erase(program.tools_.link_flags, "-static");
  } else if (harness.main.empty()) {
    return program;
  } else {
    compile(root / kHarnessFolder / harness.main);
    compile(root / (inputs + ".S"));
  }
  if (!tools.startup.empty()) {
    compile(root / kHarnessFolder / tools.startup);
    program.heap_on_board_ = BufferBytes(model);
  }
  for (const std::string& file : user_files) {
    const fs::path path = fs::path(".") / file;  // So that no name reads as an option.
    if (IsLinkerScript(path)) link.emplace_back("-T");
    if (Language(path).empty()) {
      link.push_back(path.string());
    } else {
      compile(path);
    }
  }

  program.link_arguments_ = std::move(link);
  program.shared_ = harness.shared;
  return program;
}

absl::Status Program::BuildPrepared(absl::Span<Program> programs) {
  if (programs.empty()) return absl::OkStatus();
  const Progress progress("Building the generated code");
  const fs::path& logs = programs.front().folder_->path();
  std::vector<Command> compilations, links;
  for (const Program& program : programs) {
    std::ranges::copy(program.compilations_, std::back_inserter(compilations));
  }
  AOTC_RETURN_IF_ERROR(RunBuildStep(compilations, logs));
  for (Program& program : programs) {
    AOTC_ASSIGN_OR_RETURN(const std::string object, ReadFile(program.code_objects_.front()));
    program.format_ = &FormatOf(object);
    if (program.shared_ && program.format_ != &kElf) {
      return Invalid("aotc builds shared libraries only for Linux. Elsewhere, build the folder ",
                     "with its CMakeLists.txt.");
    }
    if (program.link_arguments_.empty()) continue;
    links.push_back(Join({program.tools_.linker,
                          {"-o", program.path().string()},
                          program.link_arguments_,
                          Words(program.format_->link_flags),
                          program.tools_.link_flags}));
  }
  return RunBuildStep(links, logs);
}

fs::path Program::path() const {
  return folder_->path() / absl::StrCat("model_program", format_->program_suffix);
}

absl::Status Program::CheckFitsBoard() const {
  if (!heap_on_board_) return absl::OkStatus();
  constexpr int64_t kRoomForStack = 64 << 10;
  AOTC_ASSIGN_OR_RETURN(const auto listing,
                        RunAll({{tools_.size, "-B", path().string()}}, folder_->path()));
  constexpr size_t kTotal = 9;  // After six headings, and the text, data and bss.
  const Command words = Words(listing[0].output);
  int64_t bytes = 0;
  if (words.size() <= kTotal || !absl::SimpleAtoi(words[kTotal], &bytes)) {
    return Invalid("cannot read what ", tools_.size, " printed");
  }
  bytes += *heap_on_board_ + kRoomForStack;
  if (bytes <= kBoardBytes) return absl::OkStatus();
  return Invalid(
      "the model is too large for the emulated board: its code, weights and buffers need ",
      ByteCount(bytes), ", and the board has ", kBoardBytes >> 20,
      " MiB. Run it with --target scalar, which gives the same integer results.");
}

absl::StatusOr<std::string> Program::Run(Command launcher) const {
  AOTC_RETURN_IF_ERROR(CheckFitsBoard());
  const Progress progress("Running the generated code");
  launcher.push_back(path().string());
  absl::StatusOr<std::vector<Printed>> printed = RunAll({launcher}, folder_->path());
  if (!printed.ok()) return Invalid("the generated code failed: ", printed.status().message());
  // QEMU's boards have a network card, which nothing here needs.
  std::cerr << absl::StrReplaceAll(printed->front().errors,
                                   {{"qemu-system-arm: warning: nic lan9118.0 has no peer\n", ""}});
  return std::move(printed->front().output);
}

absl::StatusOr<Command> Program::ReachableCode() const {
  // Only for ELF can the linker drop unused code and still write an object.
  if (format_ != &kElf) return code_objects_;
  const std::string code = (folder_->path() / "code.o").string();
  Command linker = tools_.linker;
  // These may name a linker script, which would merge the sections.
  std::erase_if(linker, [](const std::string& word) { return word.starts_with("--specs="); });
  const Command link =
      Join({linker,
            {"-r", "-nostdlib", "-Wl,--gc-sections,-u," + entry_point_, "-o", code},
            code_objects_});
  AOTC_RETURN_IF_ERROR(RunBuildStep({link}, folder_->path()));
  return Command{code};
}

absl::StatusOr<int64_t> Program::CodeBytes() const {
  AOTC_ASSIGN_OR_RETURN(const Command objects, ReachableCode());
  AOTC_ASSIGN_OR_RETURN(const auto listing,
                        RunAll({Join({{tools_.size, "-A"}, objects})}, folder_->path()));
  const Command flash_sections = Words(format_->flash_sections);
  int64_t total = 0;
  for (std::string_view line : absl::StrSplit(listing[0].output, '\n')) {
    const auto is_in = [line](std::string_view section) { return line.starts_with(section); };
    if (std::ranges::none_of(flash_sections, is_in)) continue;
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
  const int64_t runs = std::ssize(inputs);
  const int64_t most_runs = RunsInOneProgram(model, *options.codegen.target, runs);
  Samples outputs;
  std::string state;
  for (int64_t first = 0; first < runs; first += most_runs) {
    const int64_t end = std::min(first + most_runs, runs);
    Harness harness = {
        .main = "run.cc",
        .inputs = {inputs.begin() + first, inputs.begin() + end},
        .guards_weights = !options.weights.as_array && options.weights.section.empty(),
        .state = state};
    if (first > 0) harness.defines.emplace_back("AOTC_HARNESS_RESUMES");
    if (end < runs) harness.defines.emplace_back("AOTC_HARNESS_PRINTS_STATE");
    AOTC_ASSIGN_OR_RETURN(const Program program,
                          Program::Build(model, harness, options, program_options));
    AOTC_ASSIGN_OR_RETURN(const std::string printed, program.Run(launcher));
    AOTC_ASSIGN_OR_RETURN(state, ParseOutputs(printed, model.outputs, end - first,
                                              end < runs ? model.state_bytes : 0, outputs));
  }
  return outputs;
}

}  // namespace aotc
