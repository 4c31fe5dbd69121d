// Rewrites an imported graph into the form that the code generator takes. See docs/passes.md.
#ifndef AOTC_COMPILER_PASSES_PIPELINE_H_
#define AOTC_COMPILER_PASSES_PIPELINE_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/graph.h"

namespace aotc {

enum class PassKind {
  kRequired,  // The code generator relies on it, so it cannot be disabled.
  kDefault,
  kOptIn,  // It changes the model's results or its interface.
};
std::string_view Name(PassKind kind);  // "required", "default", "opt-in"

struct PassInfo {
  std::string_view name;
  std::string_view stage;  // The first stage that runs it.
  std::string_view summary;
  PassKind kind;
};

// The code generator carries out the passes of this stage, after the rest.
inline constexpr std::string_view kScheduleStage = "schedule";
inline constexpr char kReorderLayers[] = "reorder-layers";
inline constexpr char kFoldOutputLayout[] = "fold-output-layout";

inline constexpr char kFuseQdqName[] = "fuse-qdq";

struct StreamOptions {
  int64_t axis = 0;                           // Of the input. Negative ones count from the end.
  std::optional<int64_t> hop = std::nullopt;  // Unset: the fewest frames that the strides allow.
};

struct PipelineOptions {
  // Pass names. An unknown name, or a required pass among the disabled, is an error.
  std::set<std::string> disabled = {};
  std::set<std::string> enabled = {};
  // Sees the graph after each stage.
  std::function<void(std::string_view stage, const Graph&)> dump = nullptr;
  // Declines rewrites that gain speed by keeping more tensors alive.
  bool minimize_ram = false;
  // Declines rewrites that would make full floats of weights that can be stored in fewer bits.
  bool small_weights = false;
  // Allows float rewrites that can cancel, overflow or underflow where the source does not.
  bool fast_math = false;
  // Float layers compute in half precision, but for those with these names.
  bool fp16 = false;
  std::set<std::string> fp32_layers = {};
  // The fewest parallel convolutions or dense layers that are combined into one.
  int min_parallel_branches = 2;
  // How many floats the target multiplies at once.
  int float_lanes = 1;
  // Floats may be in software, so each quantized elementwise op gets a loop of its own.
  bool may_lack_fpu = false;
  // Makes the graph take only the new frames of its window. See stream/stream.h.
  std::optional<StreamOptions> stream = std::nullopt;
};

// Rewrites the graph and those nested in it. Returns how often each pass fired, if it did.
absl::StatusOr<std::map<std::string, int64_t>> Optimize(Graph& graph,
                                                        const PipelineOptions& options);

// Runs that one pass, on the graph and those nested in it.
absl::Status FuseQdq(Graph& graph);

// Runs the first stages, which leave each float layer with its final filter, bias and limits. They
// use fast math, since the result is to be quantized.
absl::Status FuseFloatLayers(Graph& graph);

// In the order in which they first run.
std::vector<PassInfo> ListPasses();

// Refuses unknown passes, and those that cannot be disabled.
absl::Status CheckPassNames(const PipelineOptions& options);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_PIPELINE_H_
