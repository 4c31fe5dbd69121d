// Nodes that one kernel computes together.
#ifndef AOTC_COMPILER_OPS_FUSION_H_
#define AOTC_COMPILER_OPS_FUSION_H_

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "compiler/ir/graph.h"

namespace aotc {

// The body is either a sum of products with a residual or a max pool, an activation or both, or a
// tree of elementwise nodes. It holds their constants, and has one output.
struct Fusion {
  static constexpr std::string_view kName = "fusion";
  std::shared_ptr<const Graph> body;

  void Fields(FieldVisitor& visit) { visit("body", &body); }
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
  int64_t Macs(InputTypes /*in*/, const TensorType& /*out*/) const { return body->Macs(); }

  const Node& root() const { return *body->outputs()[0]->input().node; }
};

bool IsSumOfProducts(const Node& node);
// Whether a float epilogue can compute the node from its first input.
bool IsActivation(const Node& node);

// Of a fusion, its sum of products or else its root. Any other node is its own.
const Node& MainNode(const Node& node);

// Whether a node can be part of an elementwise fusion. 8-bit arithmetic cannot: its kernels take
// four vectors at a time.
bool IsFusibleElementwise(const Node& node);

// "conv2d", or for an elementwise op its kind, such as "add".
std::string_view KindName(const Node& node);

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_FUSION_H_
