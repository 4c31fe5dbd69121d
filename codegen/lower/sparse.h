// Stores pruned pointwise filters without their zeros, for runtime/sparse.h.
#ifndef AOTC_CODEGEN_LOWER_SPARSE_H_
#define AOTC_CODEGEN_LOWER_SPARSE_H_

#include "codegen/lower/candidates.h"

namespace aotc::codegen {

// The problem must outlive the candidates.
void AddSparseCandidates(const ConvProblem& problem, Lowering& lowering, Candidates& candidates);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_SPARSE_H_
