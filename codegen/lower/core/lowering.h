// The state that all lowerings share: which view holds each value, and the program so far.
#ifndef AOTC_CODEGEN_LOWER_CORE_LOWERING_H_
#define AOTC_CODEGEN_LOWER_CORE_LOWERING_H_

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "codegen/options.h"
#include "codegen/program/program.h"
#include "codegen/xnnpack/kernel_table.h"
#include "compiler/ir/graph.h"

namespace aotc::codegen {

// What a kernel needs of a view.
enum class Layout {
  kAny,
  kChannels,  // The last axis is adjacent in memory.
  kRuns,      // So is the last axis whose extent is not 1.
  kDense,
};

class Lowering {
 public:
  Lowering(const Graph& graph, const CodegenOptions& options);

  // The error lists every node that has no kernel.
  absl::StatusOr<Program> Run() &&;
  // For a Routine. The first `carried` inputs are variables, which the outputs then replace.
  absl::StatusOr<Program> RunAsRoutine(size_t carried) &&;

  const CodegenOptions& options() const { return options_; }
  const Target& target() const { return *options_.target; }
  // Whether more code or weights are a fair price for speed.
  bool may_grow() const { return options_.goal != Goal::kSize && !target().core->scarce_flash; }

  // Whether a layer may add a large temporary to be quicker.
  bool may_spend_ram() const { return options_.goal == Goal::kSpeed && !target().MayLackFpu(); }

  // Whether each layer may have code of its own.
  bool may_specialize() const { return may_grow() && target().core->code_per_shape; }

  // For the node being lowered.
  std::optional<int64_t> scratch_limit() const;
  bool may_shrink_tiles() const { return options_.small_tile_layers.contains(node_->name()); }

  // What an input of a fusion's body stands for. Any other value stands for itself.
  Value Outer(Value value) const;

  // Where a value is. Copies it, once, if it is not laid out as needed.
  View Read(Value value, Layout layout = Layout::kAny);
  View Read(Value value, const Shape& shape, Layout layout);
  // The same without a copy, in any shape that has its elements in order.
  View Held(Value value);

  // Where to compute a value: straight into an output or a concatenation if the layout allows.
  View Write(Value value, Layout layout);
  View Write(Value value, const Shape& shape, Layout layout);
  // Where it would best be, in any shape that has its elements in order.
  std::optional<View> Offered(Value value) const;
  // Write, for an elementwise kernel. Reshapes its operands if that lets it write in that place.
  void AppendResult(Value value, std::vector<View>& operands);
  // Where a concatenation, pad or output gathers its inputs.
  View Destination(const Node& node) const { return destinations_.at(&node); }
  void Define(Value value, View view) { views_[Outer(value)] = std::move(view); }

  View Temporary(DType dtype, Shape shape);
  View Weights(std::string_view bytes);
  View Weights(const Tensor& tensor);
  // False for the caller's buffers, which may end at an unmapped page.
  bool MayOverread(const View& view) const;

  Storage storage(const View& view) const { return program_.buffers[view.buffer].storage; }

  // A layer that is named after the node being lowered.
  Layer MakeLayer(std::string kernel, std::string_view header, Call call) const;
  // These return the layer until the next is added.
  Layer& Append(Layer layer) { return program_.layers.emplace_back(std::move(layer)); }
  Layer& AddLayer(std::string kernel, std::string_view header, Call call) {
    return Append(MakeLayer(std::move(kernel), header, std::move(call)));
  }
  // Tells the layer about a microkernel that it calls, and names the layer's kernel after it.
  static void Uses(Layer& layer, const XnnpackKernel& kernel);

  absl::Status LowerNode(const Node& node);

  // Returns the name of its function.
  std::string AddRoutine(Routine routine);
  void AddCustomFunction(std::string name) { program_.custom_functions.insert(std::move(name)); }

  // Whether many dense layers use this one's filter with other biases or scales.
  bool RepacksOften(const Node& dense) const;

  // Kernels already instantiated, which cost no more code.
  std::set<std::string>& instantiated() { return instantiated_; }

 private:
  void ChooseDestinations();
  void Offer(Value value, const View& view);
  void OfferThroughMove(const Node& move, const View& place);
  View NewBuffer(Buffer buffer, DType dtype, Shape shape);
  absl::StatusOr<Program> LowerGraph(int64_t first_port, size_t carried);
  View NewVariable(const std::string& name, const TensorType& type);
  View DeclareVariable(const std::string& name, const TensorType& type, std::string_view initial);
  void DeclareHistories();
  void WriteVariables();

  const Graph& graph_;
  const CodegenOptions& options_;
  Program program_;
  const Node* node_ = nullptr;
  absl::flat_hash_map<Value, View> views_;
  absl::flat_hash_map<Value, View> offers_;
  absl::flat_hash_map<const Node*, View> destinations_;
  std::multimap<size_t, int> weights_by_hash_;
  std::map<std::string, View> variables_;
  // Nodes that histories stand for. Each may have a way to lower it instead.
  absl::flat_hash_map<const Node*, std::function<void()>> replaced_;
  std::vector<std::function<void()>> ring_writes_;
  absl::flat_hash_map<const Node*, View> carried_;  // By the output that replaces each.
  // The ports of fusions, and the values outside that they stand for.
  absl::flat_hash_map<Value, Value> outer_values_;
  absl::flat_hash_map<const char*, std::vector<const Node*>> dense_layers_;  // By their filter.
  std::set<std::string> instantiated_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CORE_LOWERING_H_
