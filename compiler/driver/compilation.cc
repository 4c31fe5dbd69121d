#include "compiler/driver/compilation.h"

#include <algorithm>
#include <iostream>
#include <map>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "compiler/driver/budgets.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/model_file.h"
#include "compiler/driver/refusals.h"
#include "compiler/eval/evaluator.h"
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

// By their numbers in the report: "3 of 12 layers (0, 4-5)".
std::string XnnpackLayers(const std::vector<LayerReport>& layers) {
  constexpr size_t kMostRuns = 8;
  const auto uses = [&](size_t i) { return i < layers.size() && layers[i].on_xnnpack; };
  std::vector<std::string> runs;
  int64_t count = 0;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (!uses(i)) continue;
    ++count;
    if (i == 0 || !uses(i - 1)) {
      runs.push_back(absl::StrCat(i));
    } else if (!uses(i + 1)) {
      absl::StrAppend(&runs.back(), "-", i);
    }
  }
  if (count == 0) return "no layers";
  if (runs.size() > kMostRuns) {
    runs.resize(kMostRuns);
    runs.emplace_back("...");
  }
  return absl::StrCat(count, " of ", layers.size(), " layers (", absl::StrJoin(runs, ", "), ")");
}

std::string PortDetails(const Port& port) {
  constexpr size_t kMostLabels = 3;
  const PortNotes& notes = port.notes;
  std::vector<std::string> parts;
  if (port.type.quantized()) {
    parts.push_back(absl::StrFormat("scale %.9g, zero point %d", port.type.element.scale(),
                                    port.type.element.zero_point()));
  }
  if (notes.is_unsigned) parts.emplace_back("unsigned");
  if (!notes.encoding.empty()) parts.push_back(notes.encoding);
  if (!notes.mean.empty()) {
    parts.push_back(absl::StrCat("mean ", absl::StrJoin(notes.mean, ","), ", std ",
                                 absl::StrJoin(notes.deviation, ",")));
  }
  if (!notes.labels.empty()) {
    std::string text = absl::StrCat(notes.labels.size(), " labels: ");
    for (size_t i = 0; i < std::min(kMostLabels, notes.labels.size()); ++i) {
      absl::StrAppend(&text, i == 0 ? "" : ", ", Quoted(notes.labels[i]));
    }
    parts.push_back(notes.labels.size() > kMostLabels ? text + ", ..." : text);
  }
  return absl::StrJoin(parts, "; ");
}

std::string RamDetails(const GeneratedModel& model) {
  std::string text = absl::StrCat(ByteCount(TotalRamBytes(model)),
                                  " in all: ", WithCommas(model.arena_bytes), " of arena");
  if (model.state_bytes > 0)
    absl::StrAppend(&text, ", ", WithCommas(model.state_bytes), " of state");
  if (IoBytes(model) > 0)
    absl::StrAppend(&text, ", ", WithCommas(IoBytes(model)), " of inputs and outputs");
  return text;
}

void AppendStreamRows(const Streaming& streaming, std::vector<std::vector<std::string>>& rows) {
  rows.push_back(
      {"stream", absl::StrCat("each call takes ", WithCommas(streaming.hop), " of the window's ",
                              WithCommas(streaming.window), " frames. A whole window takes ",
                              WithCommas(streaming.window_macs), " MACs")});
  if (streaming.edge_macs > 0) {
    rows.push_back({"", absl::StrCat("frames that padding reaches are computed on each call: ",
                                     WithCommas(streaming.edge_macs), " MACs")});
  }
  for (const WindowedLayers& part : streaming.windowed) {
    rows.push_back(
        {"",
         absl::StrCat(
             Quoted(part.name.substr(0, part.name.find(';'))), " (", part.op,
             ") runs over a window of ", WithCommas(part.frames), " frames kept in state, because ",
             part.reason, ": ", WithCommas(part.macs), " MACs",
             part.layers > 1 ? absl::StrCat(" with the ", part.layers - 1, " after it") : "")});
  }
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

ReferenceRun::ReferenceRun(const Graph& graph, const Samples& inputs)
    : outputs_(std::async(std::launch::async, [&graph, &inputs]() -> absl::StatusOr<Samples> {
        State state;
        Samples outputs;
        for (const std::vector<Tensor>& run : inputs) {
          AOTC_ASSIGN_OR_RETURN(outputs.emplace_back(), Evaluate(graph, run, &state));
        }
        return outputs;
      })) {}

absl::StatusOr<Samples> ReferenceRun::Finish() {
  const Progress progress("Running the reference evaluator");
  return outputs_.get();
}

absl::StatusOr<Samples> RunReference(const Graph& graph, const Samples& inputs) {
  return ReferenceRun(graph, inputs).Finish();
}

std::string DescribePorts(const Graph& graph) {
  std::vector<std::vector<std::string>> rows;
  const auto add = [&](const char* role, const std::vector<Port>& ports) {
    for (const Port& port : ports) {
      const TensorType& type = port.type;
      rows.push_back({role, port.name, absl::StrCat(Name(type.dtype()), ToString(type.shape))});
      if (std::string details = PortDetails(port); !details.empty())
        rows.back().push_back(std::move(details));
    }
  };
  add("input ", InputPorts(graph));
  add("output", OutputPorts(graph));
  return Table(rows, 2);
}

std::string DescribeCost(const GeneratedModel& model, std::optional<int64_t> code_bytes) {
  std::vector<std::vector<std::string>> rows = {
      {"RAM   ", RamDetails(model)},
      {"flash", ByteCount(WeightBytes(model)) + " of weights, plus " +
                    (code_bytes ? ByteCount(*code_bytes) + " of code" : "code (see aotc bench)")},
      {"MACs", absl::StrCat(WithCommas(model.macs), " in ", model.layers.size(), " layers")},
      {"XNNPACK", XnnpackLayers(model.layers)}};
  if (model.streaming) AppendStreamRows(*model.streaming, rows);
  return Table(rows, 2);
}

}  // namespace aotc
