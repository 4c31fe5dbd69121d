// The state that all lowerings share: which view holds each value, and the program so far.
#ifndef AOTC_CODEGEN_LOWER_LOWERING_H_
#define AOTC_CODEGEN_LOWER_LOWERING_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "codegen/kernel_table.h"
#include "codegen/options.h"
#include "codegen/program/program.h"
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
  bool may_grow() const { return options_.goal != Goal::kSize && !target().Has(kMicrocontroller); }

  // Whether each layer may have code of its own. Only x86 has been timed, where it gains 5%.
  bool may_specialize() const { return may_grow() && target().Has(kSse2); }

  // Where a value is. Copies it, once, if it is not laid out as needed.
  View Read(Value value, Layout layout = Layout::kAny);
  View Read(Value value, const Shape& shape, Layout layout);
  // The same without a copy, in any shape that has its elements in order.
  View Held(Value value);
  bool IsReady(Value value) const { return value.constant() || views_.contains(value); }

  // Where to compute a value: straight into an output or a concatenation if the layout allows.
  View Write(Value value, Layout layout);
  View Write(Value value, const Shape& shape, Layout layout);
  // Where it would best be, in any shape that has its elements in order.
  std::optional<View> Offered(Value value) const;
  // Write, for an elementwise kernel. Reshapes its operands if that lets it write in that place.
  void AppendResult(Value value, std::vector<View>& operands);
  // Where a concatenation, pad or output gathers its inputs.
  View Destination(const Node& node) const { return destinations_.at(&node); }
  void Define(Value value, View view) { views_[value] = std::move(view); }

  View Temporary(DType dtype, Shape shape);
  View Weights(std::string_view bytes);
  View Weights(const Tensor& tensor);
  // False for the caller's buffers, which may end at an unmapped page.
  bool MayOverread(const View& view) const;

  Storage storage(const View& view) const { return program_.buffers[view.buffer].storage; }

  // Adds a layer named after the node being lowered, and returns it until the next is added.
  Layer& AddLayer(std::string kernel, std::string_view header, Call call);
  Layer& last_layer() { return program_.layers.back(); }
  // Makes one layer of the last two, whose rows must correspond.
  void JoinLastLayers();
  // Tells the layer about a microkernel that it calls, and names the layer's kernel after it.
  static void Uses(Layer& layer, const XnnpackKernel& kernel);
  // The node has been computed as part of the one being lowered.
  void Absorb(const Node& node);
  // Leaves an elementwise node for its user to absorb. If other work comes first, or its value is
  // read, it is computed after all.
  void Defer(const Node& node) { deferred_.push_back(&node); }

  // Returns the name of its function.
  std::string AddRoutine(Routine routine);
  void AddCustomFunction(std::string name) { program_.custom_functions.insert(std::move(name)); }

  // Whether many dense layers use this one's filter with other biases or scales.
  bool RepacksOften(const Node& dense);

  // Kernels already instantiated, which cost no more code.
  std::set<std::string>& instantiated() { return instantiated_; }

 private:
  void ChooseDestinations();
  void Offer(Value value, const View& view);
  void OfferThroughMove(const Node& move, const View& place);
  View NewBuffer(Buffer buffer, DType dtype, Shape shape);
  absl::Status LowerNode(const Node& node);
  absl::StatusOr<Program> LowerGraph(int64_t first_port, size_t carried);
  void ComputeDeferred(const Node& node);
  View NewVariable(const std::string& name, const TensorType& type);
  void DeclareVariable(const Node& node);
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
  absl::flat_hash_map<const Node*, View> carried_;   // By the output that replaces each.
  absl::flat_hash_map<Value, bool> repacked_often_;  // By filter.
  std::set<int> absorbed_;
  std::vector<const Node*> deferred_;
  std::set<std::string> instantiated_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_LOWERING_H_
