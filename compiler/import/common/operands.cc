#include "compiler/import/common/operands.h"

#include <algorithm>

#include "compiler/ops/common/checks.h"

namespace aotc {
namespace {

const Tensor* RequireConstant(GraphBuilder& b, Value operand, std::string_view what) {
  if (!operand.constant()) {
    b.Fail(Unsupported(what, " must be a constant, but it is computed when the model runs"));
  }
  return b.ok() ? operand.constant() : nullptr;
}

bool RequireOneElement(GraphBuilder& b, Value operand, std::string_view what) {
  if (operand.type().elements() != 1) {
    b.Fail(Invalid(what, " must be one number, not ", ToString(operand.type())));
  }
  return b.ok();
}

}  // namespace

std::vector<int64_t> ConstantIntegers(GraphBuilder& b, Value operand, std::string_view what) {
  const Tensor* tensor = RequireConstant(b, operand, what);
  if (!tensor) return {};
  if (!IsInteger(tensor->type().dtype())) {
    b.Fail(Invalid(what, " must hold integers, not ", ToString(tensor->type())));
    return {};
  }
  constexpr int64_t kLimit = int64_t{1} << 31;
  std::vector<int64_t> values = tensor->Integers();
  for (int64_t& value : values) value = std::clamp(value, -kLimit, kLimit);
  return values;
}

int64_t ConstantInteger(GraphBuilder& b, Value operand, std::string_view what) {
  const std::vector<int64_t> values = ConstantIntegers(b, operand, what);
  return RequireOneElement(b, operand, what) ? values[0] : 0;
}

std::vector<Padding> ConstantPaddings(GraphBuilder& b, Value operand, std::string_view what) {
  const std::vector<int64_t> values = ConstantIntegers(b, operand, what);
  if (operand.type().rank() != 2 || operand.shape()[1] != 2) {
    b.Fail(Invalid(what, " must have shape [axes,2], not ", ToString(operand.shape())));
    return {};
  }
  std::vector<Padding> pairs;
  for (size_t i = 0; i < values.size(); i += 2) pairs.push_back({values[i], values[i + 1]});
  return pairs;
}

double ConstantScalar(GraphBuilder& b, Value operand, std::string_view what) {
  const Tensor* tensor = RequireConstant(b, operand, what);
  return RequireOneElement(b, operand, what) ? tensor->Stored(0) : 0;
}

int NormalizeAxis(GraphBuilder& b, int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) b.Fail(Invalid("axis ", axis, " is outside rank ", rank));
  return b.ok() ? static_cast<int>(axis < 0 ? axis + rank : axis) : 0;
}

std::vector<bool> AxisSet(GraphBuilder& b, const std::vector<int64_t>& axes, int rank) {
  std::vector<bool> listed(rank);
  for (const int64_t axis : axes) {
    const int index = NormalizeAxis(b, axis, rank);
    if (b.ok()) listed[index] = true;
  }
  return listed;
}

}  // namespace aotc
