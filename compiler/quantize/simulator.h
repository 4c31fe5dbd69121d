// Runs a prepared graph in floats on the user's samples, and lets a caller watch or round its
// tensors.
#ifndef AOTC_COMPILER_QUANTIZE_SIMULATOR_H_
#define AOTC_COMPILER_QUANTIZE_SIMULATOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "compiler/eval/evaluator.h"
#include "compiler/quantize/float_layer.h"

namespace aotc {

class Simulator {
 public:
  // Sees the operands of each op, and its first result before its limits.
  using Watcher = absl::FunctionRef<void(const Node&, InputTensors, const Tensor&)>;
  // Sees the results of each op, and may change them.
  using Editor = absl::FunctionRef<void(const Node&, absl::Span<Tensor>)>;

  explicit Simulator(const Graph& prepared);

  const FloatLayer& layer(const Node& node) const { return layers_.at(&node); }
  void SetWeights(const Node& layer, const Tensor& filter, const Tensor& bias);
  void SetTable(const Node& embedding, const Tensor& table) { tables_[&embedding] = table; }

  absl::Status Watch(InputTensors inputs, State& state, Watcher watch) const;
  // The first ops take their results from `known`.
  absl::Status Run(InputTensors inputs, State& state, Editor edit,
                   absl::Span<const std::vector<Tensor>> known = {}) const;

 private:
  void ComputeUnlimited(const Node& node, InputTensors in, absl::Span<Tensor> out) const;

  const Graph& graph_;
  absl::flat_hash_map<const Node*, FloatLayer> layers_;
  absl::flat_hash_map<const Node*, Tensor> tables_;
};

// Samples are read again for each sweep, so that memory does not grow with their number.
struct SampleSource {
  int64_t count;
  std::function<absl::StatusOr<std::vector<Tensor>>(int64_t index)> read;
  std::function<void(std::string_view activity, int64_t done, int64_t total)> progress = nullptr;
};

// Work on one sample, which may run beside others. Each run of the graph that it makes has a state
// of its own, by any number. What it returns is called in the order of the samples, so that sums do
// not depend on the number of cores.
using SampleJob = absl::FunctionRef<absl::StatusOr<std::function<void()>>(
    int64_t index, InputTensors inputs, std::map<int, State>& states)>;

// Takes at most `most` samples: the first if the graph has state, and otherwise an even spread.
absl::Status Sweep(const Graph& graph, const SampleSource& samples, int64_t most,
                   std::string_view activity, SampleJob job);

}  // namespace aotc

#endif  // AOTC_COMPILER_QUANTIZE_SIMULATOR_H_
