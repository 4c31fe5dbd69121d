#include "compiler/driver/commands/commands.h"

#include <iostream>
#include <utility>

#include "codegen/package/blob.h"
#include "codegen/package/projects.h"
#include "codegen/variants.h"
#include "compiler/driver/budgets.h"
#include "compiler/driver/compilation.h"
#include "compiler/driver/execute/accuracy.h"
#include "compiler/driver/execute/harness_glue.h"
#include "compiler/driver/execute/program.h"
#include "compiler/driver/execute/random_samples.h"
#include "compiler/driver/execute/reference.h"
#include "compiler/driver/io/console.h"
#include "compiler/driver/summary.h"
#include "compiler/import/graphdef/importer.h"
#include "compiler/import/onnx/importer.h"
#include "compiler/import/tflite/tflite_importer.h"

namespace aotc {
namespace {

std::string FullPath(const fs::path& path) {
  std::error_code error;
  const fs::path full = fs::weakly_canonical(path, error);
  return Printable((error ? path : full).string());
}

absl::StatusOr<Files> StandaloneHarness(const GeneratedModel& model, const CodegenOptions& options,
                                        const Graph& judge) {
  constexpr int kRuns = 2;  // Each takes flash on the board.
  const Samples inputs = TestSamples(judge, *options.target, kRuns, ValidateOptions().seed);
  AOTC_ASSIGN_OR_RETURN(const Samples expected, RunReference(judge, inputs));
  ErrorLimits limits(expected, DefaultTolerance(*options.target));
  AOTC_RETURN_IF_ERROR(limits.Widen(judge, inputs));
  Files files = HarnessFiles(model, options, inputs.size());
  // Only aotc's own programs use these, and an IDE would build them.
  for (const char* file : {"run.cc", "count.cc", "mps2_startup.c", "riscv_startup.c"})
    files.erase(absl::StrCat(kHarnessFolder, file));
  files[absl::StrCat(kHarnessFolder, "samples.c")] =
      BlobArray({kInputsSymbol, SampleBytes(inputs)}) +
      BlobArray({kExpectedSymbol, ExpectedBytes(expected, limits)});
  return files;
}

absl::StatusOr<std::string> SharedLibrary(const GeneratedModel& model, const ModelOptions& options,
                                          const ProgramOptions& program_options) {
  const Target& target = *options.codegen.target;
  if (target.platform.bare_metal()) {
    return WrongCall("--shared-library needs an operating system, and ", target.name, " has none");
  }
  AOTC_ASSIGN_OR_RETURN(const Program program,
                        Program::Build(model, {.shared = true}, options, program_options));
  return ReadFile(program.path());
}

struct Compiled {
  GeneratedModel model;
  std::vector<FiredRewrite> rewrites;
  Files reports = {};  // Of its variants.
};

absl::StatusOr<Compiled> CompileForOneTarget(Graph& graph, const ModelOptions& options) {
  AOTC_ASSIGN_OR_RETURN(auto rewrites, OptimizeGraph(graph, options));
  AOTC_ASSIGN_OR_RETURN(GeneratedModel model, GenerateModel(graph, options));
  for (const FiredRewrite& rewrite : ScheduleRewrites(model)) rewrites.push_back(rewrite);
  return Compiled{std::move(model), std::move(rewrites)};
}

// Leaves `graph` as it is rewritten for the first.
absl::StatusOr<Compiled> CompileForSeveralTargets(Graph& graph, const ModelOptions& options,
                                                  const Origin& origin) {
  const Graph source = std::move(graph);
  Compiled library;
  std::vector<Variant> variants;
  for (const ModelOptions& each : options.variants) {
    const std::string_view target = each.codegen.target->name;
    Graph own = source.Clone();
    absl::StatusOr<Compiled> compiled = CompileForOneTarget(own, each);
    if (!compiled.ok()) return Invalid("for ", target, ": ", compiled.status().message());
    auto& [model, rewrites, unused] = *compiled;
    for (auto& [name, text] : ReportFiles(model, each.codegen, own, rewrites, origin, {})) {
      library.reports[absl::StrCat("reports/", target, "/", name)] = std::move(text);
    }
    if (variants.empty()) {
      graph = std::move(own);
      library.rewrites = rewrites;
    }
    variants.push_back({each.codegen, std::move(model)});
  }
  library.model = CombineVariants(std::move(variants), options.codegen);
  return library;
}

void PrintOps(std::string_view format, const std::vector<SupportedOp>& ops) {
  Rows rows;
  for (const SupportedOp& op : ops) rows.push_back({op.name, op.limits});
  std::cout << format << "\n" << Table(rows, 2);
}

}  // namespace

absl::Status CompileCommand(const ModelOptions& options, const CompileOptions& compile) {
  const std::string& name = options.codegen.name;
  if (!compile.project.empty() && !options.variants.empty()) {
    return WrongCall("--project takes one target. Leave it out, or compile for one target.");
  }
  const auto project = FindProject(compile.project, options.codegen, compile.with_harness);
  if (!project.ok()) return WrongCall(project.status().message());
  auto destination = Destination::ForCode(compile.folder.empty() ? name : compile.folder, name);
  if (*project) destination.names.clear();  // It writes other files, which Write checks.
  AOTC_RETURN_IF_ERROR(destination.Check(options.writing));
  AOTC_ASSIGN_OR_RETURN(Graph graph, LoadGraph(options));
  const Graph source = compile.with_harness ? graph.Clone() : Graph();
  const Origin origin = {fs::path(options.path).filename().string(), compile.flags};
  AOTC_ASSIGN_OR_RETURN(Compiled compiled, options.variants.empty()
                                               ? CompileForOneTarget(graph, options)
                                               : CompileForSeveralTargets(graph, options, origin));
  GeneratedModel& model = compiled.model;
  AOTC_ASSIGN_OR_RETURN(const auto code_bytes, CodeBytesWithinLimit(graph, model, options));
  Files files = ReportFiles(model, options.codegen, graph, compiled.rewrites, origin, code_bytes);
  files.merge(compiled.reports);
  if (compile.with_harness) {
    // The source graph is the judge, unless a pass has changed what the model takes or gives.
    const Graph& judge = PortTypes(source) == PortTypes(graph) ? source : graph;
    AOTC_ASSIGN_OR_RETURN(Files harness, StandaloneHarness(model, options.codegen, judge));
    files.merge(harness);
  }
  if (compile.shared_library) {
    AOTC_ASSIGN_OR_RETURN(files[absl::StrCat("lib", name, ".so")],
                          SharedLibrary(model, options, compile.program));
  }
  const std::string summary = DescribePorts(graph) + DescribeCost(model, code_bytes);
  graph = Graph();  // Its constants go before any earlier weights are read back.
  files.merge(PackageSources(std::move(model), options.codegen, options.weights, *project));

  AOTC_RETURN_IF_ERROR(destination.Write(std::move(files), options.writing));
  std::cout << "Wrote " << FullPath(destination.folder) << " for " << options.codegen.target->name
            << "\n"
            << summary << name
            << ".h shows how to call it, and report.html where the memory goes.\n";
  return absl::OkStatus();
}

absl::Status RunCommand(const ModelOptions& options, const ProgramOptions& program,
                        const RunOptions& run) {
  const bool writes = !run.folder.empty() || run.labels.empty();
  const Destination destination = {.folder = run.folder.empty() ? "." : run.folder,
                                   .flag = "--output-dir",
                                   .manifest = ".aotc-results",
                                   .series = IsOutputFileName};
  if (writes) AOTC_RETURN_IF_ERROR(destination.Check(options.writing));
  AOTC_ASSIGN_OR_RETURN(Graph graph, LoadGraph(options));
  // Only the rewritten graph takes a stream.
  if (!run.reference || options.pipeline.stream) {
    AOTC_RETURN_IF_ERROR(OptimizeGraph(graph, options).status());
  }
  AOTC_ASSIGN_OR_RETURN(const LoadedSamples inputs,
                        LoadSamples(run.inputs, InputPorts(graph), "--input"));
  std::vector<Port> ports = OutputPorts(graph);
  std::vector<int64_t> labels;
  if (!run.labels.empty()) {
    AOTC_ASSIGN_OR_RETURN(labels, LoadLabels(run.labels, ports[0], std::ssize(inputs.samples)));
  }
  Samples outputs;
  if (run.reference) {
    AOTC_ASSIGN_OR_RETURN(outputs, RunReference(graph, inputs.samples));
  } else {
    AOTC_ASSIGN_OR_RETURN(const GeneratedModel model, GenerateModel(graph, options));
    AOTC_ASSIGN_OR_RETURN(outputs, RunGenerated(model, inputs.samples, options, program));
  }
  if (run.dequantize) Dequantize(outputs, ports);
  if (writes) {
    AOTC_RETURN_IF_ERROR(
        destination.Write(OutputFiles(outputs, ports, inputs.run_axis), options.writing));
    Rows rows;
    for (const Port& port : ports) {
      rows.push_back({OutputFileName(rows.size()), port.name, ToString(port.type)});
    }
    std::cout << "Wrote " << FullPath(destination.folder) << "\n" << Table(rows, 2);
  }
  if (!labels.empty()) std::cout << DescribeAccuracy(outputs, labels);
  return absl::OkStatus();
}

void ListTargetsCommand() {
  Rows rows = {{"host", absl::StrCat("this machine: ", FindTarget("host")->name)}};
  for (const Target& target : AllTargets()) {
    rows.push_back({std::string(target.name), std::string(target.description)});
  }
  std::cout << Table(rows);
}

void ListOpsCommand() {
  PrintOps("TFLite", SupportedTfliteOps());
  PrintOps("GraphDef", SupportedGraphDefOps());
  PrintOps("ONNX", SupportedOnnxOps());
}

void ListPassesCommand() {
  Rows rows;
  for (const PassInfo& pass : ListPasses()) {
    rows.push_back(
        {std::string(pass.name), std::string(Name(pass.kind)), std::string(pass.summary)});
  }
  std::cout << Table(rows);
}

}  // namespace aotc
