// The text form of a program, for tests and dumps.
//
//   %0 = input "x" 768 bytes
//   layer "y": conv2d to f32[1,8,8,4] by gemm_f32_6x16
//     call rt::Conv<...> rows=8 scratch=1200
//       params {...}
//       read %0+0 f32[1,8,8,3] axis=1 from 1*row-1 to 1*row+1
//
// A view shows its strides only if it is not dense. "?" stands for block sizes, which the schedule
// decides.
#ifndef AOTC_CODEGEN_PROGRAM_TEXT_H_
#define AOTC_CODEGEN_PROGRAM_TEXT_H_

#include <string>

#include "codegen/program/program.h"

namespace aotc::codegen {

std::string ToText(const Program& program);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_PROGRAM_TEXT_H_
