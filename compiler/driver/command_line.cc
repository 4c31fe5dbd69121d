#include "compiler/driver/command_line.h"

#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <new>

#include "CLI/CLI.hpp"
#include "absl/strings/match.h"
#include "codegen/version.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/flag_values.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/process.h"
#include "compiler/ir/names.h"

namespace aotc {
namespace {

constexpr int kExitFailure = 1;
constexpr int kExitWrongCall = 2;

// Each use of the flag takes one value, so that it never swallows the model's path.
CLI::Option* AddRepeated(CLI::App& command, const std::string& flag, const std::string& value_name,
                         std::vector<std::string>& values, const std::string& help) {
  return command.add_option(flag, values, help)->allow_extra_args(false)->option_text(value_name);
}

CLI::Option* AddText(CLI::App& command, const std::string& flag, const std::string& value_name,
                     std::string& value, const std::string& help) {
  return command.add_option(flag, value, help)->option_text(value_name);
}

// A range alone lets NaN through.
std::string NotNan(const std::string& text) {
  return absl::StrContainsIgnoreCase(text, "nan") ? "it must be a number" : "";
}

void AddSeconds(CLI::App& command, double& seconds, const std::string& help) {
  command.add_option("--seconds", seconds, help)
      ->check(CLI::Range(0.0, 86400.0))
      ->check(NotNan)
      ->option_text("S");
}

void AddModelFlags(CLI::App& command, ModelFlags& flags) {
  ModelOptions& options = flags.options;
  command.option_defaults()->group("Code");
  AddText(command, "--target", "TARGET", flags.target,
          "The CPU (default: host), or A,B to choose at run time; see aotc list targets");
  AddText(command, "--name", "NAME", options.codegen.name,
          "Prefix of the API and files (default: the file's stem)");
  AddText(command, "--optimize", "speed|ram|size", flags.optimize,
          "What matters most (default: speed)");
  AddText(command, "--ram-limit", "SIZE", flags.ram_limit,
          "Fit the arena and state in this, such as 96K, or fail");
  AddText(command, "--flash-limit", "SIZE", flags.flash_limit,
          "Fail if code and weights are larger; needs the target's C++ compiler");
  command.add_option("--threads", options.codegen.threads, "Above 1, also emit NAME_run_parallel")
      ->check(CLI::Range(1, kMaxThreads))
      ->option_text("N");
  AddText(command, "--split-ratio", "3,1", flags.split_ratio,
          "The speed of each thread's core, if they differ");
  AddRepeated(command, "--split", "LAYER=AXIS:3,1", flags.splits,
              "Force a split: batch, height, output- or input-channels");
  AddText(command, "--kernels", "auto|xnnpack", flags.kernels,
          "xnnpack: use its kernel wherever it has one");
  AddText(command, "--precision", "fp32|fp16", flags.precision,
          "fp16: float layers round to half precision, on ARMv8.2");
  AddText(command, "--rounding", "float|tflite-micro", flags.rounding,
          "tflite-micro: integer ops give its exact results");
  command.add_flag("--fast-math", options.codegen.fast_math,
                   "Allow float rewrites and kernels that lose accuracy on some inputs");
  AddText(command, "--tuning", "FILE", flags.tuning, "Use the kernels that aotc tune chose");
  AddText(command, "--weights-section", "SECTION", options.weights.section,
          "Put the weights in this linker section");
  command.add_flag("--weights-as-array", options.weights.as_array,
                   "Emit the weights as a C array, not with .incbin");

  command.option_defaults()->group("Model");
  AddRepeated(command, "--input-shape", "NAME=1,96,96,3", flags.input_shapes,
              "Fix an input's shape; repeatable");
  AddRepeated(command, "--inputs", "A,B", options.import.inputs, "Start the model at these tensors")
      ->delimiter(',');
  AddRepeated(command, "--outputs", "C,D", options.import.outputs, "End the model at these tensors")
      ->delimiter(',');
  AddRepeated(command, "--state", "INPUT=OUTPUT", flags.state_pairs,
              "Keep this output as state, and feed it to this input; repeatable");
  AddText(command, "--quantization", "FILE", options.recipe_path,
          "Run in integers, as aotc quantize chose");
  AddText(command, "--signature", "KEY", options.import.signature,
          "Which signature (default: the first)");
  AddRepeated(command, "--custom-op", "OP=FUNCTION", flags.custom_ops,
              "Call your C function for this op; repeatable");
  AddRepeated(command, "--result-shape", "TENSOR=1,20,4", flags.result_shapes,
              "The shape of a result of such a function; repeatable");

  command.option_defaults()->group("Sensors");
  command
      .add_option("--stream", flags.stream, "This axis of the input is time: take only new frames")
      ->option_text("AXIS");
  command.add_option("--hop", flags.hop, "New frames in each call (default: the fewest possible)")
      ->check(CLI::Range(1, 1 << 30))
      ->option_text("N");
  command
      .add_option("--sample-rate", options.import.sample_rate,
                  "Of the audio that a DecodeWav node stood for (default: 16000)")
      ->check(CLI::Range(1, 1 << 30))
      ->option_text("HZ");
  AddText(command, "--ports", "caller|arena", flags.ports,
          "arena: inputs and outputs share its space (default: caller)");
  command.add_flag("--input-rows", options.codegen.input_rows,
                   "Ask the caller for the image a few rows at a time");
  AddRepeated(command, "--input-format", "NAME=uint8|rgb565", flags.input_formats,
              "Take this input as pixels; repeatable");
  AddText(command, "--input-mean", "M[,M,M]", flags.input_mean, "Subtract this from each pixel");
  AddText(command, "--input-std", "S[,S,S]", flags.input_std, "Then divide it by this");

  command.option_defaults()->group("Passes");
  AddRepeated(command, "--disable-pass", "PASS", flags.disabled_passes,
              "Skip a rewrite; see aotc list passes")
      ->delimiter(',');
  AddRepeated(command, "--enable-pass", "PASS", flags.enabled_passes, "Run an opt-in rewrite")
      ->delimiter(',');
  command
      .add_option("--min-parallel-branches", options.pipeline.min_parallel_branches,
                  "The fewest layers that combine-parallel joins (default: 2)")
      ->check(CLI::Range(2, 1 << 20))
      ->option_text("N");
  AddText(command, "--dump-ir", "DIR", options.dump_folder,
          "Write the graph as text after each stage");
  command.option_defaults()->group("Options");
  command.add_flag("--force", options.writing.force,
                   "Replace files that were edited, or that aotc did not write");
}

void AddProgramFlags(CLI::App& command, ProgramOptions& program, std::vector<std::string>& inputs) {
  AddRepeated(command, "--input", "FILE.npy", inputs, "One for each input, in the model's order");
  AddRepeated(command, "--link", "FILE", program.link,
              "Build this source, object, archive or .ld script in too")
      ->check(CLI::ExistingFile);
  AddText(command, "--runner", "COMMAND", program.runner,
          "Run the program as COMMAND PROGRAM, for a board");
}

// In a fixed order and with no folders, so that the report is the same wherever it is written.
std::vector<std::string> RecordedFlags(const CLI::App& command) {
  std::vector<std::string> words;
  for (const CLI::Option* option : command.get_options()) {
    const std::string flag = option->get_name();
    if (flag == "MODEL" || flag == "--output-dir" || flag == "--dump-ir" || flag == "--force")
      continue;
    for (const std::string& value : option->results()) {
      if (option->get_expected_max() == 0) {
        if (option->as<bool>()) words.push_back(flag);
        break;
      }
      const bool is_path = option->get_option_text().starts_with("FILE");
      words.insert(words.end(), {flag, is_path ? fs::path(value).filename().string() : value});
    }
  }
  return words;
}

class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", std::string("aotc ") + kVersion);
    app_.require_subcommand(1);
    app_.allow_windows_style_options(false);  // A path may start with a slash there too.
    app_.get_formatter()->column_width(32);
    app_.footer(
        "With no command, aotc compiles. `aotc COMMAND --help` lists that command's flags.\n\n"
        "Examples:\n"
        "  aotc kws.tflite --target cortex-m4 -o firmware/kws\n"
        "  aotc validate kws.tflite --target aarch64\n\n"
        "Exit codes: 0 for success, 1 for a model that cannot be compiled or a failed check, and\n"
        "2 for a wrong call.");
    AddCompile();
    AddRun();
    AddBench();
    AddTune();
    AddQuantize();
    AddValidate();
    AddModelCommand("inspect", "List tensors, ops, MACs and whatever is unsupported",
                    "aotc inspect kws.tflite --target cortex-m4", InspectCommand);
    AddList();
  }

  absl::Status Run(std::vector<std::string> arguments) {
    if (arguments.empty()) {
      std::cerr << app_.help();
      return WrongCall("no model was given");
    }
    AOTC_RETURN_IF_ERROR(DefaultToCompile(arguments));
    const std::string command = arguments[0];
    std::reverse(arguments.begin(), arguments.end());  // As CLI11 takes them.
    try {
      app_.parse(arguments);
    } catch (const CLI::Success& help_or_version) {
      app_.exit(help_or_version);
      return absl::OkStatus();
    } catch (const CLI::ParseError& error) {
      return WrongCall(error.what(), ".", SuggestFlag(command), " See aotc ",
                       actions_.contains(command) ? command + " " : "", "--help.");
    }
    try {
      return actions_.at(command)();
    } catch (const std::bad_alloc&) {  // Unwinding has removed any temporary files.
      return absl::ResourceExhaustedError("out of memory");
    } catch (const fs::filesystem_error& error) {  // On Windows, for a path that is not UTF-8.
      return Invalid(error.what());
    }
  }

  const std::string& model_path() const { return flags_.options.path; }

 private:
  CLI::App& AddModelCommand(const std::string& name, const std::string& summary,
                            const std::string& example,
                            const std::function<absl::Status(const ModelOptions&)>& action) {
    CLI::App& command = *app_.add_subcommand(name, summary)->footer("Example:\n  " + example);
    AddText(command, "MODEL", " ", flags_.options.path,
            "A .tflite or .onnx file, or a frozen GraphDef")
        ->required();
    AddModelFlags(command, flags_);
    actions_[name] = [this, name, action]() -> absl::Status {
      AOTC_ASSIGN_OR_RETURN(ModelOptions options, ResolveFlags(flags_));
      if (!options.variants.empty() && name != "compile") {
        return WrongCall("aotc ", name, " takes one target. Run it once for each.");
      }
      options.writing.inputs = InputFiles();
      for (ModelOptions& variant : options.variants) variant.writing = options.writing;
      return action(options);
    };
    return command;
  }

  std::vector<std::string> InputFiles() const {
    std::vector<std::string> files = {flags_.options.path, flags_.tuning,
                                      flags_.options.recipe_path, run_.labels};
    for (const std::vector<std::string>& more :
         {program_.link, compile_.program.link, Words(program_.runner), run_.inputs, bench_.inputs,
          validate_.inputs, validate_.expected, quantize_.inputs}) {
      files.insert(files.end(), more.begin(), more.end());
    }
    return files;
  }

  void AddCompile() {
    CLI::App& command =
        AddModelCommand("compile", "Write a folder of C++ that builds on its own",
                        "aotc kws.tflite --target cortex-m4 --ram-limit 32K -o firmware/kws",
                        [this](const ModelOptions& options) {
                          compile_.flags = RecordedFlags(*app_.get_subcommand("compile"));
                          return CompileCommand(options, compile_);
                        });
    AddText(command, "-o,--output-dir", "DIR", compile_.folder,
            "Where to write it (default: ./NAME)");
    command.add_flag("--with-harness", compile_.with_harness,
                     "Add a self-test and a benchmark to build for your board");
    CLI::Option* shared =
        command.add_flag("--shared-library", compile_.shared_library, "Also build libNAME.so");
    AddRepeated(command, "--link", "FILE", compile_.program.link,
                "Build this into it too, as for a custom op")
        ->check(CLI::ExistingFile)
        ->needs(shared);
    AddText(command, "--project", "zephyr|esp-idf|arduino", compile_.project,
            "Write a module, component or library, with an example")
        ->excludes(shared);
  }

  void AddRun() {
    CLI::App& command =
        AddModelCommand("run", "Build the generated code and run it on .npy files",
                        "aotc run kws.tflite --input clip.npy --output-dir results",
                        [this](const ModelOptions& options) {
                          if (run_.labels.empty() && app_.get_subcommand("run")->count("-o") == 0) {
                            return WrongCall("--output-dir is required. See aotc run --help.");
                          }
                          return RunCommand(options, program_, run_);
                        });
    AddProgramFlags(command, program_, run_.inputs);
    AddText(command, "-o,--output-dir", "DIR", run_.folder,
            "Where to write output_0.npy and so on");
    command.add_flag("--dequantize", run_.dequantize, "Write quantized outputs as float32");
    AddText(command, "--labels", "FILE.npy", run_.labels,
            "The class of each run: print the first output's accuracy");
    command.add_flag("--reference", run_.reference,
                     "Run the unoptimized graph on the reference evaluator");
  }

  void AddBench() {
    CLI::App& command = AddModelCommand(
        "bench", "Time the generated code and measure its size", "aotc bench kws.tflite --profile",
        [this](const ModelOptions& options) { return BenchCommand(options, program_, bench_); });
    AddProgramFlags(command, program_, bench_.inputs);
    command.add_flag("--json", bench_.json, "Print one JSON object");
    command.add_flag("--profile", bench_.profile, "Also time each layer");
    AddSeconds(command, bench_.seconds, "How long to measure (default: 0.5)");
    AddText(command, "--save-program", "PATH", bench_.save_program,
            "Only build the timing program; run it as PATH [SECONDS]");
  }

  void AddTune() {
    CLI::App& command =
        AddModelCommand("tune", "Time the candidate kernels and save the fastest for --tuning",
                        "aotc tune kws.tflite -o kws.tuning && aotc kws.tflite --tuning kws.tuning",
                        [this](const ModelOptions& options) {
                          return TuneCommand(options, program_, bench_, tuning_path_);
                        });
    AddProgramFlags(command, program_, bench_.inputs);
    AddText(command, "-o,--output", "FILE", tuning_path_,
            "Where to write it (default: ./NAME.tuning)");
    AddSeconds(command, bench_.seconds, "How long to measure each round (default: 0.5)");
  }

  void AddQuantize() {
    CLI::App& command = AddModelCommand(
        "quantize", "Calibrate a float model on your samples, for --quantization",
        "aotc quantize kws.onnx --input clips.npy -o kws.quantization",
        [this](const ModelOptions& options) { return QuantizeCommand(options, quantize_); });
    AddRepeated(command, "--input", "FILE.npy", quantize_.inputs,
                "Typical samples: one file for each input, in the model's order");
    AddText(command, "-o,--output", "FILE", quantize_.path,
            "Where to write it (default: ./NAME.quantization)");
    command
        .add_option("--min-snr", quantize_.calibration.min_snr,
                    "Use int16 where it takes that to give the outputs this SNR; 0 for int8 alone")
        ->check(CLI::Range(0.0, 200.0))
        ->check(NotNan)
        ->option_text("DB");
    command.add_flag("--float-ports", quantize_.calibration.float_ports,
                     "Keep the inputs and outputs float");
  }

  void AddValidate() {
    CLI::App& command = AddModelCommand(
        "validate", "Check the generated code against the reference evaluator",
        "aotc validate kws.tflite --target cortex-m4 --input clip.npy --expected scores.npy",
        [this](const ModelOptions& options) {
          if (options.codegen.target->Has(kFp16) &&
              app_.get_subcommand("validate")->count("--tolerance") == 0) {
            validate_.tolerance.relative = DefaultTolerance(*options.codegen.target).relative;
          }
          return ValidateCommand(options, program_, validate_);
        });
    AddProgramFlags(command, program_, validate_.inputs);
    AddRepeated(command, "--expected", "FILE.npy", validate_.expected,
                "One for each output, to check against as well");
    command
        .add_option("--runs", validate_.runs,
                    "How many random inputs, without --input (default: 4)")
        ->check(CLI::Range(1, 10000))
        ->option_text("N");
    command.add_option("--seed", validate_.seed, "Of the random inputs")->option_text("N");
    command
        .add_option("--tolerance", validate_.tolerance.relative,
                    "Error allowed in a float, relative to its terms (default: 1e-4; fp16: 0.02)")
        ->check(CLI::NonNegativeNumber)
        ->option_text("X");
    command
        .add_option("--steps", validate_.tolerance.steps,
                    "Error allowed in quantized values (default: 1)")
        ->check(CLI::NonNegativeNumber)
        ->option_text("N");
  }

  void AddList() {
    CLI::App& command = *app_.add_subcommand("list", "List the targets, ops or passes")
                             ->footer("Example:\n  aotc list targets");
    AddText(command, "WHAT", " ", listed_, "targets, ops or passes")->required();
    actions_["list"] = [this]() -> absl::Status {
      AOTC_RETURN_IF_ERROR(CheckChoice("list", listed_, {"targets", "ops", "passes"}));
      if (listed_ == "targets") ListTargetsCommand();
      if (listed_ == "ops") ListOpsCommand();
      if (listed_ == "passes") ListPassesCommand();
      return absl::OkStatus();
    };
  }

  absl::Status DefaultToCompile(std::vector<std::string>& arguments) const {
    const std::string first = arguments[0];
    if (actions_.contains(first) || app_.get_option_no_throw(first) != nullptr) {
      return absl::OkStatus();
    }
    std::error_code absent;
    if (first.find_first_of("./\\-") == std::string::npos && !fs::exists(first, absent)) {
      std::vector<std::string> commands;
      for (const auto& [name, action] : actions_) commands.push_back(name);
      return CheckChoice("command", first, commands);
    }
    arguments.insert(arguments.begin(), "compile");
    return absl::OkStatus();
  }

  std::string SuggestFlag(const std::string& command_name) const {
    if (!actions_.contains(command_name)) return "";
    const CLI::App& command = *app_.get_subcommand(command_name);
    std::vector<std::string> known;
    for (const CLI::Option* option : command.get_options()) known.push_back(option->get_name());
    for (const std::string& argument : command.remaining()) {
      if (!argument.starts_with("--")) continue;
      const std::string flag = argument.substr(0, argument.find('='));
      // The nearest spelling is --outputs, which takes tensors and not a path.
      const CLI::Option* output = command.get_option_no_throw("-o");
      if (output && (flag == "--out" || flag == "--output" || flag == "--output-dir")) {
        return absl::StrCat(" Did you mean ", Quoted(output->get_name()), "?");
      }
      return Suggest(flag, known);
    }
    return "";
  }

  CLI::App app_{"Compiles a trained model into C++ for embedded devices.", "aotc"};
  std::map<std::string, std::function<absl::Status()>> actions_;
  ModelFlags flags_;
  ProgramOptions program_;
  CompileOptions compile_;
  RunOptions run_;
  BenchOptions bench_;
  QuantizeOptions quantize_;
  ValidateOptions validate_;
  std::string tuning_path_;
  std::string listed_;
};

}  // namespace

int RunCommandLine(std::vector<std::string> arguments) {
  CommandLine command_line;
  absl::Status status = command_line.Run(std::move(arguments));
  if (!std::cout.flush()) status.Update(Invalid("cannot write to standard output"));
  if (status.ok()) return 0;
  const bool wrong_call = IsWrongCall(status);
  const bool about_model = !wrong_call && !command_line.model_path().empty();
  std::cerr << (about_model ? Printable(command_line.model_path()) : "aotc")
            << ": error: " << PrintableLines(status.message()) << "\n";
  return wrong_call ? kExitWrongCall : kExitFailure;
}

}  // namespace aotc
