// Puts a model's code for several targets in one library, in which the CPU chooses.
#ifndef AOTC_CODEGEN_VARIANTS_H_
#define AOTC_CODEGEN_VARIANTS_H_

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "codegen/generated_model.h"
#include "codegen/options.h"

namespace aotc {

// What stands for such a library wherever one target would: it has all their names, the features
// that all need, and no flags. Fails if a program cannot choose among them.
absl::StatusOr<std::shared_ptr<const Target>> CommonTarget(
    const std::vector<const Target*>& targets);

// The variants come fastest first, each under a name of its own. The result has room for any of
// them, and reports the first one's layers.
GeneratedModel CombineVariants(std::vector<Variant> variants, const CodegenOptions& options);

}  // namespace aotc

#endif  // AOTC_CODEGEN_VARIANTS_H_
