#include <iostream>
#include <optional>
#include <utility>

#include "compiler/driver/commands/commands.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/execute/program.h"
#include "compiler/driver/execute/random_samples.h"
#include "compiler/driver/execute/reference.h"
#include "compiler/driver/execute/window_judge.h"
#include "compiler/driver/io/console.h"
#include "compiler/ir/boundary.h"
#include "compiler/ir/names.h"

namespace aotc {
namespace {

std::optional<size_t> FirstMismatch(const Samples& found, const Samples& expected,
                                    size_t first_port, const ErrorLimits& limits) {
  for (size_t port = first_port; port < expected[0].size(); ++port) {
    if (!Compare(found, expected, port, limits).tolerable) return port;
  }
  return std::nullopt;
}

// Prints a row for each output, and says whether all are within their limits.
bool Report(std::string_view judge, const std::vector<Port>& ports, const Samples& found,
            const Samples& expected, const ErrorLimits& limits) {
  std::vector<std::vector<std::string>> rows;
  bool all_tolerable = true;
  for (size_t i = 0; i < ports.size(); ++i) {
    const Difference difference = Compare(found, expected, i, limits);
    rows.push_back({difference.tolerable ? "ok" : "MISMATCH", ports[i].name, difference.text});
    all_tolerable &= difference.tolerable;
  }
  std::cout << "Against " << judge << ", over " << found.size()
            << (found.size() == 1 ? " run\n" : " runs\n") << Table(rows, 2);
  return all_tolerable;
}

// Looks for the cause of a mismatch between generated code and the reference.
struct Diagnosis {
  const ModelOptions& options;
  const ProgramOptions& program;
  const Tolerance& tolerance;
  const Samples& inputs;
  const Samples& reference;
  const ErrorLimits& limits;  // Of the reference.

  // Makes every node's results outputs too, and returns the nodes in the order of the new outputs.
  static std::vector<const Node*> ExposeLayers(Graph& graph) {
    std::vector<Value> values;
    for (const Node& node : graph.nodes()) {
      if (node.As<Constant>() || node.As<Input>() || node.As<ReadState>()) continue;
      for (int i = 0; i < std::ssize(node.types()); ++i) values.push_back(node.result(i));
    }
    std::vector<const Node*> layers;
    for (const Value value : values) {
      graph.AddOutput(absl::StrCat("layer_", layers.size()), value);
      layers.push_back(value.node);
    }
    return layers;
  }

  // Runs the layers of `graph` as generated code, rewritten first if `optimize` is set.
  absl::StatusOr<std::optional<std::string>> FirstDifferingLayer(const Graph& graph,
                                                                 bool optimize) const {
    Graph exposed = graph.Clone();
    const std::vector<const Node*> layers = ExposeLayers(exposed);
    AOTC_ASSIGN_OR_RETURN(const Samples expected, RunReference(exposed, inputs));
    Graph rewritten = exposed.Clone();
    if (optimize) AOTC_RETURN_IF_ERROR(OptimizeGraph(rewritten, options).status());
    AOTC_ASSIGN_OR_RETURN(const GeneratedModel model, GenerateModel(rewritten, options));
    AOTC_ASSIGN_OR_RETURN(const Samples found, RunGenerated(model, inputs, options, program));

    ErrorLimits layer_limits(expected, tolerance);
    AOTC_RETURN_IF_ERROR(layer_limits.WidenToCover(exposed, inputs, found, expected));
    const size_t first = graph.outputs().size();
    const std::optional<size_t> port = FirstMismatch(found, expected, first, layer_limits);
    if (!port) return std::nullopt;
    const Node& layer = *layers[*port - first];
    return absl::StrCat("The first layer that differs is ", Quoted(layer.name()), " (",
                        layer.op().name(), ", ", ToString(expected[0][*port].type()),
                        "): ", Compare(found, expected, *port, layer_limits).text, ".");
  }

  absl::StatusOr<bool> Agrees(const Graph& graph) const {
    AOTC_ASSIGN_OR_RETURN(const Samples results, RunReference(graph, inputs));
    return !FirstMismatch(results, reference, 0, limits);
  }

  absl::StatusOr<std::string> BlameRewrite(const Graph& source,
                                           const std::vector<FiredRewrite>& rewrites) const {
    for (const FiredRewrite& rewrite : rewrites) {
      ModelOptions without = options;
      if (without.pipeline.enabled.erase(rewrite.name) == 0) {
        without.pipeline.disabled.insert(rewrite.name);
      }
      Graph graph = source.Clone();
      if (!OptimizeGraph(graph, without).ok()) continue;  // A required pass.
      AOTC_ASSIGN_OR_RETURN(const bool mended, Agrees(graph));
      if (mended) return absl::StrCat("The results match without the pass ", rewrite.name, ".");
    }
    return "The rewrites change the results, but no single pass does.";
  }

  absl::StatusOr<std::string> Explain(const Graph& source, const Graph& optimized,
                                      const std::vector<FiredRewrite>& rewrites) const {
    AOTC_ASSIGN_OR_RETURN(const bool rewrites_hold, Agrees(optimized));
    AOTC_ASSIGN_OR_RETURN(const std::optional<std::string> layer,
                          FirstDifferingLayer(rewrites_hold ? optimized : source, !rewrites_hold));
    if (rewrites_hold) {
      return layer.value_or(
          "Each layer matches when it runs whole and apart, so the cause is in fusion, splitting "
          "or the memory plan.");
    }
    AOTC_ASSIGN_OR_RETURN(const std::string blame, BlameRewrite(source, rewrites));
    return layer ? absl::StrCat(*layer, " ", blame) : blame;
  }
};

// Exposing every layer takes far more RAM, and must not overwrite the user's dumps.
ModelOptions ForDiagnosis(ModelOptions options) {
  options.codegen.ram_limit.reset();
  options.flash_limit.reset();
  options.dump_folder.clear();
  return options;
}

absl::StatusOr<Samples> LoadInputs(const ValidateOptions& validate, const Graph& graph,
                                   const Target& target) {
  if (validate.inputs.empty() && validate.expected.empty()) {
    // A stream fills its window twice, so that every ring wraps.
    const std::optional<Streaming>& streaming = graph.annotations().streaming;
    const int64_t runs = validate.runs + (streaming ? 2 * streaming->calls_in_window() : 0);
    return TestSamples(graph, target, static_cast<int>(runs), validate.seed);
  }
  AOTC_ASSIGN_OR_RETURN(LoadedSamples loaded,
                        LoadSamples(validate.inputs, InputPorts(graph), "--input"));
  return std::move(loaded.samples);
}

absl::StatusOr<Samples> LoadExpected(const ValidateOptions& validate, const Graph& graph,
                                     size_t runs) {
  AOTC_ASSIGN_OR_RETURN(LoadedSamples expected,
                        LoadSamples(validate.expected, OutputPorts(graph), "--expected"));
  if (expected.samples.size() != runs) {
    return Invalid("--input has ", runs, " runs, but --expected has ", expected.samples.size());
  }
  return std::move(expected.samples);
}

}  // namespace

absl::Status ValidateCommand(const ModelOptions& options, const ProgramOptions& program,
                             const ValidateOptions& validate) {
  AOTC_ASSIGN_OR_RETURN(const Graph source, LoadGraph(options));
  Graph optimized = source.Clone();
  AOTC_ASSIGN_OR_RETURN(const auto rewrites, OptimizeGraph(optimized, options));
  const bool streams = options.pipeline.stream.has_value();
  if (streams ? !DifferOnlyInFrames(source, optimized)
              : PortTypes(optimized) != PortTypes(source)) {
    return WrongCall(
        "a pass changed the types of the inputs or outputs, so there is nothing to "
        "compare them with. Validate without --enable-pass.");
  }
  AOTC_ASSIGN_OR_RETURN(const Samples calls, LoadInputs(validate, streams ? optimized : source,
                                                        *options.codegen.target));
  Samples expected;
  if (!validate.expected.empty()) {
    AOTC_ASSIGN_OR_RETURN(expected, LoadExpected(validate, optimized, calls.size()));
  }
  std::optional<WindowJudge> windows;
  if (streams) windows.emplace(source, optimized, calls);
  const Graph& judge = streams ? windows->graph() : source;
  const Samples& inputs = streams ? windows->windows() : calls;

  AOTC_ASSIGN_OR_RETURN(const GeneratedModel model, GenerateModel(optimized, options));
  ReferenceRun meanwhile(judge, inputs);  // It takes about as long as the build.
  AOTC_ASSIGN_OR_RETURN(Samples found, RunGenerated(model, calls, options, program));
  if (streams) found = windows->Judged(found);
  if (streams && !expected.empty()) expected = windows->Judged(expected);

  const absl::StatusOr<Samples> reference = meanwhile.Finish();
  Tolerance tolerance = validate.tolerance;
  tolerance.of_largest = !reference.ok() || DefaultTolerance(*options.codegen.target).of_largest;
  ErrorLimits limits(reference.ok() ? *reference : expected, tolerance);
  if (reference.ok()) {
    const Progress progress("Measuring how much rounding matters");
    AOTC_RETURN_IF_ERROR(limits.WidenToCover(judge, inputs, found, *reference));
    if (!expected.empty())
      AOTC_RETURN_IF_ERROR(limits.WidenToCover(judge, inputs, found, expected));
  } else {  // It cannot run a custom op.
    const std::string cause = absl::StrCat("no reference result: ", reference.status().message());
    if (expected.empty()) return Invalid(cause, ". Pass --input and --expected instead.");
    std::cerr << Printable(options.path) << ": note: " << Printable(cause) << "\n";
  }

  const bool as_expected =
      expected.empty() || Report("the expected outputs", model.outputs, found, expected, limits);
  if (reference.ok() &&
      !Report(streams ? "the reference evaluator on whole windows" : "the reference evaluator",
              model.outputs, found, *reference, limits)) {
    if (streams) {
      return Invalid(
          "the stream differs from the reference. Validate without --stream to see "
          "whether a layer is the cause.");
    }
    const ModelOptions unlimited = ForDiagnosis(options);
    const absl::StatusOr<std::string> cause =
        Diagnosis{unlimited, program, tolerance, inputs, *reference, limits}.Explain(
            source, optimized, rewrites);
    return Invalid("the generated code differs from the reference. ",
                   cause.ok()
                       ? *cause
                       : absl::StrCat("Looking for the layer failed: ", cause.status().message()));
  }
  if (!as_expected) return Invalid("the generated code differs from the expected outputs");
  return absl::OkStatus();
}

}  // namespace aotc
