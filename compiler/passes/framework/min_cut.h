// Splits items into two sides so that the groups with members on both weigh as little as possible.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_MIN_CUT_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_MIN_CUT_H_

#include <cstdint>
#include <vector>

namespace aotc {

// Items 0 and 1 are fixed, one on each side.
inline constexpr int kInside = 0, kOutside = 1;

struct WeightedGroup {
  std::vector<int> members;
  int64_t weight;  // The weights add up to less than 2^62.
};

// For each item, whether it is inside. Of the best answers, this has the fewest items inside.
std::vector<bool> MinimumCut(int items, const std::vector<WeightedGroup>& groups);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_MIN_CUT_H_
