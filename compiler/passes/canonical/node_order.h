// Makes the order of an imported graph the same whichever C++ compiler built aotc.
#ifndef AOTC_COMPILER_PASSES_CANONICAL_NODE_ORDER_H_
#define AOTC_COMPILER_PASSES_CANONICAL_NODE_ORDER_H_

#include "absl/status/status.h"
#include "compiler/ir/graph.h"

namespace aotc {

// An importer may spell an op as Add(Mul(a, b), Mul(c, d)), and C++ does not say which product it
// then makes first. So this orders each run of nodes of one name by their links alone. The model's
// own ops keep their order.
absl::Status SettleNodeOrder(Graph& graph);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_CANONICAL_NODE_ORDER_H_
