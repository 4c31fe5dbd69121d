// What the engines of runtime/kernels/micro share.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_MICRO_COMMON_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_MICRO_COMMON_H_

#include "codegen/lower/conv/engine.h"

namespace aotc::codegen {

// Whether these engines are for the target: it has no vectors, or only Helium's few.
inline bool IsMicro(const Target& target) {
  return target.isa.simd.lanes == 1 || target.Has(kHelium);
}

// Any CPU with no table of its own is priced as a Cortex-M4.
const InstructionCycles& CyclesOf(const Target& target);

// These engines' estimates count the cycles of loads, and those of the engines for any CPU do not.
void AddPreferred(Variants& variants, Variant variant);

Literal ClampingLiteral(const ConvProblem& problem);  // rt::Clamping

// To turn one sum into a result.
double FinishCycles(const ConvProblem& problem, const Target& target);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_MICRO_COMMON_H_
