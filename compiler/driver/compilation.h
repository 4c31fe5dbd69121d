// The steps from a model file to generated code, which the commands share.
#ifndef AOTC_COMPILER_DRIVER_COMPILATION_H_
#define AOTC_COMPILER_DRIVER_COMPILATION_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/generated_model.h"
#include "codegen/package/report.h"
#include "compiler/driver/io/samples.h"
#include "compiler/driver/options.h"

namespace aotc {

// Writes the graph as text, if the options ask for that.
absl::Status DumpGraph(const ModelOptions& options, int step, std::string_view stage,
                       const Graph& graph);

absl::StatusOr<Graph> QuantizeGraph(const Graph& prepared, const Recipe& recipe,
                                    const ModelOptions& options);

// The graph is quantized and takes pixels if the options ask for that, unless there are refusals.
absl::StatusOr<ImportedModel> ImportModel(const ModelOptions& options);

// Prints the importer's notes. Fails with all of its refusals, if it has any.
absl::StatusOr<Graph> GraphOf(ImportedModel model, const ModelOptions& options);

// ImportModel, then GraphOf.
absl::StatusOr<Graph> LoadGraph(const ModelOptions& options);

absl::StatusOr<std::vector<FiredRewrite>> OptimizeGraph(Graph& graph, const ModelOptions& options);

// Fails if the result is past the limit on RAM, or its weights past that on flash.
absl::StatusOr<GeneratedModel> GenerateModel(const Graph& optimized, const ModelOptions& options);

// The passes that fired while the code was generated.
std::vector<FiredRewrite> ScheduleRewrites(const GeneratedModel& model);

// OptimizeGraph, then GenerateModel.
absl::StatusOr<GeneratedModel> CompileGraph(Graph& graph, const ModelOptions& options);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_COMPILATION_H_
