// What the programs that aotc builds round a model share. They also run on bare metal.
#ifndef AOTC_COMPILER_DRIVER_HARNESS_HARNESS_H_
#define AOTC_COMPILER_DRIVER_HARNESS_HARNESS_H_

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// An IDE may build every source of the folder into a program that has a main already.
#ifdef _WIN32  // MinGW's own main would win over a weak one.
#define AOTC_HARNESS_YIELDS
#else
#define AOTC_HARNESS_YIELDS __attribute__((weak))
#endif

namespace aotc_harness {

struct Layer {
  const char* name;
  const char* kernel;
  const char* result;
  int64_t macs;
};

enum class Values { kF32, kI8, kU8, kI16, kI32, kI64 };

// Becomes whatever pointer the model's API takes.
struct AnyPointer {
  void* address;

  template <typename T>
  operator T*() const {  // NOLINT(google-explicit-constructor)
    return static_cast<T*>(address);
  }
};

// Stands for a camera.
template <size_t kRowBytes>
int CopyRows(void* image, int first, int count, void* rows) {
  memcpy(rows, static_cast<const char*>(image) + first * kRowBytes, count * kRowBytes);
  return 0;
}

}  // namespace aotc_harness

#include "model.h"  // Generated: the sizes, Reset and Run.

// Each run's inputs, one after another.
extern "C" const unsigned char aotc_harness_inputs[];

namespace aotc_harness {

[[noreturn]] inline void Fail(const char* cause) {
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

constexpr size_t kCacheLine = 64;

inline void* AllocateOnHeap(size_t bytes, size_t /*alignment*/) {
  auto* block = static_cast<unsigned char*>(malloc(bytes + kCacheLine));
  if (block == nullptr) Fail("the device has too little RAM for the model's buffers");
  return block + (-reinterpret_cast<uintptr_t>(block) % kCacheLine);
}

// Lives until the program ends.
struct Buffers {
  explicit Buffers(void* (*allocate)(size_t bytes, size_t alignment) = AllocateOnHeap)
      : arena(allocate(kArenaBytes, kAlignment)), state(allocate(kStateBytes, kAlignment)) {
    // A size is a multiple of its element's, so that a buffer which ends at a page is aligned.
    for (int i = 0; i < kInputs; ++i) inputs[i] = allocate(kInputBytes[i], 1);
    for (int i = 0; i < kOutputs; ++i) outputs[i] = allocate(kOutputBytes[i], 1);
  }

  // Returns where the next run's inputs start.
  const unsigned char* LoadInputs(const unsigned char* from) const {
    for (int i = 0; i < kInputs; from += kInputBytes[i++]) memcpy(inputs[i], from, kInputBytes[i]);
    return from;
  }

  void RunOrFail() const {
    const aotc_status status = Run(arena, state, inputs, outputs);
    if (status != AOTC_OK) Fail(aotc_status_text(status));
  }

  void* arena;
  void* state;
  void* inputs[kInputs + 1] = {};
  void* outputs[kOutputs + 1] = {};
};

}  // namespace aotc_harness

#endif  // AOTC_COMPILER_DRIVER_HARNESS_HARNESS_H_
