#include "compiler/driver/compilation.h"

#include <iostream>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "compiler/driver/budgets.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/model_file.h"
#include "compiler/driver/refusals.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ir/text.h"
#include "compiler/quantize/apply.h"
#include "compiler/quantize/prepare.h"

namespace aotc {
namespace {

std::vector<FiredRewrite> ListFired(const std::map<std::string, int64_t>& counts) {
  std::vector<FiredRewrite> rewrites;
  for (const PassInfo& pass : ListPasses()) {
    const auto count = counts.find(std::string(pass.name));
    if (count != counts.end() && count->second > 0) {
      rewrites.push_back({count->first, std::string(pass.summary), count->second});
    }
  }
  return rewrites;
}

bool IsDumpName(std::string_view name) {
  return name.ends_with(".ir") && name.find_first_not_of("0123456789") == 2 && name[2] == '-';
}

absl::Status Dump(const ModelOptions& options, int step, std::string_view stage,
                  const std::string& text) {
  const fs::path name = absl::StrFormat("%02d-%s.ir", step, stage);
  Destination destination = Destination::ForFile(options.dump_folder / name, "--dump-ir");
  if (step == 0) destination.series = IsDumpName;  // An earlier dump goes as this one starts.
  return destination.WriteOne(text, options.writing);
}

}  // namespace

absl::Status DumpGraph(const ModelOptions& options, int step, std::string_view stage,
                       const Graph& graph) {
  if (options.dump_folder.empty()) return absl::OkStatus();
  return Dump(options, step, stage, ToText(graph, {.max_elements = 64}));
}

absl::StatusOr<Graph> QuantizeGraph(const Graph& prepared, const Recipe& recipe,
                                    const ModelOptions& options) {
  // Pixels are normalized as floats, whatever range the samples had.
  return ApplyRecipe(prepared, recipe, /*float_inputs=*/!options.pixels.formats.empty());
}

absl::StatusOr<ImportedModel> ImportModel(const ModelOptions& options) {
  absl::crc32c_t checksum{0};
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, ReadModel(options.path, options.import, checksum));
  if (!model.refusals.empty()) return model;
  if (options.recipe) {
    const std::string file = absl::StrCat("quantization file ", Quoted(options.recipe_path));
    if (absl::crc32c_t{options.recipe->model} != checksum) {
      return Invalid(file,
                     " was made for another model, or with other --inputs, --outputs or "
                     "--signature. Run aotc quantize on this one.");
    }
    AOTC_RETURN_IF_ERROR(PrepareToQuantize(model.graph));
    absl::StatusOr<Graph> quantized = QuantizeGraph(model.graph, *options.recipe, options);
    if (!quantized.ok()) return Invalid(file, ": ", quantized.status().message());
    model.graph = *std::move(quantized);
  }
  AOTC_ASSIGN_OR_RETURN(const std::vector<std::string> notes,
                        TakePixels(model.graph, options.pixels));
  model.notes.insert(model.notes.end(), notes.begin(), notes.end());
  return model;
}

absl::StatusOr<Graph> GraphOf(ImportedModel model, const ModelOptions& options) {
  for (const std::string& note : model.notes) {
    std::cerr << Printable(options.path) << ": note: " << Printable(note) << "\n";
  }
  if (!model.refusals.empty()) return Unsupported(DescribeRefusals(model.refusals));
  AOTC_RETURN_IF_ERROR(DumpGraph(options, 0, "import", model.graph));
  return std::move(model.graph);
}

absl::StatusOr<Graph> LoadGraph(const ModelOptions& options) {
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, ImportModel(options));
  return GraphOf(std::move(model), options);
}

absl::StatusOr<std::vector<FiredRewrite>> OptimizeGraph(Graph& graph, const ModelOptions& options) {
  const Progress progress("Optimizing");
  PipelineOptions pipeline = options.pipeline;
  pipeline.minimize_ram = NeedsRamPasses(graph, options);
  absl::Status dumped;
  int step = 0;
  pipeline.dump = [&](std::string_view stage, const Graph& current) {
    dumped.Update(DumpGraph(options, ++step, stage, current));
  };
  AOTC_ASSIGN_OR_RETURN(const auto counts, Optimize(graph, pipeline));
  AOTC_RETURN_IF_ERROR(dumped);

  return ListFired(counts);
}

absl::StatusOr<GeneratedModel> GenerateModel(const Graph& optimized, const ModelOptions& options) {
  const Progress progress("Generating code");
  CodegenOptions codegen = options.codegen;
  codegen.print_program = !options.dump_folder.empty();
  AOTC_ASSIGN_OR_RETURN(GeneratedModel model, GenerateWithinRam(optimized, codegen));
  if (codegen.print_program) {
    constexpr int kLastStep = 99;
    AOTC_RETURN_IF_ERROR(Dump(options, kLastStep, "program", model.program_text));
  }
  AOTC_RETURN_IF_ERROR(CheckFlashLimit(optimized, model, /*code_bytes=*/std::nullopt, options));
  return model;
}

std::vector<FiredRewrite> ScheduleRewrites(const GeneratedModel& model) {
  return ListFired(
      {{kReorderLayers, model.reordered_layers}, {kFoldOutputLayout, model.folded_outputs}});
}

absl::StatusOr<GeneratedModel> CompileGraph(Graph& graph, const ModelOptions& options) {
  AOTC_RETURN_IF_ERROR(OptimizeGraph(graph, options).status());
  return GenerateModel(graph, options);
}

}  // namespace aotc
