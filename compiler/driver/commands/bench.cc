#include <iostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "compiler/driver/budgets.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/execute/program.h"
#include "compiler/driver/execute/timing.h"
#include "compiler/driver/io/console.h"
#include "nlohmann/json.hpp"

namespace aotc {
namespace {

using Json = nlohmann::ordered_json;

void PrintJson(const GeneratedModel& model, const Target& target, int64_t code_bytes,
               const std::optional<Timing>& timing) {
  Json json = {{"target", target.name},
               {"code_bytes", code_bytes},
               {"weight_bytes", model.weights.size()},
               {"arena_bytes", model.arena_bytes},
               {"state_bytes", model.state_bytes},
               {"io_bytes", IoBytes(model)},
               {"macs", model.macs}};
  if (timing) {
    json["median_us"] = timing->median_us;
    json["min_us"] = timing->min_us;
    json["emulated"] = timing->emulated;
    for (size_t i = 0; i < timing->layer_us.size(); ++i) {
      const LayerReport& layer = model.layers[i];
      json["layers"].push_back({{"name", layer.name},
                                {"op", layer.op},
                                {"kernel", layer.kernel},
                                {"result", layer.result},
                                {"macs", layer.macs},
                                {"median_us", timing->layer_us[i]}});
    }
  }
  std::cout << json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << "\n";
}

void PrintText(const GeneratedModel& model, const Target& target, int64_t code_bytes,
               const std::optional<Timing>& timing) {
  if (timing) {
    std::cout << timing->layer_table
              << absl::StrFormat("%s: median %.2f us, minimum %.2f us", target.name,
                                 timing->median_us, timing->min_us);
    if (timing->emulated) {
      std::cout << ", under QEMU, which says nothing about a real CPU";
    } else if (timing->median_us > 0) {
      std::cout << absl::StrFormat(", %.1f GMAC/s",
                                   static_cast<double>(model.macs) / timing->median_us / 1e3);
    }
  } else {
    std::cout << "Built the timing program for " << target.name;
  }
  std::cout << "\n" << DescribeCost(model, code_bytes);
}

absl::Status SaveProgram(const Program& program, const Destination& destination,
                         const WritePolicy& policy) {
  AOTC_ASSIGN_OR_RETURN(std::string bytes, ReadFile(program.path()));
  AOTC_RETURN_IF_ERROR(destination.WriteOne(std::move(bytes), policy));
  const fs::path path = destination.folder / destination.names[0];
  std::error_code error;
  fs::permissions(path, fs::status(program.path(), error).permissions(), error);
  return FileStatus("write", path, error);
}

}  // namespace

absl::Status BenchCommand(const ModelOptions& options, const ProgramOptions& program_options,
                          const BenchOptions& bench) {
  const Target& target = *options.codegen.target;
  const auto saved = Destination::ForFile(bench.save_program, "--save-program");
  Command launcher;
  if (bench.save_program.empty()) {
    AOTC_ASSIGN_OR_RETURN(launcher, FindLauncher(target, program_options.runner));
  } else {
    AOTC_RETURN_IF_ERROR(saved.Check(options.writing));
  }
  AOTC_ASSIGN_OR_RETURN(Graph graph, LoadGraph(options));
  AOTC_ASSIGN_OR_RETURN(const GeneratedModel model, CompileGraph(graph, options));

  AOTC_ASSIGN_OR_RETURN(const Program program,
                        BuildTimingProgram(model, options, program_options, bench));
  AOTC_ASSIGN_OR_RETURN(const int64_t code_bytes, program.CodeBytes());
  AOTC_RETURN_IF_ERROR(CheckFlashLimit(graph, model, code_bytes, options));

  std::optional<Timing> timing;
  if (bench.save_program.empty()) {
    AOTC_ASSIGN_OR_RETURN(const std::string printed, program.Run(launcher));
    AOTC_ASSIGN_OR_RETURN(timing, ParseTiming(printed, bench.profile ? model.layers.size() : 0));
    timing->emulated = !launcher.empty() && program_options.runner.empty();
  } else {
    AOTC_RETURN_IF_ERROR(SaveProgram(program, saved, options.writing));
  }
  (bench.json ? PrintJson : PrintText)(model, target, code_bytes, timing);
  return absl::OkStatus();
}

}  // namespace aotc
