// For tests: seeded programs with every kind of access that lowering makes, and no real kernels.
#ifndef AOTC_CODEGEN_SCHEDULE_RANDOM_PROGRAM_H_
#define AOTC_CODEGEN_SCHEDULE_RANDOM_PROGRAM_H_

#include <cstdint>

#include "codegen/program/program.h"

namespace aotc::codegen {

Program RandomProgram(uint32_t seed);

// An input of `rows` rows of `row_bytes`, `count` layers with windows of three rows, and an output.
Program WindowChain(int count, int64_t rows, int64_t row_bytes);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_RANDOM_PROGRAM_H_
