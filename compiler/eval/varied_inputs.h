// Seeded inputs of the kinds on which float arithmetic goes wrong.
#ifndef AOTC_COMPILER_EVAL_VARIED_INPUTS_H_
#define AOTC_COMPILER_EVAL_VARIED_INPUTS_H_

#include <cstdint>
#include <vector>

#include "compiler/ir/graph.h"

namespace aotc {

// Integers have the first two only.
enum class InputPattern {
  kNoise,   // As RandomTensor gives.
  kFlat,    // Blocks of zero, of another constant, and of noise.
  kOffset,  // A small signal on a large offset: the one that the model takes off, if it does.
  kWide,    // Blocks of small and of ordinary values, with a few that are huge.
};
inline constexpr int kInputPatterns = 4;

// For each run, a value for each input. The runs take the first `patterns` patterns in turn.
std::vector<std::vector<Tensor>> VariedInputs(const Graph& graph, int runs, uint32_t seed,
                                              int patterns = kInputPatterns);

}  // namespace aotc

#endif  // AOTC_COMPILER_EVAL_VARIED_INPUTS_H_
