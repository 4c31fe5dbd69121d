// TensorFlow's lists of tensors, which loops use to collect their results. A list is held as one
// tensor, with its items along the first axis.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_OPS_TENSOR_LIST_H_
#define AOTC_COMPILER_IMPORT_TFLITE_OPS_TENSOR_LIST_H_

#include "compiler/import/tflite/op_context.h"

namespace aotc::tflite_import {

// Whether it is a list with no item written yet, so that the items' type is still unknown.
bool IsBlankList(Value list);

// Without Flex ops, converters spell "list[i] = item" as a CONCATENATION of list[:i], item and
// list[i + 1:] along axis 0. The slices have no static shape, but the whole has. Gives the update
// that the op spells, or no value.
Value MatchSetItem(OpContext& op);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_OPS_TENSOR_LIST_H_
