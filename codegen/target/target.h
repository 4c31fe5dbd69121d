// The CPUs that aotc writes code for, as data.
#ifndef AOTC_CODEGEN_TARGET_TARGET_H_
#define AOTC_CODEGEN_TARGET_TARGET_H_

#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "codegen/target/core.h"
#include "codegen/target/isa.h"

namespace aotc {

// Where aotc's own commands run a program that the host cannot.
struct Platform {
  std::string_view emulator = {};  // A QEMU command; empty if there is none.
  // For a program with no operating system: where its board looks for the vector table, and where
  // its RAM starts. With no vectors there is no board, and the emulator takes Linux's system calls.
  std::string_view vectors = {};
  std::string_view ram = {};

  bool bare_metal() const { return !ram.empty(); }
  bool has_board() const { return !vectors.empty(); }
};

struct Toolchain {
  std::string_view triple = {};  // Of the GNU tools; empty for any.
  std::string_view flags = {};   // For gcc and clang, separated by spaces.
};

struct Target {
  std::string_view name;
  std::string_view description;
  Isa isa;
  const Core* core;
  Platform platform;
  Toolchain toolchain;

  bool MayLackFpu() const { return !Has(kSse2) && !Has(kNeon); }
  bool Has(Features needed) const { return (isa.features & needed) == needed; }
  // Of buffers and packed weights: a cache line where there are vectors and caches.
  int64_t alignment() const { return isa.simd.lanes > 1 && core->l1.bytes > 0 ? 64 : 16; }
};

absl::Span<const Target> AllTargets();

// Null for an unknown name. "host" is the fastest target that this CPU runs.
const Target* FindTarget(std::string_view name);

// The same target, with leave to compute float layers in fp16. Null if its CPUs cannot.
const Target* WithFp16Arithmetic(const Target& target);

bool RunsOnHost(const Target& target);

}  // namespace aotc

#endif  // AOTC_CODEGEN_TARGET_TARGET_H_
