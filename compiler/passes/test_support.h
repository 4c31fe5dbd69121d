#ifndef AOTC_COMPILER_PASSES_TEST_SUPPORT_H_
#define AOTC_COMPILER_PASSES_TEST_SUPPORT_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/graph.h"
#include "gtest/gtest.h"

namespace aotc {

// Aborts on bad text.
Graph Parse(std::string_view text);

// Runs both graphs on each pattern of input, keeping their state. Integers must be the same, and
// each f32 within the rounding error of its own terms.
testing::AssertionResult ComputeTheSame(const Graph& original, const Graph& rewritten);

// Those in fusions count too.
int64_t CountOps(const Graph& graph, std::string_view op);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_TEST_SUPPORT_H_
