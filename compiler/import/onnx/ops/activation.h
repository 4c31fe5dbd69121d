// An activation that a recurrent or fused op names in an attribute.
#ifndef AOTC_COMPILER_IMPORT_ONNX_OPS_ACTIVATION_H_
#define AOTC_COMPILER_IMPORT_ONNX_OPS_ACTIVATION_H_

#include <limits>
#include <string_view>

#include "compiler/import/onnx/ops/term.h"

namespace aotc::onnx_import {

struct Activation {
  Term operator()(Term x) const;

  std::string_view name;
  int parameters = 0;
  float alpha = 0;
  float beta = 0;
  float clip = std::numeric_limits<float>::infinity();  // Of its operand.
};

// With its default parameters.
Activation FindActivation(GraphBuilder& b, std::string_view name);

}  // namespace aotc::onnx_import

#endif  // AOTC_COMPILER_IMPORT_ONNX_OPS_ACTIVATION_H_
