// Work that need not happen at run time: constant, empty and repeated computations.
#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/hash/hash.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/common/folding.h"
#include "compiler/ops/movement.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/passes.h"

namespace aotc {
namespace {

bool IsEmpty(Value value) { return value.type().elements() == 0; }

Outcome FoldConstants(Node* node, Rewriter& rewriter) {
  const std::vector<Value>& operands = node->inputs();
  if (operands.empty() || !node->op().evaluable() ||
      !std::all_of(operands.begin(), operands.end(), [](Value x) { return x.constant(); })) {
    return NoMatch();
  }
  if (TooSlowToFold(*node)) return rewriter.Decline("it would take too long");
  int64_t growth = 0;  // Counting elements, not bytes, lets any dequantized filter fold.
  for (const TensorType& type : node->types()) growth += type.elements();
  std::vector<Tensor> inputs;
  for (const Value operand : operands) {
    inputs.push_back(*operand.constant());
    growth -= operand.type().elements();
  }
  // An empty operand has to go, whatever that costs.
  if (growth > kSpareFoldedElements && std::none_of(operands.begin(), operands.end(), IsEmpty)) {
    return rewriter.Decline("the result is much larger than the operands");
  }
  const std::vector<Tensor> results = Compute(node->op(), inputs).value();
  for (int i = 0; i < static_cast<int>(results.size()); ++i) {
    rewriter.Replace(node->result(i), rewriter.AddConstant(results[i]));
  }
  return Outcome::kFired;
}

// An empty value is a constant. Its users then fold, are empty too, or are concatenations.
Outcome MakeEmptyResultsConstant(Node* node, Rewriter& rewriter) {
  if (node->As<Constant>() != nullptr) return NoMatch();
  Outcome outcome = NoMatch();
  for (int i = 0; i < static_cast<int>(node->types().size()); ++i) {
    const Value result = node->result(i);
    if (!IsEmpty(result) || result.users().empty()) continue;
    outcome = rewriter.Replace(result, rewriter.AddConstant(Tensor(result.type())));
  }
  return outcome;
}

Outcome DropEmptyParts(Node* node, Rewriter& rewriter) {
  if (node->As<Concat>() == nullptr) return NoMatch();
  std::vector<Value> parts = node->inputs();
  if (std::erase_if(parts, IsEmpty) == 0 || parts.empty()) return NoMatch();
  return rewriter.Replace(node, node->op(), parts);
}

int64_t MergeDuplicates(Rewriter& rewriter) {
  absl::flat_hash_map<size_t, std::vector<Node*>> by_hash;
  int64_t merged = 0;
  for (Node& node : rewriter.graph().nodes()) {
    if (!node.op().evaluable()) continue;
    std::vector<Node*>& alike = by_hash[absl::HashOf(Hash(node.op()), node.inputs())];
    const auto twin = std::find_if(alike.begin(), alike.end(), [&](const Node* other) {
      return other->inputs() == node.inputs() && other->op() == node.op();
    });
    if (twin == alike.end()) {
      alike.push_back(&node);
      continue;
    }
    for (int i = 0; i < static_cast<int>(node.types().size()); ++i) {
      rewriter.Replace(node.result(i), (*twin)->result(i));
    }
    ++merged;
  }
  return merged;
}

}  // namespace

const Pass kFoldConstants = {"fold-constants", PassKind::kRequired,
                             "Computes nodes whose operands are all constant", FoldConstants};
const Pass kRemoveEmptyTensors = {"remove-empty-tensors", PassKind::kRequired,
                                  "Removes tensors that have no elements",
                                  FirstOf<MakeEmptyResultsConstant, DropEmptyParts>};
const Pass kMergeDuplicates = {"merge-duplicates", PassKind::kDefault,
                               "Merges equal constants and common subexpressions", nullptr,
                               MergeDuplicates};

}  // namespace aotc
