// Reads a .tflite file into a graph that keeps the model's own types.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_TFLITE_IMPORTER_H_
#define AOTC_COMPILER_IMPORT_TFLITE_TFLITE_IMPORTER_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/import/import.h"

namespace aotc {

// Fails for a damaged file, or options that do not fit it. A node that cannot be compiled is a
// refusal in the result instead. `bytes` must be aligned as an allocation is.
absl::StatusOr<ImportedModel> ImportTflite(std::string_view bytes, const ImportOptions& options);

std::vector<SupportedOp> SupportedTfliteOps();  // By name.

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_TFLITE_TFLITE_IMPORTER_H_
