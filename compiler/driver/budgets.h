// Meets --ram-limit, --optimize ram and --flash-limit, or says what would.
#ifndef AOTC_COMPILER_DRIVER_BUDGETS_H_
#define AOTC_COMPILER_DRIVER_BUDGETS_H_

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "codegen/generated_model.h"
#include "compiler/driver/options.h"
#include "compiler/ir/graph.h"

namespace aotc {

// Whether to rewrite `source` with PipelineOptions::minimize_ram. Those passes can cost time and
// even RAM, so this tries both ways.
bool NeedsRamPasses(const Graph& source, const ModelOptions& options);

// The code that there would be without a RAM limit, if that fits. Fails if nothing does.
absl::StatusOr<GeneratedModel> GenerateWithinRam(const Graph& optimized,
                                                 const CodegenOptions& options);

// Builds the code, since only a compiler can say how large it is.
absl::StatusOr<int64_t> MeasureCode(const GeneratedModel& model, const ModelOptions& options);

// Without `code_bytes`, it counts only the weights.
absl::Status CheckFlashLimit(const Graph& optimized, const GeneratedModel& model,
                             std::optional<int64_t> code_bytes, const ModelOptions& options);

// Runs a compiler only if there is a limit.
absl::StatusOr<std::optional<int64_t>> CodeBytesWithinLimit(const Graph& optimized,
                                                            const GeneratedModel& model,
                                                            const ModelOptions& options);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_BUDGETS_H_
