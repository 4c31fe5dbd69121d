#include "codegen/program/program.h"

#include <algorithm>
#include <utility>

namespace aotc::codegen {

Operand Operand::Read(View view, int axis, IndexMap map) {
  return {Kind::kRead, std::move(view), axis, std::move(map)};
}

Operand Operand::Write(View view, int axis, IndexMap map) {
  return {Kind::kWrite, std::move(view), axis, std::move(map)};
}

Operand Operand::As(std::string_view type) const {
  Operand operand = *this;
  operand.pointee = type;
  return operand;
}

Range Operand::Footprint(Range rows) const {
  if (rows.size() == 0) return {};
  int64_t low = 0;
  int64_t high = 0;
  for (int i = 0; i < view.rank(); ++i) {
    Range indices = {0, view.shape[i]};
    if (i == axis) indices = map(rows).Within(view.shape[i]);
    if (indices.size() == 0) return {};
    const int64_t first = indices.begin * view.strides[i];
    const int64_t last = (indices.end - 1) * view.strides[i];
    low += std::min(first, last);
    high += std::max(first, last);
  }
  return {view.offset + low * view.element_bytes(),
          view.offset + (high + 1) * view.element_bytes()};
}

Literal Call::ParamsFor(int64_t scratch_bytes) const {
  return blocking ? params.Filled(blocking->Blocks(scratch_bytes)) : params;
}

void Layer::Join(Layer other) {
  for (Call& call : other.calls) calls.push_back(std::move(call));
  for (ExternalKernel& external : other.external_kernels)
    external_kernels.push_back(std::move(external));
  headers.merge(other.headers);
  overreads |= other.overreads;
  cycles += other.cycles;
}

int64_t Layer::rows() const {
  int64_t most = 1;
  for (const Call& call : calls) most = std::max(most, call.rows);
  return most;
}

int64_t Layer::LeastScratch() const {
  int64_t bytes = 0;
  for (const Call& call : calls) bytes = std::max(bytes, call.LeastScratch());
  return bytes;
}

int64_t Layer::UsefulScratch(int64_t most_rows) const {
  int64_t bytes = LeastScratch();
  for (const Call& call : calls) {
    if (!call.blocking) continue;
    const bool stacked = !call.repeats.empty() && call.repeats[0].in_rows;
    const int64_t image_rows = stacked ? call.rows / call.repeats[0].count : call.rows;
    bytes = std::max(bytes, call.blocking->Useful(std::min(most_rows, image_rows)));
  }
  return bytes;
}

std::string_view CType(DType dtype) {
  switch (dtype) {
    case DType::kF32:
    case DType::kC64:
      return "float";
    case DType::kI8:
      return "int8_t";
    case DType::kU8:
    case DType::kBool:
      return "uint8_t";
    case DType::kI16:
    case DType::kF16:
      return "int16_t";
    case DType::kI32:
      return "int32_t";
    case DType::kI64:
      return "int64_t";
  }
  return "void";
}

}  // namespace aotc::codegen
