// Turns the text of the flags that all commands share into options, or says what is wrong.
#ifndef AOTC_COMPILER_DRIVER_FLAG_VALUES_H_
#define AOTC_COMPILER_DRIVER_FLAG_VALUES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/driver/options.h"

namespace aotc {

inline constexpr int kMaxThreads = 256;

struct ModelFlags {
  ModelOptions options;  // The flags that need no parsing go straight here.
  std::string target = "host";
  std::string optimize = "speed";
  std::string kernels = "auto";
  std::string precision = "fp32";
  std::string ports = "caller";
  std::optional<int64_t> stream;
  std::optional<int64_t> hop;
  std::vector<std::string> input_formats;
  std::string input_mean;
  std::string input_std;
  std::string rounding = "float";
  std::string tuning;
  std::string ram_limit;
  std::string flash_limit;
  std::string split_ratio;
  std::vector<std::string> splits;
  std::vector<std::string> input_shapes;
  std::vector<std::string> state_pairs;
  std::vector<std::string> custom_ops;
  std::vector<std::string> result_shapes;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> enabled_passes;
};

// Every error is a WrongCall, unless it is in a file that a flag names.
absl::StatusOr<ModelOptions> ResolveFlags(const ModelFlags& flags);

// `what` is the kind of thing chosen, such as "target".
absl::Status CheckChoice(std::string_view what, const std::string& given,
                         const std::vector<std::string>& choices);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_FLAG_VALUES_H_
