// What the user can ask of code generation.
#ifndef AOTC_CODEGEN_OPTIONS_H_
#define AOTC_CODEGEN_OPTIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "codegen/target/target.h"

namespace aotc {

enum class Goal { kSpeed, kRam, kSize };

enum class SplitAxis { kBatch, kHeight, kOutputChannels, kInputChannels };

struct ForcedSplit {
  SplitAxis axis;
  std::vector<int64_t> ratios;  // One for each part.
};

// From the shape of a convolution to the kernel that measured fastest for it.
using Tuning = std::map<std::string, std::string>;

struct CodegenOptions {
  std::string name;  // A C identifier: the prefix of the API and the stem of the files.
  const Target* target = nullptr;
  Goal goal = Goal::kSpeed;
  std::optional<int64_t> ram_limit = std::nullopt;  // For the arena and state.
  bool ports_in_arena = false;
  bool input_rows = false;       // The caller gives the largest input a few rows at a time.
  bool windows_in_state = true;  // A window may slide in the state, though that takes more of it.
  int threads = 1;
  std::vector<int64_t> split_ratio =
      {};  // The speed of each thread's core; empty if all are equal.
  std::map<std::string, ForcedSplit> forced_splits = {};  // By the name of a layer.
  bool reorder_layers = true;
  bool fold_output_layout = true;
  bool prefer_xnnpack = false;  // Use its kernel wherever it has one, even if ours is faster.
  bool fast_math = false;       // Float kernels need not check their operands' range.
  // Kernels that need more scratch than this are passed over, unless all do.
  std::optional<int64_t> scratch_limit = std::nullopt;
  std::map<std::string, int64_t> layer_scratch_limits = {};  // By name, in place of that.
  std::set<std::string> small_tile_layers = {};  // These may meet their limits with slower tiles.
  Tuning tuning = {};
  bool print_program = false;  // Fill in GeneratedModel::program_text.

  std::vector<int64_t> ThreadRatios() const {
    return split_ratio.empty() ? std::vector<int64_t>(threads, 1) : split_ratio;
  }
};

}  // namespace aotc

#endif  // AOTC_CODEGEN_OPTIONS_H_
