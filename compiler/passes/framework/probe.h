// Runs the elementwise ops between two values on chosen numbers, to learn what function they make.
#ifndef AOTC_COMPILER_PASSES_FRAMEWORK_PROBE_H_
#define AOTC_COMPILER_PASSES_FRAMEWORK_PROBE_H_

#include <optional>

#include "compiler/ir/graph.h"

namespace aotc {

// What `result` is when `source` is `sample`, whose rank is at least 1. Splat constants take the
// sample's rank; other constants must have it. Fails unless `result` depends on constants and
// `source` alone, through a few dozen nodes at most, all of which `accepts`.
std::optional<Tensor> Probe(Value result, Value source, const Tensor& sample,
                            bool (*accepts)(const Node*));

// The most nodes that a probe runs.
inline constexpr int kMaxProbeNodes = 48;

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_FRAMEWORK_PROBE_H_
