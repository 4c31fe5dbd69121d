// The CPUs that aotc writes code for, as data.
#ifndef AOTC_CODEGEN_TARGET_TARGET_H_
#define AOTC_CODEGEN_TARGET_TARGET_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "codegen/target/core.h"

namespace aotc {

// A set of instruction set extensions and core traits.
using Features = uint32_t;
inline constexpr Features kSse2 = 1U << 0;
inline constexpr Features kAvx2 = 1U << 1;  // With FMA.
inline constexpr Features kAvxVnni = 1U << 2;
inline constexpr Features kAvx512 = 1U << 3;  // F, BW, DQ and VL.
inline constexpr Features kAvx512Vnni = 1U << 4;
inline constexpr Features kNeon = 1U << 5;
inline constexpr Features kAarch32 = 1U << 6;
inline constexpr Features kAarch64 = 1U << 7;
inline constexpr Features kNeonDot = 1U << 8;
inline constexpr Features kNeonI8mm = 1U << 9;
inline constexpr Features kArmDsp = 1U << 10;
inline constexpr Features kMicrocontroller = 1U << 13;
inline constexpr Features kFp16 = 1U << 14;  // Only from WithFp16Arithmetic.

// What runtime/simd.h provides on a target. Generated code asserts that the two agree.
struct SimdShape {
  std::string_view backend;  // The macro that selects it.
  int lanes;                 // 32-bit lanes in a vector.
  int registers;
  int dot_depth;      // Products that Dot adds to each lane.
  bool dot_unsigned;  // Whether Dot reads activations as unsigned, offset by 128.
  int dot_instructions = 1;
  int wide_dot_depth = 1;  // Products of int16 inputs that WideDot adds to each lane.
};

struct Target {
  std::string_view name;
  std::string_view description;
  Features features;
  SimdShape simd;
  const Core* core;
  std::string_view flags;     // For gcc and clang, separated by spaces.
  std::string_view guard;     // A preprocessor test that holds where the code can be built.
  std::string_view triple;    // Of its GNU toolchain; empty for any.
  std::string_view emulator;  // The QEMU command that runs it; empty if there is none.

  bool Has(Features needed) const { return (features & needed) == needed; }
  // Of buffers and packed weights: a cache line where there are vectors.
  int64_t alignment() const { return simd.lanes > 1 ? 64 : 16; }
};

absl::Span<const Target> AllTargets();

// Null for an unknown name. "host" is the fastest target that this CPU runs.
const Target* FindTarget(std::string_view name);

// The same target, with leave to compute float layers in fp16. Null if its CPUs cannot.
const Target* WithFp16Arithmetic(const Target& target);

bool RunsOnHost(const Target& target);

}  // namespace aotc

#endif  // AOTC_CODEGEN_TARGET_TARGET_H_
