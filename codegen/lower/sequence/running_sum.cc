// Lowers CumSum.
#include <algorithm>
#include <cmath>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/sequence.h"

namespace aotc::codegen {

absl::Status LowerCumSum(const Node& node, Lowering& lowering) {
  const AxisSplit split(node.type().shape, node.As<CumSum>()->axis);
  const Shape shape = {split.outer, split.extent * split.inner};
  Operand input = Operand::Read(lowering.Read(node.input(), shape, Layout::kDense), 0);
  Operand output = Operand::Write(lowering.Write(node.result(), shape, Layout::kDense), 0);
  input.elementwise = true;
  Call call = {.function = Runtime("CumSum"),
               .params_type = Runtime("CumSumParams"),
               .params = Fields({{"extent", split.extent}, {"inner", split.inner}}),
               .rows = split.outer};
  if (node.type().quantized()) {
    // A power of two moves from one scale to the other, so that no sum overflows.
    const ElementType &from = node.input().type().element, &to = node.type().element;
    const int exponent = std::ilogb(from.scale());
    const double inverse = std::ldexp(double{1 / to.scale()}, exponent);
    call.function = Runtime("QuantizedCumSum");
    call.params_type = Runtime("QuantizedCumSumParams");
    call.params = Fields({{"row", call.params},
                          {"zero_point", from.zero_point()},
                          {"scale", std::ldexp(from.scale(), -exponent)},
                          {"inverse", static_cast<float>(std::clamp(inverse, 0x1p-60, 0x1p60))},
                          {"rounding", RoundingLiteral({}, to)}});
    input.elementwise = from.dtype == to.dtype;
  } else if (!IsFloat(node.type())) {
    input.pointee = output.pointee = absl::StrCat("u", CType(node.type().dtype()));
  }
  call.operands = {input, output};
  lowering
      .AddLayer(absl::StrCat("cum_sum_", Name(node.type().dtype())),
                "runtime/kernels/sequence/running_sum.h", std::move(call))
      .cycles = static_cast<double>(node.type().elements());
  return absl::OkStatus();
}

}  // namespace aotc::codegen
