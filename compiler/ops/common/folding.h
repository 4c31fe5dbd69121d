// What it may cost to compute constants while compiling. A few bytes of a file can ask for any
// amount of both time and memory.
#ifndef AOTC_COMPILER_OPS_COMMON_FOLDING_H_
#define AOTC_COMPILER_OPS_COMMON_FOLDING_H_

#include <cstdint>

#include "absl/status/status.h"
#include "compiler/ir/graph.h"

namespace aotc {

// A fold may always add this many elements to the weights.
inline constexpr int64_t kSpareFoldedElements = int64_t{1} << 16;

// Whether the work is so far beyond the size of the node's tensors that it is left for run time.
bool TooSlowToFold(const Node& node);

// What all the computed constants of one model may take together.
class FoldingBudget {
 public:
  explicit FoldingBudget(int64_t file_bytes);

  absl::Status Spend(int64_t bytes, int64_t work = 0);
  absl::Status SpendOn(const Node& node);

 private:
  int64_t most_bytes_;
  int64_t most_work_;
  int64_t bytes_ = 0;
  int64_t work_ = 0;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_COMMON_FOLDING_H_
