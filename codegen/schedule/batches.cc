#include "codegen/schedule/batches.h"

#include <algorithm>
#include <utility>

namespace aotc::codegen {
namespace {

// Whether its outermost loop steps along the first axis of every operand that moves at all.
bool LoopsOverImages(const Call& call) {
  if (call.repeats.empty()) return false;
  const Repeat& loop = call.repeats[0];
  for (size_t i = 0; const Operand& operand : call.operands) {
    const int64_t step = loop.byte_steps[i++];
    const View& view = operand.view;
    if (!operand.has_buffer() || (step == 0 && operand.axis == Operand::kWhole)) continue;
    if (operand.axis == 0 || view.rank() == 0 || view.shape[0] != loop.count ||
        step != view.strides[0] * view.element_bytes()) {
      return false;
    }
  }
  return true;
}

void Stack(Operand& operand, int64_t rows) {
  View& view = operand.view;
  if (operand.axis != 1 || view.strides[0] != view.shape[1] * view.strides[1]) {
    operand.axis = 0;
    operand.map = IndexMap::Shared(rows);
    return;
  }
  operand.map.image_rows = rows;
  operand.map.image_extent = view.shape[1];
  view.shape[1] *= std::exchange(view.shape[0], 1);
}

void Stack(Call& call) {
  Repeat& loop = call.repeats[0];
  for (size_t i = 0; Operand & operand : call.operands) {
    const bool moves = loop.byte_steps[i++] != 0 || operand.axis != Operand::kWhole;
    if (operand.has_buffer() && moves) Stack(operand, call.rows);
  }
  loop.in_rows = true;
  call.rows *= loop.count;
}

}  // namespace

void StackImages(Program& program) {
  constexpr int64_t kMostRows = int64_t{1} << 30;
  constexpr int64_t kManyImages = 16;
  for (Layer& layer : program.layers) {
    const int64_t rows = layer.rows();
    const auto stacks = [&](const Call& call) {
      return LoopsOverImages(call) && call.rows == rows &&
             call.repeats[0].count == layer.calls[0].repeats[0].count &&
             call.repeats[0].count <= kMostRows / rows;
    };
    if (layer.forced_split || !std::all_of(layer.calls.begin(), layer.calls.end(), stacks)) {
      continue;
    }
    for (Call& call : layer.calls) Stack(call);
    if (layer.calls[0].repeats[0].count >= kManyImages) layer.grain = rows;
  }
}

}  // namespace aotc::codegen
