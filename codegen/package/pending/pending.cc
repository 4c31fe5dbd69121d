#include "codegen/kernel_table.h"
#include "codegen/codegen.h"
#include "compiler/ir/status.h"
namespace aotc {
std::vector<std::string> AllXnnpackSourcePaths() { return {}; }
absl::StatusOr<GeneratedModel> GenerateCode(const Graph&, const CodegenOptions&) {
  return Unsupported("this build has no code generator; use run --reference");
}
}  // namespace aotc
