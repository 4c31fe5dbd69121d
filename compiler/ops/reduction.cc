#include "compiler/ops/reduction.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/numerics/fixed_point.h"
#include "compiler/ops/numerics/fixed_point_reductions.h"
#include "compiler/ops/numerics/int16_math.h"

namespace aotc {
namespace {

constexpr std::string_view kReduceNames[] = {"sum", "mean", "max", "min", "product"};

// The same elements, with those that reduce together side by side.
Tensor AxesLast(const Tensor& x, const std::vector<int64_t>& axes) {
  std::vector<int64_t> permutation;
  for (int64_t axis = 0; axis < x.type().rank(); ++axis) {
    if (!std::binary_search(axes.begin(), axes.end(), axis)) permutation.push_back(axis);
  }
  permutation.insert(permutation.end(), axes.begin(), axes.end());
  return Transposed(x, permutation);
}

// Sums and products are taken in Total, which is wider or wraps. A mean is left as its sum.
template <typename Total, typename T>
T Fold(ReduceKind kind, const T* row, int64_t count, T lowest, T highest) {
  if (kind == ReduceKind::kMax) return count == 0 ? lowest : *std::max_element(row, row + count);
  if (kind == ReduceKind::kMin) return count == 0 ? highest : *std::min_element(row, row + count);
  Total total = kind == ReduceKind::kProduct ? 1 : 0;
  for (int64_t i = 0; i < count; ++i) {
    total = kind == ReduceKind::kProduct ? total * row[i] : total + row[i];
  }
  return static_cast<T>(total);
}

void ReduceIntegers(ReduceKind kind, const Tensor& rows, int64_t count, Tensor& out) {
  const DType dtype = out.type().dtype();
  const std::vector<int64_t> x = rows.Integers();
  std::vector<int64_t> results(out.size());
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    results[i] = Fold<uint64_t>(kind, x.data() + i * count, count, LowestInteger(dtype),
                                HighestInteger(dtype));
    if (kind == ReduceKind::kMean && count > 0) results[i] /= count;
  }
  out.SetIntegers(results);
}

void ReduceReals(ReduceKind kind, const Tensor& rows, int64_t count, Tensor& out) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const bool in_steps = out.type().quantized();
  const std::vector<float> x = in_steps ? CenteredValues(rows) : RealValues(rows);
  const auto divisor = static_cast<float>(kind == ReduceKind::kMean ? count : 1);
  const float scale =
      in_steps ? rows.type().element.scale() / (out.type().element.scale() * divisor) : 1;
  std::vector<float> results(out.size());
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    const float total = Fold<double>(kind, x.data() + i * count, count, -kInfinity, kInfinity);
    results[i] = in_steps ? total * scale : total / divisor;
  }
  in_steps ? StoreSteps(results, {}, out) : StoreReals(results, {}, out);
}

void QuantizedProduct(ReduceKind /*kind*/, const Tensor& rows, int64_t count, Tensor& out) {
  const std::vector<float> x = CenteredValues(rows);
  int scale_power = 0;
  const float scale = std::frexp(rows.type().element.scale(), &scale_power);
  std::vector<float> steps;
  for (int64_t i = 0; i < out.size(); ++i) {
    float fraction = 1;
    int64_t power = count * scale_power;
    const auto multiply = [&](float term) {
      int first = 0, second = 0;
      fraction = std::frexp(fraction * std::frexp(term, &first), &second);
      power += first + second;
    };
    for (int64_t j = 0; j < count; ++j) multiply(x[i * count + j] * scale);
    multiply(1 / out.type().element.scale());
    steps.push_back(std::ldexp(fraction, static_cast<int>(std::clamp<int64_t>(power, -64, 64))));
  }
  StoreSteps(steps, {}, out);
}

void TotalInFixedPoint(ReduceKind kind, const Tensor& rows, int64_t count, Tensor& out) {
  const ElementType& from = rows.type().element;
  const FixedPointScale scale = FixedPointTotalScale(from.scale(), out.type().element.scale(),
                                                     kind == ReduceKind::kMean ? count : 1);
  const std::vector<int64_t> x = rows.Integers();
  std::vector<float> steps;
  for (int64_t i = 0; i < out.size(); ++i) {
    const auto row = x.begin() + i * count;
    steps.push_back(static_cast<float>(
        scale.Apply(std::accumulate(row, row + count, -count * from.zero_point()))));
  }
  StoreSteps(steps, {}, out);
}

void SoftmaxInFixedPoint(const Tensor& input, float beta, Tensor& out) {
  const int64_t depth = out.shape().back();
  const std::vector<int32_t> table = FixedPointSoftmax(input.type().element.scale(), beta).Exps();
  const std::vector<int64_t> x = input.Integers();
  std::vector<float> steps;
  for (auto row = x.begin(); row != x.end(); row += depth) {
    const int64_t largest = *std::max_element(row, row + depth);
    int64_t sum = 0;
    for (int64_t i = 0; i < depth; ++i)
      sum += fixed_point::RoundingShift(table[largest - row[i]], 12);
    sum = std::min(sum, HighestInteger(DType::kI32));
    const int zeros = std::countl_zero(static_cast<uint32_t>(sum));
    const FixedPointScale share = {
        static_cast<int32_t>(fixed_point::OneOverOnePlus32((sum << zeros) - (int64_t{1} << 31))),
        zeros + 8 * static_cast<int>(ByteSize(out.type().dtype())) - 43};
    for (int64_t i = 0; i < depth; ++i)
      steps.push_back(static_cast<float>(share.Apply(table[largest - row[i]])));
  }
  StoreSteps(steps, {}, out);
}

void Softmax8Bit(const Tensor& input, float beta, Tensor& out) {
  const int64_t depth = out.shape().back();
  const std::vector<int32_t> table = SoftmaxTable(input.type().element.scale(), beta, depth);
  const std::vector<int64_t> x = input.Integers();
  std::vector<float> steps;
  for (auto row = x.begin(); row != x.end(); row += depth) {
    const int64_t largest = *std::max_element(row, row + depth);
    int64_t sum = 0;
    for (int64_t i = 0; i < depth; ++i) sum += table[largest - row[i]];
    const float scale = 1 / (static_cast<float>(sum) * out.type().element.scale());
    for (int64_t i = 0; i < depth; ++i) {
      steps.push_back(static_cast<float>(table[largest - row[i]]) * scale);
    }
  }
  StoreSteps(steps, {}, out);
}

int64_t Interpolate(const PiecewiseTable& table, int64_t unsaturated) {
  const int x = fixed_point::Saturate(unsaturated), piece = 256 + (x >> 7);
  return table[piece] + (((table[piece + 1] - table[piece]) * (x & 127) + 64) >> 7);
}

void SoftmaxByPieces(const Tensor& input, const Softmax& op, Tensor& out) {
  const int64_t depth = out.shape().back();
  const auto scale = FixedPointScale::Of(
      Softmax16Bit::InputScale(input.type().element.scale(), op.beta, op.fixed_point));
  const PiecewiseTable exp = Softmax16Bit::Exp(), reciprocal = Softmax16Bit::Reciprocal();
  std::vector<int64_t> x = input.Integers();
  for (auto row = x.begin(); row != x.end(); row += depth) {
    const int64_t largest = *std::max_element(row, row + depth);
    int64_t sum = 0;
    for (int64_t i = 0; i < depth; ++i)
      sum += row[i] = Interpolate(exp, scale.Apply(row[i] - largest) + 32767);
    const int zeros = std::countl_zero(static_cast<uint32_t>(sum));
    const int64_t share =
        Interpolate(reciprocal, fixed_point::RoundingShift(sum << (zeros - 1), 14) - 98304);
    for (int64_t i = 0; i < depth; ++i)
      row[i] = fixed_point::Saturate(fixed_point::RoundingShift(row[i] * share, 31 - zeros));
  }
  out.SetIntegers(x);
}

}  // namespace

std::string_view Name(ReduceKind kind) { return kReduceNames[static_cast<int>(kind)]; }

void Reduce::Fields(FieldVisitor& visit) {
  visit.Enum("kind", kind, kReduceNames);
  visit("axes", &axes);
  visit("type", &type);
  visit("fixed_point", &fixed_point);
}

absl::StatusOr<TensorType> Reduce::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  const ElementType& x = in[0].element;
  const bool selects = kind == ReduceKind::kMax || kind == ReduceKind::kMin;
  if (!IsReal(x) && !IsPlainInteger(x) && !(selects && x.dtype == DType::kBool)) {
    return UnsupportedType(Name(kind), x);
  }
  if (std::adjacent_find(axes.begin(), axes.end(), std::greater_equal<>()) != axes.end()) {
    return Invalid("the axes ", ToString(axes), " must ascend");
  }
  Shape shape = in[0].shape;
  for (const int64_t axis : axes) {
    AOTC_RETURN_IF_ERROR(CheckAxis(axis, in[0]));
    shape[axis] = 1;
  }
  AOTC_ASSIGN_OR_RETURN(ElementType element, ResultElement(x, type));
  if (selects && element != x) return Invalid(Name(kind), " keeps its input's type");
  if (fixed_point && (!x.quantized() || selects || kind == ReduceKind::kProduct))
    return Invalid("only a quantized sum or mean can be in fixed point");
  return TensorType{element, shape};
}

void Reduce::Evaluate(InputTensors in, Tensor& out) const {
  const bool product = kind == ReduceKind::kProduct && out.type().quantized();
  const auto reduce = fixed_point                  ? TotalInFixedPoint
                      : product                    ? QuantizedProduct
                      : IsReal(out.type().element) ? ReduceReals
                                                   : ReduceIntegers;
  reduce(kind, AxesLast(in[0], axes), in[0].size() / out.size(), out);
}

void ArgMax::Fields(FieldVisitor& visit) {
  visit("axis", &axis);
  visit("smallest", &smallest);
}

absl::StatusOr<TensorType> ArgMax::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  AOTC_RETURN_IF_ERROR(CheckAxis(axis, in[0]));
  if (in[0].dtype() == DType::kC64) return UnsupportedType(kName, in[0].element);
  Shape shape = in[0].shape;
  if (shape[axis] == 0) return Invalid("axis ", axis, " is empty");
  shape[axis] = 1;
  return TensorType{{DType::kI32}, shape};
}

void ArgMax::Evaluate(InputTensors in, Tensor& out) const {
  const Tensor rows = AxesLast(in[0], {axis});
  const int64_t count = in[0].shape()[axis];
  WithStorageType(rows.type().dtype(), [&]<typename T>(T) {
    const T* row = rows.data<T>().data();
    for (int32_t& index : out.mutable_data<int32_t>()) {
      const T* end = row + count;
      index = static_cast<int32_t>(
          (smallest ? std::min_element(row, end) : std::max_element(row, end)) - row);
      row = end;
    }
  });
}

void Softmax::Fields(FieldVisitor& visit) {
  visit("beta", &beta);
  visit("type", &type);
  visit("fixed_point", &fixed_point);
}

absl::StatusOr<TensorType> Softmax::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  if (!IsReal(in[0].element)) return UnsupportedType(kName, in[0].element);
  if (in[0].rank() == 0) return Invalid("a scalar has no axis for softmax");
  if (!std::isfinite(beta) || beta < 0) return Unsupported("softmax cannot have a beta of ", beta);
  AOTC_ASSIGN_OR_RETURN(ElementType element, ResultElement(in[0].element, type));
  if (fixed_point && !IsQuantized8(in[0].element) && !Softmax16Bit::Applies(in[0], element))
    return UnsupportedType("softmax in fixed point", in[0].element);
  return TensorType{element, in[0].shape};
}

Region Softmax::InputRegion(InputTypes in, int /*input*/, int axis) const {
  return axis + 1 == in[0].rank() ? std::nullopt : Region(IndexMap{});
}

void Softmax::Evaluate(InputTensors in, Tensor& out) const {
  if (Softmax16Bit::Applies(in[0].type(), out.type().element))
    return SoftmaxByPieces(in[0], *this, out);
  if (fixed_point) return SoftmaxInFixedPoint(in[0], beta, out);
  if (IsQuantized8(in[0].type().element)) return Softmax8Bit(in[0], beta, out);
  const int64_t depth = out.shape().back();
  std::vector<float> x = RealValues(in[0]);
  std::vector<double> shares(depth);
  for (auto row = x.begin(); row != x.end(); row += depth) {
    const double largest = *std::max_element(row, row + depth);
    double sum = 0;
    for (int64_t i = 0; i < depth; ++i) sum += shares[i] = std::exp((row[i] - largest) * beta);
    for (int64_t i = 0; i < depth; ++i) row[i] = static_cast<float>(shares[i] / sum);
  }
  StoreReals(x, {}, out);
}

}  // namespace aotc
