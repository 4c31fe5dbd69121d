// Round r builds the whole model with every convolution's r-th candidate, so that each kernel is
// timed with the caches as its neighbours leave them.
#include <algorithm>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "codegen/tuning.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/execute/timing.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/file_io.h"

namespace aotc {
namespace {

constexpr double kLeastGain = 1.03;  // Anything less may be noise.
// Each program takes three times its weights on disk.
constexpr int64_t kWeightBytesAtOnce = 128 << 20;

using CandidateLists = std::map<std::string, std::vector<std::string>>;  // By shape.

Tuning ChoicesOfRound(const CandidateLists& lists, size_t round) {
  Tuning tuning;
  for (const auto& [shape, names] : lists) tuning[shape] = names[round < names.size() ? round : 0];
  return tuning;
}

// aotc 0.2.0 wrote no checksum. Its files are exactly what their choices format to.
bool IsBareTuning(std::string_view text) {
  return std::ranges::any_of(AllTargets(), [&](const Target& target) {
    const absl::StatusOr<Tuning> tuning = ParseTuning(text, "", target);
    return tuning.ok() && FormatTuning(*tuning, target) == text;
  });
}

struct Measurement {
  double total_us = 0;
  std::map<std::string, double> shape_us;
};

class Tuner {
 public:
  Tuner(const Graph& graph, ModelOptions options, const ProgramOptions& program, BenchOptions bench,
        Command launcher)
      : graph_(graph),
        options_(std::move(options)),
        program_(program),
        bench_(std::move(bench)),
        launcher_(std::move(launcher)) {}

  absl::StatusOr<GeneratedModel> Generate(Tuning tuning) {
    options_.codegen.tuning = std::move(tuning);
    return GenerateModel(graph_, options_);
  }

  // Builds all before it times any, so that the cores are busy first and quiet afterwards.
  absl::StatusOr<std::vector<Measurement>> Measure(const std::vector<GeneratedModel>& models,
                                                   bool by_layer) {
    bench_.profile = by_layer;
    std::vector<Program> programs;
    for (const GeneratedModel& model : models) {
      AOTC_ASSIGN_OR_RETURN(const Harness harness, TimingHarness(graph_, model, bench_));
      AOTC_ASSIGN_OR_RETURN(Program program, Program::Prepare(model, harness, options_, program_));
      programs.push_back(std::move(program));
    }
    AOTC_RETURN_IF_ERROR(Program::BuildPrepared(absl::MakeSpan(programs)));
    const Progress progress("Timing");
    std::vector<Measurement> measurements;
    for (size_t i = 0; i < models.size(); ++i) {
      const std::vector<LayerReport>& layers = models[i].layers;
      AOTC_ASSIGN_OR_RETURN(const std::string printed, programs[i].Run(launcher_));
      AOTC_ASSIGN_OR_RETURN(const Timing timing,
                            ParseTiming(printed, by_layer ? layers.size() : 0));
      Measurement& measurement = measurements.emplace_back(Measurement{timing.median_us});
      for (size_t layer = 0; layer < timing.layer_us.size(); ++layer) {
        measurement.shape_us[layers[layer].tuning_key] += timing.layer_us[layer];
      }
    }
    return measurements;
  }

  absl::StatusOr<Tuning> Search(const CandidateLists& lists) {
    size_t rounds = 0;
    for (const auto& [shape, names] : lists) rounds = std::max(rounds, names.size());
    Tuning best;
    std::map<std::string, double> best_us;
    for (size_t round = 0; round < rounds;) {
      const Progress progress(absl::StrCat("Trying candidates, round ", round + 1, " of ", rounds));
      std::vector<Tuning> choices;
      std::vector<GeneratedModel> models;
      for (int64_t weights = 0; round < rounds && weights < kWeightBytesAtOnce; ++round) {
        absl::StatusOr<GeneratedModel> model = Generate(ChoicesOfRound(lists, round));
        if (!model.ok()) continue;  // These kernels break a limit on RAM or flash.
        weights += std::ssize(model->weights);
        choices.push_back(ChoicesOfRound(lists, round));
        models.push_back(*std::move(model));
      }
      AOTC_ASSIGN_OR_RETURN(std::vector<Measurement> measured, Measure(models, /*by_layer=*/true));
      for (size_t i = 0; i < choices.size(); ++i) {
        for (const auto& [shape, name] : choices[i]) {
          const double us = measured[i].shape_us[shape];
          if (!best.contains(shape) || us * kLeastGain < best_us[shape]) {
            best[shape] = name;
            best_us[shape] = us;
          }
        }
      }
    }
    return best;
  }

 private:
  const Graph& graph_;
  ModelOptions options_;
  const ProgramOptions& program_;
  BenchOptions bench_;
  Command launcher_;
};

}  // namespace

absl::Status TuneCommand(const ModelOptions& options, const ProgramOptions& program,
                         const BenchOptions& bench, const std::string& path) {
  const Target& target = *options.codegen.target;
  if (program.runner.empty() && !RunsOnHost(target)) {
    return WrongCall("this CPU does not run ", target.name,
                     ", and times under an emulator mean nothing. Pass --runner to use a board.");
  }
  const fs::path file = path.empty() ? options.codegen.name + ".tuning" : path;
  Destination destination = Destination::ForFile(file, "-o");
  destination.recognizes = IsBareTuning;
  AOTC_RETURN_IF_ERROR(destination.Check(options.writing));
  AOTC_ASSIGN_OR_RETURN(Command launcher, FindLauncher(target, program.runner));
  AOTC_ASSIGN_OR_RETURN(Graph graph, LoadGraph(options));
  AOTC_RETURN_IF_ERROR(OptimizeGraph(graph, options).status());

  Tuner tuner(graph, options, program, bench, std::move(launcher));
  AOTC_ASSIGN_OR_RETURN(GeneratedModel untuned, tuner.Generate({}));
  CandidateLists lists;
  for (const LayerReport& layer : untuned.layers) {
    if (!layer.tuning_key.empty()) lists.emplace(layer.tuning_key, layer.candidates);
  }
  AOTC_ASSIGN_OR_RETURN(Tuning tuning, tuner.Search(lists));

  // A kernel's scratch changes the schedule, so the choices have to prove themselves together.
  std::vector<GeneratedModel> models;
  models.push_back(std::move(untuned));
  if (absl::StatusOr<GeneratedModel> tuned = tuner.Generate(tuning); tuned.ok()) {
    models.push_back(*std::move(tuned));
  }
  AOTC_ASSIGN_OR_RETURN(const auto measured, tuner.Measure(models, /*by_layer=*/false));
  const Measurement& before = measured.front();
  Measurement after = measured.back();
  if (tuning.empty() || after.total_us >= before.total_us) {
    tuning.clear();
    after = before;
  }

  AOTC_RETURN_IF_ERROR(destination.WriteOne(FormatTuning(tuning, target), options.writing));
  std::cout << absl::StrFormat("Wrote %s with %d choices: %.2f us untuned, %.2f us tuned\n",
                               Printable(fs::absolute(file).string()), tuning.size(),
                               before.total_us, after.total_us);
  return absl::OkStatus();
}

}  // namespace aotc
