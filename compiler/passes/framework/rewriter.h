// The one way in which passes edit a graph. A rule matches fully, and only then edits.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_REWRITER_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_REWRITER_H_

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "compiler/ir/graph.h"
#include "compiler/passes/framework/permutation.h"
#include "compiler/passes/pipeline.h"

namespace aotc {

enum class Outcome { kUnchanged, kFired };
inline Outcome NoMatch() { return Outcome::kUnchanged; }

using DeclineObserver = std::function<void(std::string_view reason)>;

class Rewriter {
 public:
  Rewriter(Graph& graph, const PipelineOptions& options, DeclineObserver declined);

  Graph& graph() { return graph_; }
  const PipelineOptions& options() const { return options_; }

  // New nodes go just ahead of this one and take its name. A rule starts at the node it is given.
  void At(Node* anchor) { anchor_ = anchor; }

  Value Add(Op op, std::vector<Value> inputs);
  Value AddConstant(Tensor value);
  // These merge with the producer of `x` where they can, and add nothing where nothing changes.
  Value Reshaped(Value x, const Shape& shape);
  Value Transposed(Value x, const Permutation& permutation);
  Value Converted(Value x, const ElementType& element);

  Outcome Replace(Value from, Value to);
  Outcome Replace(Node* node, Op op, std::vector<Value> inputs);

  // The pattern is there, but the rewrite would be wrong or slower.
  Outcome Decline(std::string_view reason);

  // The rest is for the driver.

  // The first edit that failed. After it, edits do nothing.
  const absl::Status& status() const { return status_; }
  // Erases what the edits left unused, and returns the ids of the nodes that they affected.
  std::vector<int> Commit();
  // Null once the node is erased.
  Node* Find(int id) const { return nodes_[id]; }

 private:
  Value Track(Node* node);

  Graph& graph_;
  const PipelineOptions& options_;
  DeclineObserver declined_;
  Node* anchor_ = nullptr;
  absl::Status status_;
  std::vector<Node*> nodes_;  // By id.
  std::vector<int> affected_;
  std::vector<int> maybe_unused_;
};

// A pass has a rule, which the driver offers each node, or a sweep over the whole graph, which
// returns how often it fired, or both.
struct Pass {
  std::string_view name;
  PassKind kind;
  std::string_view summary;
  Outcome (*rule)(Node*, Rewriter&) = nullptr;
  int64_t (*sweep)(Rewriter&) = nullptr;
};

template <auto... kRules>
Outcome FirstOf(Node* node, Rewriter& rewriter) {
  return (... || (kRules(node, rewriter) == Outcome::kFired)) ? Outcome::kFired : NoMatch();
}

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_REWRITER_H_
