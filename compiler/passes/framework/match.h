// Questions that rules ask about a graph. Nothing here edits it.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_MATCH_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_MATCH_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "compiler/ir/graph.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/elementwise.h"
#include "compiler/ops/movement.h"

namespace aotc {

// A node seen as a T. It is false when the node is missing or holds another op.
template <OpDefinition T>
class Match {
 public:
  Match() = default;
  explicit Match(Node* node) : node_(node), op_(node == nullptr ? nullptr : node->As<T>()) {}
  explicit Match(Value result) : Match(result.node) {}

  explicit operator bool() const { return op_ != nullptr; }
  const T* operator->() const { return op_; }
  const T& operator*() const { return *op_; }

  Node* node() const { return node_; }
  Value input(int index = 0) const { return node_->input(index); }
  Value result() const { return node_->result(); }

 private:
  Node* node_ = nullptr;
  const T* op_ = nullptr;
};

template <OpDefinition... T>
bool IsAnyOf(const Node* node) {
  return (... || (node->As<T>() != nullptr));
}

inline bool IsFloat(Value value) { return IsFloat(value.type().element); }
inline bool IsByte(const TensorType& type) {
  return type.dtype() == DType::kI8 || type.dtype() == DType::kU8;
}

// Each result element depends on the operands' elements at its own position alone.
inline bool IsElementwise(const Node* node) {
  return IsAnyOf<Unary, Clamp, Binary, Convert, Lookup, Rescale, Select>(node) ||
         (node->As<Bitcast>() != nullptr && node->type().shape == node->input().shape());
}

// Each result element is one of the operands' elements, and an increasing function applied to them
// all would not change which.
bool PicksElements(const Node* node);

// Takes (x, filter, bias).
inline bool HasFilter(const Node* node) {
  return IsAnyOf<Conv2D, DepthwiseConv2D, TransposedConv2D, Dense>(node);
}
inline bool HasConstantFilter(const Node* node) {
  return HasFilter(node) && node->input(1).constant() != nullptr &&
         node->input(2).constant() != nullptr;
}
// For a node that has a filter: f32 activations with an 8-bit filter.
inline bool IsDynamicRange(const Node* node) {
  return IsFloat(node->input(0)) && !IsFloat(node->input(1));
}

// The operand of `value`, if this Unary makes it.
Value OperandOf(UnaryKind kind, Value value);
// Matches only f32 arithmetic that does not clamp.
Match<Binary> MatchArithmetic(BinaryKind kind, Value value);

// The one number in an f32 constant whose elements are all the same.
std::optional<float> SplatOf(Value value);
// The value for each channel, if this is a finite f32 constant that varies along the last axis
// only.
std::optional<std::vector<float>> PerChannel(Value value, int64_t channels);

// An f32 tensor of this rank with the values along its last axis.
Tensor ChannelTensor(const std::vector<double>& values, int rank);

// For a reshape that only adds or drops axes of extent 1: for each axis of its result, the axis of
// its operand that it is, or -1 where the extent is 1.
std::optional<std::vector<int64_t>> OperandAxes(const Shape& operand, const Shape& result);

// Each node's place in the order of the graph, by id.
std::vector<int> Positions(const Graph& graph);

// Null unless the op has one.
const ResultSpec* ResultSpecOf(const Op& op);
Op WithResultSpec(const Op& op, const ResultSpec& output);
// `first`, with limits that do what its own and then those of `second` do.
ResultSpec ClampedAgain(ResultSpec first, const ResultSpec& second);
// Scaling by a positive number commutes with these limits.
bool LimitsIgnoreScale(const ResultSpec& output);

// The window of a Conv2D, DepthwiseConv2D or MaxPool, and null for any other op.
const Window2D* WindowOf(const Op& op);
// The same, or that of an AveragePool, whose padding is no part of its input.
const Window2D* AnyWindowOf(const Op& op);
Op WithWindow(const Op& op, const Window2D& window);

// A filter's stored values, seen in shape `view` and transposed, as a tensor of type `result`.
Tensor TransposeFilter(const Tensor& filter, const Shape& view,
                       const std::vector<int64_t>& permutation, const TensorType& result);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_MATCH_H_
