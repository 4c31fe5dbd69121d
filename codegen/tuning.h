// The text form of tuning choices. Users keep these files, so every version must stay readable.
//
//   aotc-tuning 1
//   target x86-64-avx2
//   f32:1x32x32x16:1x32x32x16:window3x3 winograd_f32_4x4   # A comment.
#ifndef AOTC_CODEGEN_TUNING_H_
#define AOTC_CODEGEN_TUNING_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "codegen/options.h"

namespace aotc {

std::string FormatTuning(const Tuning& tuning, const Target& target);

// `path` is for errors. Shapes and kernels are not checked: one that does not apply is passed over.
absl::StatusOr<Tuning> ParseTuning(std::string_view text, std::string_view path,
                                   const Target& target);

// The name of the target that a file is for. It is of no use unless ParseTuning takes the file.
std::string_view TunedTarget(std::string_view text);

}  // namespace aotc

#endif  // AOTC_CODEGEN_TUNING_H_
