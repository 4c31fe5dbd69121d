// Runs a model on the inputs built into the program, and compares its outputs with those that the
// reference evaluator gave. Exits with 0 if all are within the default tolerance of aotc validate.
#include "harness.h"

// Define it as 0 to demand the evaluator's exact bits.
#ifndef AOTC_HARNESS_STEPS
#define AOTC_HARNESS_STEPS kSteps
#endif

extern "C" const unsigned char aotc_harness_expected[];

namespace aotc_harness {
namespace {

bool FloatsMatch(const float* found, const unsigned char* expected, size_t count) {
  double squared_error = 0;
  double squared_expected = 0;
  for (size_t i = 0; i < count; ++i) {
    float wanted;
    memcpy(&wanted, expected + i * sizeof wanted, sizeof wanted);
    if (__builtin_isfinite(wanted)) {
      const double error = static_cast<double>(found[i]) - wanted;
      squared_error += error * error;
      squared_expected += static_cast<double>(wanted) * wanted;
    } else if (__builtin_isnan(wanted) ? !__builtin_isnan(found[i]) : found[i] != wanted) {
      return false;
    }
  }
  return squared_error <= kRelativeRms * kRelativeRms * squared_expected;
}

template <typename T>
bool StepsMatch(const T* found, const unsigned char* expected, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    T wanted;
    memcpy(&wanted, expected + i * sizeof wanted, sizeof wanted);
    if (abs(found[i] - wanted) > AOTC_HARNESS_STEPS) return false;
  }
  return true;
}

bool Matches(Values values, AnyPointer found, const unsigned char* expected, size_t bytes) {
  switch (values) {
    case Values::kFloat:
      return FloatsMatch(found, expected, bytes / sizeof(float));
    case Values::kQuantizedI8:
      return StepsMatch<int8_t>(found, expected, bytes);
    case Values::kQuantizedU8:
      return StepsMatch<uint8_t>(found, expected, bytes);
    case Values::kQuantizedI16:
      return StepsMatch<int16_t>(found, expected, bytes / sizeof(int16_t));
    case Values::kExact:
      break;
  }
  return memcmp(found.address, expected, bytes) == 0;
}

bool AllRunsMatch() {
  const Buffers buffers;
  Reset(buffers.state);
  const unsigned char* inputs = aotc_harness_inputs;
  const unsigned char* expected = aotc_harness_expected;
  bool all_match = true;
  for (int run = 0; run < kRuns; ++run) {
    inputs = buffers.LoadInputs(inputs);
    buffers.RunOrFail();
    for (int i = 0; i < kOutputs; expected += kOutputBytes[i++]) {
      const bool match = Matches(kOutputValues[i], {buffers.outputs[i]}, expected, kOutputBytes[i]);
      printf("run %d, output %d: %s\n", run, i, match ? "ok" : "MISMATCH");
      all_match = all_match && match;
    }
  }
  return all_match;
}

}  // namespace
}  // namespace aotc_harness

AOTC_HARNESS_YIELDS int main() { return aotc_harness::AllRunsMatch() ? 0 : 1; }
