#include "compiler/ops/sequence.h"

#include <cmath>
#include <numbers>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ops/common/values.h"

namespace aotc::codegen {

absl::Status LowerCumSum(const Node& node, Lowering& lowering) {
  const AxisSplit split(node.type().shape, node.As<CumSum>()->axis);
  const Shape shape = {split.outer, split.extent * split.inner};
  Operand input = Operand::Read(lowering.Read(node.input(), shape, Layout::kDense), 0);
  Operand output = Operand::Write(lowering.Write(node.result(), shape, Layout::kDense), 0);
  input.elementwise = true;
  if (!IsFloat(node.type())) {
    input.pointee = output.pointee = absl::StrCat("u", CType(node.type().dtype()));
  }
  lowering
      .AddLayer(absl::StrCat("cum_sum_", Name(node.type().dtype())),
                "runtime/kernels/sequence/sequence.h",
                {.function = Runtime("CumSum"),
                 .params_type = Runtime("CumSumParams"),
                 .params = Fields({{"extent", split.extent}, {"inner", split.inner}}),
                 .operands = {input, output},
                 .rows = split.outer})
      .cycles = static_cast<double>(node.type().elements());
  return absl::OkStatus();
}

absl::Status LowerRealFft(const Node& node, Lowering& lowering) {
  constexpr int64_t kFewestRowsForVectors = 4;
  const int64_t size = node.input().shape().back() / 2;
  const int64_t rows = node.input().type().elements() / (2 * size);
  const bool in_lanes = rows >= kFewestRowsForVectors && lowering.options().goal != Goal::kRam;
  const int64_t lanes = in_lanes ? lowering.target().isa.simd.lanes : 1;
  std::string turns;
  for (int64_t k = 0; k < size; ++k) {
    const double angle = -std::numbers::pi * static_cast<double>(k) / static_cast<double>(size);
    AppendBytes(turns, static_cast<float>(std::cos(angle)));
    AppendBytes(turns, static_cast<float>(std::sin(angle)));
  }
  const View input = lowering.Read(node.input(), {rows, 2 * size}, Layout::kDense);
  const View output = lowering.Write(node.result(), {rows, 2 * (size + 1)}, Layout::kDense);
  Layer& layer = lowering.AddLayer(
      "real_fft", "runtime/kernels/sequence/sequence.h",
      {.function = Runtime("RealFft", {in_lanes ? "rt::F32" : "float"}),
       .params_type = "int",
       .params = size,
       .operands = {Operand::Read(input, 0), Operand::Read(lowering.Weights(turns)),
                    Operand::Write(output, 0), Operand::Scratch()},
       .rows = rows,
       .scratch = 8 * (size + 1) * lanes});
  layer.grain = lanes;
  layer.cycles =
      static_cast<double>(rows * size) * (4 + 3 * std::log2(size) / static_cast<double>(lanes));
  return absl::OkStatus();
}

}  // namespace aotc::codegen
