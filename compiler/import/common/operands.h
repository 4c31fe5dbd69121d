// Reads operands that must be known when the model is compiled, such as shapes and axes.
//
// Everything in this folder reports errors through the builder, and is safe to call after one.
// Turn on GraphBuilder::FoldConstants, so that shape arithmetic arrives here as constants, and
// remove dead nodes once the model is imported.
#ifndef AOTC_COMPILER_IMPORT_COMMON_OPERANDS_H_
#define AOTC_COMPILER_IMPORT_COMMON_OPERANDS_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/ops/common/builder.h"

namespace aotc {

// `what` names the operand in errors. Values saturate at 2^31 either side of zero, which is past
// every extent, so the product of two cannot overflow.
std::vector<int64_t> ConstantIntegers(GraphBuilder& b, Value operand, std::string_view what);
int64_t ConstantInteger(GraphBuilder& b, Value operand, std::string_view what);
// From a tensor of shape [axes, 2].
std::vector<Padding> ConstantPaddings(GraphBuilder& b, Value operand, std::string_view what);
// The stored value of a tensor with one element.
double ConstantScalar(GraphBuilder& b, Value operand, std::string_view what);

// A negative axis counts from the end. Gives 0 after an error.
int NormalizeAxis(GraphBuilder& b, int64_t axis, int rank);
// One flag for each axis. An axis may be listed twice.
std::vector<bool> AxisSet(GraphBuilder& b, const std::vector<int64_t>& axes, int rank);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_OPERANDS_H_
