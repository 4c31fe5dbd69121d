// How far results are from those of a judge.
#ifndef AOTC_COMPILER_DRIVER_EXECUTE_COMPARISON_H_
#define AOTC_COMPILER_DRIVER_EXECUTE_COMPARISON_H_

#include <cstddef>
#include <string>

#include "codegen/target/target.h"
#include "compiler/eval/error_limits.h"

namespace aotc {

// What a float result may be off by on this target, unless the user says otherwise.
Tolerance DefaultTolerance(const Target& target);

struct Difference {
  bool tolerable = true;
  std::string text;
};

// Compares one port over all runs.
Difference Compare(const Samples& found, const Samples& expected, size_t port,
                   const ErrorLimits& limits);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_EXECUTE_COMPARISON_H_
