// Imports a frozen TensorFlow GraphDef.
#ifndef AOTC_COMPILER_IMPORT_GRAPHDEF_IMPORTER_H_
#define AOTC_COMPILER_IMPORT_GRAPHDEF_IMPORTER_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/import/import.h"

namespace aotc {

// Fails for a file that cannot be read and for options that do not fit it. What is wrong with one
// node is a refusal; an output that depends on one is left out of the graph.
absl::StatusOr<ImportedModel> ImportGraphDef(std::string_view bytes, const ImportOptions& options);

std::vector<SupportedOp> SupportedGraphDefOps();

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_GRAPHDEF_IMPORTER_H_
