// Runs a model on the inputs built into the program, and compares its outputs with those that the
// reference evaluator gave. Exits with 0 if each element is within the limit of aotc validate.
#include "harness.h"
#include "within_limit.h"

extern "C" const unsigned char aotc_harness_expected[];

namespace aotc_harness {
namespace {

template <typename T>
T Read(const unsigned char* from, size_t index = 0) {
  T value;
  memcpy(&value, from + index * sizeof value, sizeof value);
  return value;
}

// `expected` has a count, that many limits (one may serve all), and the values. It moves past them.
template <typename T>
bool Matches(const void* found, const unsigned char*& expected, size_t bytes) {
  const auto count = Read<uint32_t>(expected);
  const unsigned char* limits = expected + sizeof count;
  const unsigned char* values = limits + count * sizeof(float);
  expected = values + bytes;
  for (size_t i = 0; i < bytes / sizeof(T); ++i) {
    float limit = Read<float>(limits, count == 1 ? 0 : i);
#ifdef AOTC_HARNESS_STEPS  // Define it as 0 to demand the evaluator's exact integers.
    if (static_cast<T>(0.5F) == 0) limit = AOTC_HARNESS_STEPS;
#endif
    if (!aotc::WithinLimit(static_cast<const T*>(found)[i], Read<T>(values, i), limit))
      return false;
  }
  return true;
}

// In the order of Values.
constexpr decltype(&Matches<float>) kMatchers[] = {Matches<float>,   Matches<int8_t>,
                                                   Matches<uint8_t>, Matches<int16_t>,
                                                   Matches<int32_t>, Matches<int64_t>};

bool AllRunsMatch() {
  const Buffers buffers;
  Reset(buffers.state);
  const unsigned char* inputs = aotc_harness_inputs;
  const unsigned char* expected = aotc_harness_expected;
  bool all_match = true;
  for (int run = 0; run < kRuns; ++run) {
    inputs = buffers.LoadInputs(inputs);
    buffers.RunOrFail();
    for (int i = 0; i < kOutputs; ++i) {
      const bool match = kMatchers[static_cast<int>(kOutputValues[i])](buffers.outputs[i], expected,
                                                                       kOutputBytes[i]);
      printf("run %d, output %d: %s\n", run, i, match ? "ok" : "MISMATCH");
      all_match = all_match && match;
    }
  }
  return all_match;
}

}  // namespace
}  // namespace aotc_harness

AOTC_HARNESS_YIELDS int main() { return aotc_harness::AllRunsMatch() ? 0 : 1; }
