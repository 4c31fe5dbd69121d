// How far results are from those of a judge.
#ifndef AOTC_COMPILER_DRIVER_COMPARISON_H_
#define AOTC_COMPILER_DRIVER_COMPARISON_H_

#include <cstddef>
#include <cstdint>
#include <string>

#include "compiler/driver/samples.h"

namespace aotc {

// Plain integers and booleans must be equal.
struct Tolerance {
  double relative_rms = 1e-4;  // For floats.
  int steps = 1;               // For quantized values.
};

// For --precision fp16. Each rounding is about 2^-12 of its value, and errors add like a random
// walk, so this leaves room for some thousands of roundings on the way to a result.
inline constexpr double kFp16RelativeRms = 2e-2;

inline bool IsFloating(const TensorType& type) {
  return type.dtype() == DType::kF32 || type.dtype() == DType::kC64;
}

struct Difference {
  bool tolerable = true;
  std::string text;
};

// Compares one port over all runs.
Difference Compare(const Samples& found, const Samples& expected, size_t port,
                   const Tolerance& tolerance);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_COMPARISON_H_
