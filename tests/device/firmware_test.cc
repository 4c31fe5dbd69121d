// What firmware relies on. `whole` and `striped` are one model, the second under a RAM limit and
// with profiling hooks; `digits` is another model.
#include <stdint.h>
#include <string.h>

#include <algorithm>
#include <array>

#include "digits.h"
#include "striped.h"
#include "tests/device/expect.h"
#include "whole.h"

namespace {

using Image = std::array<int8_t, WHOLE_INPUT_ELEMENTS>;
using Scores = std::array<int8_t, WHOLE_OUTPUT_ELEMENTS>;
using DigitScores = std::array<int8_t, DIGITS_OUTPUT_ELEMENTS>;

static_assert(STRIPED_ARENA_BYTES < WHOLE_ARENA_BYTES);
constexpr size_t kArenaBytes = std::max(WHOLE_ARENA_BYTES, DIGITS_ARENA_BYTES);
alignas(WHOLE_ARENA_ALIGN) uint8_t arena[kArenaBytes + 1];

struct Hooks {
  int open_layer = -1;
  int pieces = 0;
  uint32_t layers_seen = 0;
  bool paired = true;
} hooks;

Image RandomImage(uint32_t seed) {
  Image image;
  for (int8_t& value : image)
    value = static_cast<int8_t>((seed = seed * 1664525 + 1013904223) >> 24);
  return image;
}

const Image kFirst = RandomImage(1);
const Image kSecond = RandomImage(2);

Scores RunWhole(const Image& image) {
  Scores scores = {};
  EXPECT(whole_run(arena, WHOLE_ARENA_BYTES, image.data(), scores.data()) == AOTC_OK);
  return scores;
}

Scores RunStriped(const Image& image) {
  Scores scores = {};
  EXPECT(striped_run(arena, STRIPED_ARENA_BYTES, image.data(), scores.data()) == AOTC_OK);
  return scores;
}

DigitScores RunDigits() {
  DigitScores scores = {};
  EXPECT(digits_run(arena, DIGITS_ARENA_BYTES, kFirst.data(), scores.data()) == AOTC_OK);
  return scores;
}

void TestModelsShareOneArena() {
  const DigitScores digit = RunDigits();
  const Scores scores = RunWhole(kFirst);
  EXPECT(scores != RunWhole(kSecond));
  EXPECT(RunDigits() == digit);
  EXPECT(RunStriped(kFirst) == scores);
  EXPECT(RunDigits() == digit);
}

void TestStaysInsideItsArena() {
  constexpr uint8_t kPaint = 0xA5;
  memset(arena, kPaint, sizeof arena);
  RunStriped(kFirst);
  EXPECT(std::all_of(arena + STRIPED_ARENA_BYTES, std::end(arena),
                     [](uint8_t byte) { return byte == kPaint; }));
}

void TestSteps(decltype(whole_step)* step) {
  constexpr int kUnlimited = 1 << 20;
  Scores scores = {};
  uint32_t cursor = 0;
  const auto take_steps = [&](const Image& image, int most) {
    int taken = 0;
    aotc_status status = AOTC_MORE;
    for (; taken < most && status == AOTC_MORE; ++taken) {
      status = step(arena, kArenaBytes, image.data(), scores.data(), &cursor);
    }
    EXPECT(status == (taken == most ? AOTC_MORE : AOTC_OK));
    return taken;
  };
  const Scores first = RunWhole(kFirst);
  const Scores second = RunWhole(kSecond);

  const int steps = take_steps(kFirst, kUnlimited);
  EXPECT(steps > 5);  // The model's layers.
  EXPECT(scores == first);
  EXPECT(cursor == 0);

  take_steps(kFirst, steps / 2);
  cursor = 0;
  EXPECT(take_steps(kSecond, kUnlimited) == steps);
  EXPECT(scores == second);

  cursor = UINT32_MAX;
  EXPECT(step(arena, kArenaBytes, kFirst.data(), scores.data(), &cursor) == AOTC_BAD_CURSOR);
  EXPECT(step(arena, kArenaBytes, kFirst.data(), scores.data(), nullptr) == AOTC_NULL_POINTER);
}

void TestProfilingHooks() {
  hooks = {};
  RunWhole(kFirst);
  EXPECT(hooks.pieces == 0);
  RunStriped(kFirst);
  const int layers = __builtin_popcount(hooks.layers_seen);
  EXPECT(hooks.paired && hooks.open_layer == -1);
  EXPECT(layers >= 5 && hooks.layers_seen == (1U << layers) - 1);
  EXPECT(hooks.pieces > layers);
}

void TestBadArguments() {
  Scores scores = {};
  const auto run = [&](void* memory, size_t bytes, const int8_t* input) {
    return whole_run(memory, bytes, input, scores.data());
  };
  EXPECT(run(arena, WHOLE_ARENA_BYTES - 1, kFirst.data()) == AOTC_ARENA_TOO_SMALL);
  EXPECT(run(arena + 1, WHOLE_ARENA_BYTES, kFirst.data()) == AOTC_MISALIGNED);
  EXPECT(run(nullptr, WHOLE_ARENA_BYTES, kFirst.data()) == AOTC_NULL_POINTER);
  EXPECT(run(arena, WHOLE_ARENA_BYTES, nullptr) == AOTC_NULL_POINTER);
  EXPECT(scores == Scores{});
}

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
// Paints the free stack, which no interrupt uses here, and sees how much a run overwrites.
void TestStackDepth() {
  constexpr int kWords = 2048;
  constexpr uint32_t kPaint = 0xA5A5A5A5;
  volatile uint32_t* top = nullptr;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  for (int i = 1; i <= kWords; ++i) top[-i] = kPaint;
  RunStriped(kFirst);
  int used = kWords;
  while (top[-used] == kPaint) --used;
  printf("stack: %d bytes\n", 4 * used);
  EXPECT(4 * used < 2048);
}
#else
void TestStackDepth() {}  // Only Cortex-M has a limit.
#endif

}  // namespace

void aotc_layer_begin(int layer) {
  hooks.paired = hooks.paired && hooks.open_layer == -1;
  hooks.open_layer = layer;
}

void aotc_layer_end(int layer) {
  hooks.paired = hooks.paired && hooks.open_layer == layer;
  hooks.open_layer = -1;
  hooks.layers_seen |= 1U << layer;
  ++hooks.pieces;
}

int main() {
  TestModelsShareOneArena();
  TestStaysInsideItsArena();
  TestSteps(whole_step);
  TestSteps(striped_step);
  TestProfilingHooks();
  TestBadArguments();
  TestStackDepth();
  return failures;
}
