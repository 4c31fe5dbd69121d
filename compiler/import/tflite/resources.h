// Finds resource variables whose values the compiled model could not know.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_RESOURCES_H_
#define AOTC_COMPILER_IMPORT_TFLITE_RESOURCES_H_

#include "compiler/import/tflite/scope.h"

namespace aotc::tflite_import {

// Once the scope's subgraph is imported, refuses each read of a variable that nothing assigns, or
// that a part of the file which is not compiled changes.
void CheckResources(Scope& scope);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_RESOURCES_H_
