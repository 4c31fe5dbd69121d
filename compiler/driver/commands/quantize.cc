#include <algorithm>
#include <cmath>
#include <iostream>
#include <map>

#include "absl/strings/str_format.h"
#include "compiler/driver/commands/commands.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/io/model_file.h"
#include "compiler/driver/summary.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"
#include "compiler/ops/fusion.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/quantize/prepare.h"

namespace aotc {
namespace {

// A graph from what the user's files hold to the float model's inputs.
absl::StatusOr<Graph> InputStage(const Graph& model, const PixelOptions& pixels) {
  Graph stage;
  for (const Node* input : model.inputs())
    stage.AddOutput(input->name(), stage.AddInput(input->name(), input->type()));
  stage.Annotate(model.annotations());
  AOTC_RETURN_IF_ERROR(TakePixels(stage, pixels).status());
  return stage;
}

absl::StatusOr<Calibration> CalibrateOnFiles(const Graph& prepared, const ModelOptions& options,
                                             const QuantizeOptions& quantize) {
  AOTC_ASSIGN_OR_RETURN(const Graph stage, InputStage(prepared, options.pixels));
  AOTC_ASSIGN_OR_RETURN(SampleFiles files,
                        SampleFiles::Open(quantize.inputs, InputPorts(stage), "--input"));
  const auto read = [&](int64_t index) -> absl::StatusOr<std::vector<Tensor>> {
    AOTC_ASSIGN_OR_RETURN(const std::vector<Tensor> sample, files.Read(index));
    for (size_t i = 0; i < sample.size(); ++i) {
      if (!IsFloat(sample[i].type().element)) continue;
      const absl::Span<const float> values = sample[i].data<float>();
      const auto* bad = std::ranges::find_if(values, [](float x) { return !std::isfinite(x); });
      if (bad == values.end()) continue;
      return Invalid(quantize.inputs[i], ": sample ", index, " has ",
                     std::isnan(*bad) ? "NaN" : "an infinity",
                     ". Calibration needs finite values, so leave such samples out.");
    }
    return Evaluate(stage, sample);
  };
  const Progress progress("Calibrating");
  const auto show = [&](std::string_view activity, int64_t done, int64_t total) {
    progress.Show(activity, done, total);
  };
  return Calibrate(prepared, {files.runs(), read, show}, quantize.calibration);
}

std::string DescribeLosses(const Calibration& calibration) {
  const auto columns = [](const auto& total, const auto& own) {
    return absl::StrFormat("%6s %6s", total, own);
  };
  const auto figure = [](double snr) { return absl::StrFormat("%.1f", snr); };
  Rows rows = {{columns("total", "own"), "type", "layer"}};
  for (const LayerLoss& layer : calibration.layers) {
    rows.push_back({columns(figure(layer.snr), figure(layer.own_snr)),
                    std::string(Name(layer.dtype)), layer.key});
  }
  return "SNR in dB by layer, the worst first: in total, and from its own rounding\n" +
         Table(rows, 2);
}

// Conversions and moves are left out, since they only serve the others.
std::string DescribeFloats(const Graph& optimized) {
  constexpr size_t kMostNames = 3;
  std::map<std::string, std::vector<std::string>> names;  // By op.
  for (const Node* node : AllNodes(optimized)) {
    const bool computes = node->op().evaluable() && !node->inputs().empty() &&
                          !IsAnyOf<Convert, Reshape, Transpose, Slice, Concat, Pad, Broadcast,
                                   Gather, DynamicUpdateSlice>(node);
    if (node->As<ReadState>() && IsFloat(node->result())) {
      names["state"].push_back(node->As<ReadState>()->variable);
    } else if (computes &&
               std::ranges::any_of(node->inputs(), [](Value x) { return IsFloat(x); })) {
      names[std::string(KindName(*node))].emplace_back(FirstName(node->name()));
    }
  }
  Rows rows;
  for (const auto& [op, all] : names)
    rows.push_back({absl::StrCat(all.size(), " ", op), FirstFewQuoted(all, kMostNames)});
  return rows.empty() ? "No layer computes in float\n" : "These stay float\n" + Table(rows, 2);
}

// Limits are left to the build, so that the figures show even where the float model breaks them.
absl::StatusOr<std::vector<std::string>> CostRow(std::string_view title, Graph& graph,
                                                 ModelOptions options) {
  options.codegen.ram_limit = options.flash_limit = std::nullopt;
  options.dump_folder.clear();
  AOTC_RETURN_IF_ERROR(TakePixels(graph, options.pixels).status());
  AOTC_ASSIGN_OR_RETURN(const GeneratedModel model, CompileGraph(graph, options));
  return std::vector<std::string>{std::string(title), WithCommas(std::ssize(model.weights)),
                                  WithCommas(TotalRamBytes(model)),
                                  WithCommas(std::llround(model.cycles))};
}

}  // namespace

absl::Status QuantizeCommand(const ModelOptions& options, const QuantizeOptions& quantize) {
  if (options.recipe)
    return WrongCall("aotc quantize writes its file to -o, and takes no --quantization");
  const fs::path file =
      quantize.path.empty() ? options.codegen.name + ".quantization" : quantize.path;
  const Destination destination = Destination::ForFile(file, "-o");
  AOTC_RETURN_IF_ERROR(destination.Check(options.writing));
  absl::crc32c_t checksum{0};
  AOTC_ASSIGN_OR_RETURN(ImportedModel imported, ReadModel(options.path, options.import, checksum));
  AOTC_ASSIGN_OR_RETURN(Graph source, GraphOf(std::move(imported), options));
  Graph prepared = source.Clone();
  AOTC_RETURN_IF_ERROR(PrepareToQuantize(prepared));
  AOTC_ASSIGN_OR_RETURN(Calibration calibration, CalibrateOnFiles(prepared, options, quantize));
  calibration.recipe.model = static_cast<uint32_t>(checksum);

  AOTC_ASSIGN_OR_RETURN(Graph quantized, QuantizeGraph(prepared, calibration.recipe, options));
  Rows costs = {
      {std::string(options.codegen.target->name), "flash for weights", "RAM", "estimated cycles"}};
  AOTC_ASSIGN_OR_RETURN(costs.emplace_back(), CostRow("float", source, options));
  AOTC_ASSIGN_OR_RETURN(costs.emplace_back(), CostRow("quantized", quantized, options));
  AOTC_RETURN_IF_ERROR(destination.WriteOne(FormatRecipe(calibration.recipe), options.writing));

  std::cout << DescribeLosses(calibration) << DescribeFloats(quantized) << "Wrote "
            << Printable(fs::absolute(file).string()) << " for --quantization\n"
            << DescribePorts(quantized) << Table(costs, 2)
            << absl::StrFormat(
                   "The worst output has an SNR of %.1f dB on the samples, with %.0f%% of the MACs "
                   "in int16.\n",
                   calibration.snr, 100 * calibration.int16_share);
  constexpr double kPoorSnr = 20;
  if (!quantize.calibration.min_snr && calibration.snr < kPoorSnr) {
    std::cout << "That may change some answers. --min-snr buys accuracy with more int16.\n";
  }
  if (calibration.snr < quantize.calibration.min_snr.value_or(-INFINITY)) {
    std::cerr << Printable(options.path)
              << ": warning: that is under --min-snr, and more int16 would not help\n";
  }
  return absl::OkStatus();
}

}  // namespace aotc
