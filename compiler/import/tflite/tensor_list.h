// Converters spell "list[i] = item" in a loop as a CONCATENATION of list[:i], item and
// list[i + 1:]. The slices have no static shape, but the whole has.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_TENSOR_LIST_H_
#define AOTC_COMPILER_IMPORT_TFLITE_TENSOR_LIST_H_

#include "compiler/import/tflite/op_context.h"

namespace aotc::tflite_import {

// For a CONCATENATION along axis 0: the update that it spells, or no value.
Value MatchSetItem(OpContext& op);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_TENSOR_LIST_H_
