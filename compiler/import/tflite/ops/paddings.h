// The file's kinds of padding.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_OPS_PADDINGS_H_
#define AOTC_COMPILER_IMPORT_TFLITE_OPS_PADDINGS_H_

#include "compiler/import/common/windows.h"
#include "compiler/import/tflite/op_context.h"

namespace aotc::tflite_import {

inline PaddingKind KindOf(OpContext& op, tflite::Padding padding) {
  if (padding != tflite::Padding::SAME && padding != tflite::Padding::VALID) {
    op.Fail(Invalid("padding ", static_cast<int>(padding), " is unknown"));
  }
  return padding == tflite::Padding::SAME ? PaddingKind::kSame : PaddingKind::kValid;
}

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_OPS_PADDINGS_H_
