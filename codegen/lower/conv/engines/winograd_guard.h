// The constants with which runtime/kernels/conv/winograd_guard.h bounds a float tile's rounding
// error.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_WINOGRAD_GUARD_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_WINOGRAD_GUARD_H_

#include <cstdint>
#include <vector>

#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

struct WinogradGuard {
  std::vector<float> channel_weights;  // For each input channel, squared.
  std::vector<float> gains;            // For each output channel.
  std::vector<float> safe_norms;
};

// Whether the products stay finite for every tile whose norm is finite.
bool FitsWinogradGuard(const ConvProblem& problem);

// `error_growth` is how much more than a direct sum a tile of `positions` inputs rounds.
WinogradGuard MakeWinogradGuard(const ConvProblem& problem, double error_growth, int64_t positions);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_WINOGRAD_GUARD_H_
