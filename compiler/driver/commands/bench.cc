#include <cmath>
#include <iostream>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "compiler/driver/budgets.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/count/counts.h"
#include "compiler/driver/execute/program.h"
#include "compiler/driver/execute/timing.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/summary.h"
#include "nlohmann/json.hpp"

namespace aotc {
namespace {

using Json = nlohmann::ordered_json;

// At most one is set.
struct Measured {
  std::optional<Timing> timing;
  std::optional<Counts> counts;
};

void PrintJson(const GeneratedModel& model, const Target& target, int64_t code_bytes,
               const Measured& measured) {
  Json json = {{"target", target.name},
               {"code_bytes", code_bytes},
               {"weight_bytes", model.weights.size()},
               {"arena_bytes", model.arena_bytes},
               {"state_bytes", model.state_bytes},
               {"io_bytes", IoBytes(model)},
               {"macs", model.macs}};
  const auto add_layer = [&](size_t index) -> Json& {
    const LayerReport& layer = model.layers[index];
    return json["layers"].emplace_back(Json{{"name", layer.name},
                                            {"op", layer.op},
                                            {"kernel", layer.kernel},
                                            {"result", layer.result},
                                            {"macs", layer.macs}});
  };
  const auto add_count = [](Json& to, const Count& count) {
    to["instructions"] = count.instructions;
    to["cycles"] = std::llround(count.cycles);
  };
  if (const std::optional<Timing>& timing = measured.timing) {
    json["median_us"] = timing->median_us;
    json["min_us"] = timing->min_us;
    json["emulated"] = false;
    for (size_t i = 0; i < timing->layer_us.size(); ++i)
      add_layer(i)["median_us"] = timing->layer_us[i];
  }
  if (const std::optional<Counts>& counts = measured.counts) {
    add_count(json, counts->total);
    json["emulated"] = true;
    for (size_t i = 0; i < counts->layers.size(); ++i) add_count(add_layer(i), counts->layers[i]);
  }
  std::cout << json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) << "\n";
}

void PrintCounts(const GeneratedModel& model, const Target& target, const Counts& counts) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](std::string_view number, std::string_view instructions,
                       std::string_view cycles, std::string_view share, const LayerReport& layer) {
    rows.push_back({absl::StrFormat("%4s %13s %13s %6s", number, instructions, cycles, share),
                    layer.kernel, layer.result, layer.name});
  };
  if (!counts.layers.empty())
    add("#", "instructions", "cycles", "share", {"name", "", "kernel", "result"});
  for (size_t i = 0; i < counts.layers.size(); ++i) {
    const Count& count = counts.layers[i];
    add(absl::StrCat(i), WithCommas(count.instructions), WithCommas(std::llround(count.cycles)),
        absl::StrFormat("%.1f%%", 100 * count.cycles / counts.total.cycles), model.layers[i]);
  }
  std::cout << Table(rows, 0) << target.name << ": " << WithCommas(counts.total.instructions)
            << " instructions under QEMU, and an estimated "
            << WithCommas(std::llround(counts.total.cycles)) << " cycles with no wait for memory";
}

void PrintText(const GeneratedModel& model, const Target& target, int64_t code_bytes,
               const Measured& measured) {
  if (const std::optional<Timing>& timing = measured.timing) {
    std::cout << timing->layer_table
              << absl::StrFormat("%s: median %.2f us, minimum %.2f us", target.name,
                                 timing->median_us, timing->min_us);
    if (timing->median_us > 0) {
      std::cout << absl::StrFormat(", %.1f GMAC/s",
                                   static_cast<double>(model.macs) / timing->median_us / 1e3);
    }
  } else if (measured.counts) {
    PrintCounts(model, target, *measured.counts);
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

  const bool counts = !launcher.empty() && program_options.runner.empty();
  ModelOptions built = options;
  if (counts) built.codegen.threads = 1;  // Threads that wait would count, and never twice alike.
  AOTC_ASSIGN_OR_RETURN(const Harness harness, TimingHarness(graph, model, bench, counts));
  AOTC_ASSIGN_OR_RETURN(const Program program,
                        Program::Build(model, harness, built, program_options));
  AOTC_ASSIGN_OR_RETURN(const int64_t code_bytes, program.CodeBytes());
  AOTC_RETURN_IF_ERROR(CheckFlashLimit(graph, model, code_bytes, options));

  Measured measured;
  const size_t layers = bench.profile ? model.layers.size() : 0;
  if (counts) {
    AOTC_ASSIGN_OR_RETURN(measured.counts, CountInstructions(program, launcher, target, layers));
  } else if (bench.save_program.empty()) {
    AOTC_ASSIGN_OR_RETURN(const std::string printed, program.Run(launcher));
    AOTC_ASSIGN_OR_RETURN(measured.timing, ParseTiming(printed, layers));
  } else {
    AOTC_RETURN_IF_ERROR(SaveProgram(program, saved, options.writing));
  }
  (bench.json ? PrintJson : PrintText)(model, target, code_bytes, measured);
  return absl::OkStatus();
}

}  // namespace aotc
