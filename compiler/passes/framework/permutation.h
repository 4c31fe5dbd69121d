// The algebra of Transpose. Axis i of a result is axis permutation[i] of its input.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_PERMUTATION_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_PERMUTATION_H_

#include <cstdint>
#include <vector>

#include "compiler/ir/types.h"

namespace aotc {

using Permutation = std::vector<int64_t>;

// Reorders a list with one entry for each axis. Permute(p, q) is the permutation "p, then q".
template <typename T>
std::vector<T> Permute(const std::vector<T>& by_axis, const Permutation& permutation) {
  std::vector<T> result;
  result.reserve(permutation.size());
  for (const int64_t axis : permutation) result.push_back(by_axis[axis]);
  return result;
}

inline Permutation Inverse(const Permutation& permutation) {
  Permutation inverse(permutation.size());
  for (size_t i = 0; i < permutation.size(); ++i) inverse[permutation[i]] = static_cast<int64_t>(i);
  return inverse;
}

// False when only axes of extent 1 change places, which makes the transpose a reshape.
inline bool MovesData(const Shape& input, const Permutation& permutation) {
  int64_t previous = -1;
  for (const int64_t axis : permutation) {
    if (input[axis] == 1) continue;
    if (axis < previous) return true;
    previous = axis;
  }
  return false;
}

// A stretch of a transpose's result that is evenly spaced in its input.
struct Run {
  int64_t extent;
  int64_t stride;

  bool operator==(const Run&) const = default;
};

// The fewest runs that describe a transpose. Two with equal runs differ only by reshapes.
inline std::vector<Run> Runs(const Shape& input, const Permutation& permutation) {
  const Shape strides = DenseStrides(input);
  std::vector<Run> runs;
  for (const int64_t axis : permutation) {
    if (input[axis] == 1) continue;
    if (!runs.empty() && runs.back().stride == strides[axis] * input[axis]) {
      runs.back() = {runs.back().extent * input[axis], strides[axis]};
    } else {
      runs.push_back({input[axis], strides[axis]});
    }
  }
  return runs;
}

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_PERMUTATION_H_
