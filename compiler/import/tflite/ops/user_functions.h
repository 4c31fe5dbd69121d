// Nodes that call a C function of the user's, as --custom-op asks.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_OPS_USER_FUNCTIONS_H_
#define AOTC_COMPILER_IMPORT_TFLITE_OPS_USER_FUNCTIONS_H_

#include <string>

#include "compiler/import/tflite/op_context.h"

namespace aotc::tflite_import {

Results CallFunction(OpContext& op, const std::string& function);

// The way forward for an op that aotc lacks. It offers --custom-op only where that can work.
std::string AdviseFunction(OpContext& op);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_OPS_USER_FUNCTIONS_H_
