// Flags that a refusal suggests. They must work when they are pasted into a shell.
#ifndef AOTC_COMPILER_IMPORT_ADVICE_H_
#define AOTC_COMPILER_IMPORT_ADVICE_H_

#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "compiler/import/import.h"

namespace aotc {

// Whether a terminal shows the text as it is, so that it can be copied from there.
bool CanBeTyped(std::string_view text);

std::string ShellWord(std::string_view text);  // In quotes, if a shell needs them.
std::string Flag(std::string_view flag, std::string_view value);

std::string ExtentsText(const Shape& extents);  // [1,?,3]

// Imports a model. If that leaves open inputs, one refusal covers them all, with the flags for
// shapes at which the model imports.
absl::StatusOr<ImportedModel> ImportOrAdviseShapes(
    absl::FunctionRef<absl::StatusOr<ImportedModel>(const ImportOptions&)> import,
    const ImportOptions& options);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_ADVICE_H_
