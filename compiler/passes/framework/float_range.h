// What a rewrite must know before it reorders f32 arithmetic. Each result has to stay right for
// every finite input, so constants may not cancel, overflow or underflow where the source's do not.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_FLOAT_RANGE_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_FLOAT_RANGE_H_

#include "compiler/ir/graph.h"

namespace aotc {

// A rewrite may make rounding errors this many times larger, which costs 6 of the 24 bits.
inline constexpr double kMostErrorGrowth = 64;

// Whether f32 holds the number with all its bits.
bool IsZeroOrNormal(double number);

// Whether x comes from arithmetic that has just rounded it. One more rounding at the size of x then
// loses nothing new. An input is exact, and so are its differences from a nearby constant.
bool IsRounded(Value x);

// Whether a * b is known to neither overflow nor underflow.
bool ProductStaysNormal(Value a, Value b);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_FLOAT_RANGE_H_
