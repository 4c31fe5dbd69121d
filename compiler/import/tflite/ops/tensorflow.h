// TensorFlow ops inside a .tflite, as Flex ops or as custom ops under their own names.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_OPS_TENSORFLOW_H_
#define AOTC_COMPILER_IMPORT_TFLITE_OPS_TENSORFLOW_H_

#include <string_view>

#include "compiler/import/graphdef/proto.h"
#include "compiler/import/tflite/op_context.h"

namespace aotc::tflite_import {

// A custom op's FlexBuffer map, without the converter's own notes, which begin with an underscore.
decltype(NodeDef::attributes) ReadAttributes(OpContext& op);

bool HasFlexFlag(OpContext& op, std::string_view attribute);  // Whether it is there and true.

bool IsTensorFlowOp(std::string_view custom_name);  // One that the GraphDef importer knows.
Results ImportFromTensorFlow(OpContext& op, std::string_view custom_name);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_OPS_TENSORFLOW_H_
