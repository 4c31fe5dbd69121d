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
    operand.map = [rows](Range all) { return Range{all.begin / rows, CeilDiv(all.end, rows)}; };
    return;
  }
  const int64_t height = view.shape[1];
  view.shape[1] *= std::exchange(view.shape[0], 1);
  operand.map = [rows, height, map = std::move(operand.map)](Range all) {
    const int64_t first = all.begin / rows;
    const int64_t last = (all.end - 1) / rows;
    const Range own = {all.begin - first * rows, all.end - last * rows};
    const int64_t begin = map ? map({own.begin, rows}).begin : own.begin;
    const int64_t end = map ? map({0, own.end}).end : own.end;
    return Range{first * height + std::clamp<int64_t>(begin, 0, height),
                 last * height + std::clamp<int64_t>(end, 0, height)};
  };
}

void Stack(Call& call) {
  Repeat& loop = call.repeats[0];
  for (size_t i = 0; Operand & operand : call.operands) {
    const bool moves = loop.byte_steps[i++] != 0 || operand.axis != Operand::kWhole;
    if (operand.has_buffer() && moves) Stack(operand, call.rows);
  }
  if (call.useful_scratch) {
    call.useful_scratch = [rows = call.rows, useful = std::move(call.useful_scratch)](
                              int64_t most) { return useful(std::min(most, rows)); };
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
