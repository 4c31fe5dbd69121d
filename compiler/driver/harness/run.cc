// Runs a model on the inputs built into the program, in buffers that expose stray accesses, and
// prints the outputs in hexadecimal.
#if defined(__unix__) || defined(__APPLE__)
#define AOTC_HARNESS_HAS_MMAP
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "harness.h"

#if defined(__linux__) && defined(AOTC_HARNESS_WEIGHTS_HAVE_MARGINS)
#define AOTC_HARNESS_GUARDS_WEIGHTS
extern "C" const char aotc_harness_weights_begin[], aotc_harness_weights_end[];
#endif

namespace aotc_harness {
namespace {

constexpr int kPoison = 0xFF;  // NaN, as a float.

#ifdef AOTC_HARNESS_HAS_MMAP
// The buffer starts at an unmapped page, or else ends at one as nearly as its alignment allows.
template <bool kAtStart>
void* AllocateGuarded(size_t bytes, size_t alignment) {
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = (bytes + page - 1) / page * page;
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* start = static_cast<char*>(mapping) + page;
  if (mapping == MAP_FAILED ||
      (usable > 0 && mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)) {
    Fail("cannot map the model's buffers");
  }
  return kAtStart ? start : start + (usable - bytes) / alignment * alignment;
}

// The build leaves spare pages round the weights, which end where a page does.
void GuardWeights() {
#ifdef AOTC_HARNESS_GUARDS_WEIGHTS
  const uintptr_t page = sysconf(_SC_PAGESIZE);
  const uintptr_t below = reinterpret_cast<uintptr_t>(aotc_harness_weights_begin) / page - 1;
  const uintptr_t above = (reinterpret_cast<uintptr_t>(aotc_harness_weights_end) + page - 1) / page;
  if (mprotect(reinterpret_cast<void*>(below * page), page, PROT_NONE) != 0 ||
      mprotect(reinterpret_cast<void*>(above * page), page, PROT_NONE) != 0) {
    Fail("cannot unmap the pages round the weights");
  }
#endif
}
#endif

void PrintOutput(const void* output, size_t bytes) {
  constexpr size_t kBytesPerLine = 256;
  const auto* data = static_cast<const unsigned char*>(output);
  for (size_t at = 0; at < bytes;) {
    char line[2 * kBytesPerLine + 1];
    size_t length = 0;
    for (; at < bytes && length < 2 * kBytesPerLine; ++at) {
      line[length++] = "0123456789abcdef"[data[at] >> 4];
      line[length++] = "0123456789abcdef"[data[at] & 15];
    }
    line[length] = '\0';
    printf("aotc-output %s\n", line);
  }
}

// Fills all that the model must not rely on with `filler`. Returns where the next inputs start.
const unsigned char* RunOnce(const Buffers& buffers, int run, const unsigned char* given,
                             int filler) {
  if (run == 0) {
    memset(buffers.state, filler, kStateBytes);
    Reset(buffers.state);
#ifdef AOTC_HARNESS_RESUMES  // The state that an earlier program left follows the inputs.
    size_t input_bytes = 0;
    for (const size_t bytes : kInputBytes) input_bytes += bytes;
    memcpy(buffers.state, given + kRuns * input_bytes, kStateBytes);
#endif
  }
  buffers.LoadInputs(given);
  memset(buffers.arena, filler, kArenaBytes);
  for (int i = 0; i < kOutputs; ++i) memset(buffers.outputs[i], filler, kOutputBytes[i]);
  buffers.RunOrFail();
  for (int i = 0; i < kInputs; given += kInputBytes[i++]) {
    if (memcmp(buffers.inputs[i], given, kInputBytes[i]) != 0) Fail("the model changed an input");
  }
  return given;
}

void RunAll() {
#ifdef AOTC_HARNESS_HAS_MMAP
  GuardWeights();
  const Buffers buffers(AllocateGuarded<false>);
  const Buffers others(AllocateGuarded<true>);
#else
  const Buffers buffers;
#endif
  const unsigned char* given = aotc_harness_inputs;
  for (int run = 0; run < kRuns; ++run) {
    const unsigned char* next = RunOnce(buffers, run, given, kPoison);
#ifdef AOTC_HARNESS_HAS_MMAP
    RunOnce(others, run, given, 0);
    for (int i = 0; i < kOutputs; ++i) {
      if (memcmp(buffers.outputs[i], others.outputs[i], kOutputBytes[i]) != 0) {
        Fail("two runs on the same inputs gave different results");
      }
    }
#endif
    for (int i = 0; i < kOutputs; ++i) PrintOutput(buffers.outputs[i], kOutputBytes[i]);
    given = next;
  }
#ifdef AOTC_HARNESS_PRINTS_STATE
  PrintOutput(buffers.state, kStateBytes);
#endif
}

}  // namespace
}  // namespace aotc_harness

int main() {
  aotc_harness::RunAll();
  return 0;
}
