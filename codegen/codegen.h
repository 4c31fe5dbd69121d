// Turns an optimized graph into C++ and a blob of packed weights.
#ifndef AOTC_CODEGEN_CODEGEN_H_
#define AOTC_CODEGEN_CODEGEN_H_

#include "absl/status/statusor.h"
#include "codegen/generated_model.h"
#include "codegen/options.h"
#include "compiler/ir/graph.h"

namespace aotc {

// The graph must have been through the pipeline's legalization. The error names every node that
// has no kernel, one on each line. If nothing meets the RAM limit, it gives the smallest model.
absl::StatusOr<GeneratedModel> GenerateCode(const Graph& graph, const CodegenOptions& options);

}  // namespace aotc

#endif  // AOTC_CODEGEN_CODEGEN_H_
