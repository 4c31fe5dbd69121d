// A transposed convolution as ordinary ones. The outputs whose index is some phase modulo the
// stride come from every few taps of the filter, reversed.
#ifndef AOTC_CODEGEN_LOWER_CONV_TRANSPOSED_H_
#define AOTC_CODEGEN_LOWER_CONV_TRANSPOSED_H_

#include <vector>

#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

std::vector<ConvProblem> SplitIntoPhases(ConvProblem whole, const Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_TRANSPOSED_H_
