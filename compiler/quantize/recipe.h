// What calibration decides, and its text form. Users keep these files, so every version must stay
// readable. docs/quantization.md has the format.
#ifndef AOTC_COMPILER_QUANTIZE_RECIPE_H_
#define AOTC_COMPILER_QUANTIZE_RECIPE_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/types.h"

namespace aotc {

// How one tensor is quantized. The lists have a value for each channel, or are empty.
struct TensorRecipe {
  std::string key;
  ElementType type;
  // A channel is stored divided by its factor, so that small channels keep their digits.
  std::vector<float> factors = {};
  // For the result of a layer with a filter: what its bias gains, and whether each weight rounds
  // to an odd integer. With no parities, weights round to the nearest.
  std::vector<float> bias = {};
  std::string parities = {};  // A bit for each, from the lowest.

  float factor(int64_t channel) const { return factors.empty() ? 1 : factors[channel]; }
  bool operator==(const TensorRecipe&) const = default;
};

struct Recipe {
  uint32_t model = 0;  // The checksum of its files.
  bool float_ports = false;
  std::vector<TensorRecipe> tensors = {};
  std::vector<std::string> float_tables = {};  // The keys of the gathers whose tables stay float.

  bool operator==(const Recipe&) const = default;
};

std::string FormatRecipe(const Recipe& recipe);

// `path` is for errors.
absl::StatusOr<Recipe> ParseRecipe(std::string_view text, std::string_view path);

}  // namespace aotc

#endif  // AOTC_COMPILER_QUANTIZE_RECIPE_H_
