// Ops that take indices.
#include <algorithm>
#include <bit>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ir/boundary.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/scatter.h"

namespace aotc::codegen {
namespace {

// A value that a loop carries, and that nothing else reads, can be changed where it is.
View WholeToUpdate(const Node& node, Lowering& lowering) {
  const Value old = node.input();
  View held = lowering.Read(old);
  if (old.node->As<Input>() && old.SoleUser() && lowering.storage(held) == Storage::kState) {
    lowering.Define(node.result(), held);
    return held;
  }
  View whole = lowering.Write(node.result(), Layout::kDense);
  Copy(held, whole, lowering);
  return whole;
}

}  // namespace

absl::Status LowerGather(const Node& node, Lowering& lowering) {
  const Gather& gather = *node.As<Gather>();
  const AxisSplit split(node.input().shape(), gather.axis);
  const int64_t batches = AxisSplit(node.input().shape(), gather.batch_dims).outer;
  const int64_t indices = node.input(1).type().elements() / batches;
  const int64_t bytes = split.inner * ByteSize(node.type().dtype());
  const int64_t slices = split.outer * indices;
  const View input =
      lowering.Read(node.input(), {split.outer, split.extent * split.inner}, Layout::kDense);
  const View positions = lowering.Read(node.input(1), Layout::kDense);
  const View output = lowering.Write(node.result(), {slices, split.inner}, Layout::kDense);
  const bool is_word = bytes <= 8 && std::has_single_bit<uint64_t>(bytes);
  Layer& layer = lowering.AddLayer(
      "gather", "runtime/kernels/movement/indexing.h",
      {.function = Runtime("Gather", {is_word ? bytes : 0}),
       .params_type = Runtime("GatherParams"),
       .params = Fields({{"extent", split.extent},
                         {"slice_bytes", bytes},
                         {"indices", indices},
                         {"outer_per_batch", split.outer / batches}}),
       .operands = {Operand::Read(input, 0, IndexMap::Shared(indices)).As("uint8_t"),
                    Operand::Read(positions), Operand::Write(output, 0).As("uint8_t")},
       .rows = slices});
  const int64_t slice_cycles = 2 + bytes / (2 * lowering.target().isa.simd.lanes);
  layer.cycles = static_cast<double>(slices * slice_cycles);
  return absl::OkStatus();
}

absl::Status LowerScatter(const Node& node, Lowering& lowering) {
  const Scatter& scatter = *node.As<Scatter>();
  const View fill = lowering.Read(node.input(0), {1, 1}, Layout::kAny);
  const View indices = lowering.Read(node.input(1), Layout::kDense);
  const View updates = lowering.Read(node.input(2), Layout::kDense);
  const View whole = lowering.Write(node.result(), Layout::kDense);
  Copy(fill.BroadcastTo(whole.shape), whole, lowering);
  if (indices.elements() == 0) return absl::OkStatus();
  Call call = {
      .function = Runtime("Scatter", {scatter.adds}),
      .params_type = Runtime("ScatterParams"),
      .params = Fields({{"extent", scatter.extent},
                        {"size", whole.shape[1] * (scatter.adds ? 1 : whole.element_bytes())}}),
      .operands = {Operand::Read(indices, 0), Operand::Read(updates, 0), Operand::Read(whole),
                   Operand::Write(whole)},
      .rows = indices.elements()};
  for (int i = 1; i < 4 && !scatter.adds; ++i) call.operands[i].pointee = "uint8_t";
  lowering.AddLayer("scatter", "runtime/kernels/movement/indexing.h", std::move(call)).in_order =
      true;
  return absl::OkStatus();
}

absl::Status LowerDynamicUpdateSlice(const Node& node, Lowering& lowering) {
  const View update = lowering.Read(node.input(1), Layout::kDense);
  if (update.shape == node.type().shape) {
    lowering.Define(node.result(), update);
    return absl::OkStatus();
  }
  const View start = lowering.Read(node.input(2), Layout::kDense);
  const View whole = WholeToUpdate(node, lowering);
  if (update.elements() == 0) return absl::OkStatus();

  std::vector<Literal> axes;
  int outer_axes = 0;
  for (int axis = 0; axis < whole.rank(); ++axis) {
    axes.emplace_back(Braces({update.shape[axis], whole.shape[axis] - update.shape[axis],
                              whole.strides[axis] * whole.element_bytes()}));
    if (update.shape[axis] < whole.shape[axis]) outer_axes = axis;
  }
  const int64_t run = update.elements() / AxisSplit(update.shape, outer_axes).outer;
  Layer& layer = lowering.AddLayer(
      "update_slice", "runtime/kernels/movement/indexing.h",
      {.function = Runtime("UpdateSlice"),
       .params_type = Runtime("UpdateParams", {whole.rank()}),
       .params = Fields({{"axes", Braces(axes)},
                         {"outer_axes", outer_axes},
                         {"run_bytes", run * whole.element_bytes()}}),
       .operands = {Operand::Read(update).As("uint8_t"), Operand::Read(start),
                    Operand::Read(whole).As("uint8_t"), Operand::Write(whole).As("uint8_t")}});
  layer.in_order = true;
  return absl::OkStatus();
}

}  // namespace aotc::codegen
