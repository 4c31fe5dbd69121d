// Runs a model on the inputs built into the program, in buffers that expose stray accesses, and
// prints the outputs in hexadecimal.
#if defined(__unix__) || defined(__APPLE__)
#define AOTC_HARNESS_HAS_MMAP
#include <sys/mman.h>
#include <unistd.h>
#endif

#include "harness.h"

namespace aotc_harness {
namespace {

constexpr int kPoison = 0xFF;  // NaN, as a float.

// The buffer ends at an unmapped page, as nearly as its alignment allows.
void* AllocateGuarded(size_t bytes, size_t alignment) {
#ifdef AOTC_HARNESS_HAS_MMAP
  const size_t page = sysconf(_SC_PAGESIZE);
  const size_t usable = (bytes + page - 1) / page * page;
  void* mapping = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  char* start = static_cast<char*>(mapping) + page;
  if (mapping == MAP_FAILED ||
      (usable > 0 && mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)) {
    Fail("cannot map the model's buffers");
  }
  return start + (usable - bytes) / alignment * alignment;
#else
  return AllocateOnHeap(bytes, alignment);
#endif
}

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

void RunAll() {
  const Buffers buffers(AllocateGuarded);
  memset(buffers.state, kPoison, kStateBytes);
  Reset(buffers.state);
  const unsigned char* given = aotc_harness_inputs;
  for (int run = 0; run < kRuns; ++run) {
    buffers.LoadInputs(given);
    memset(buffers.arena, kPoison, kArenaBytes);
    for (int i = 0; i < kOutputs; ++i) memset(buffers.outputs[i], kPoison, kOutputBytes[i]);
    buffers.RunOrFail();
    for (int i = 0; i < kInputs; given += kInputBytes[i++]) {
      if (memcmp(buffers.inputs[i], given, kInputBytes[i]) != 0) Fail("the model changed an input");
    }
    for (int i = 0; i < kOutputs; ++i) PrintOutput(buffers.outputs[i], kOutputBytes[i]);
  }
}

}  // namespace
}  // namespace aotc_harness

int main() {
  aotc_harness::RunAll();
  return 0;
}
