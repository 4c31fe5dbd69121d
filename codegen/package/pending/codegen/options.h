// What the user can ask of code generation.
#ifndef AOTC_CODEGEN_OPTIONS_H_
#define AOTC_CODEGEN_OPTIONS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "codegen/target.h"

namespace aotc {

enum class Goal { kSpeed, kRam, kSize };

struct CodegenOptions {
  std::string name;  // A C identifier: the prefix of the API and the stem of the files.
  const Target* target = nullptr;
  Goal goal = Goal::kSpeed;
  std::optional<int64_t> ram_limit = std::nullopt;  // For the arena.
  int threads = 1;
  bool prefer_xnnpack = false;  // Use its kernel wherever it has one, even if ours is faster.
};

}  // namespace aotc

#endif  // AOTC_CODEGEN_OPTIONS_H_
