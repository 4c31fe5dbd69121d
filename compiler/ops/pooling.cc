#include "compiler/ops/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/regions.h"
#include "compiler/ops/common/values.h"

namespace aotc {
namespace {

bool EveryWindowHasInput(const WindowAxis& axis, int64_t inputs, int64_t outputs) {
  if (outputs == 0) return true;
  // Between two good windows, only taps further apart than the input can miss it, and their
  // pattern repeats.
  const int64_t leading = axis.dilation > inputs ? std::min(outputs, axis.dilation) : 1;
  for (int64_t output = 0; output < leading; ++output) {
    if (axis.TapsWithin(output, inputs).size() == 0) return false;
  }
  return axis.TapsWithin(outputs - 1, inputs).size() > 0;
}

absl::StatusOr<TensorType> InferPool(std::string_view op, const Window2D& window, InputTypes in) {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 1));
  if (!IsReal(in[0].element)) return UnsupportedType(op, in[0].element);
  AOTC_ASSIGN_OR_RETURN(Shape shape, window.OutputShape(in[0].shape));
  if (!EveryWindowHasInput(window.rows, in[0].shape[kHeight], shape[kHeight]) ||
      !EveryWindowHasInput(window.cols, in[0].shape[kWidth], shape[kWidth])) {
    return Invalid("a window holds nothing but padding");
  }
  return in[0].WithShape(shape);
}

// Folds each window's centered values with `combine`, then stores finish(total, count).
template <typename Combine, typename Finish>
void Pool(const Window2D& window, const Tensor& input, Tensor& out, double initial, Combine combine,
          Finish finish) {
  const Shape& shape = input.shape();
  const std::vector<float> x = CenteredValues(input);
  std::vector<float> results;
  std::vector<double> totals;
  for (int64_t line = 0; line < shape[kBatch] * out.shape()[kHeight]; ++line) {
    const int64_t n = line / out.shape()[kHeight], row = line % out.shape()[kHeight];
    const Range rows = window.rows.TapsWithin(row, shape[kHeight]);
    for (int64_t col = 0; col < out.shape()[kWidth]; ++col) {
      const Range cols = window.cols.TapsWithin(col, shape[kWidth]);
      totals.assign(shape[kChannels], initial);
      for (int64_t i = rows.begin; i < rows.end; ++i) {
        const int64_t first = (n * shape[kHeight] + window.rows.InputIndex(row, i)) * shape[kWidth];
        for (int64_t j = cols.begin; j < cols.end; ++j) {
          const float* pixel = &x[(first + window.cols.InputIndex(col, j)) * shape[kChannels]];
          for (double& total : totals) total = combine(total, *pixel++);
        }
      }
      for (const double total : totals) {
        results.push_back(static_cast<float>(finish(total, rows.size() * cols.size())));
      }
    }
  }
  out.type().quantized() ? StoreSteps(results, {}, out) : StoreReals(results, {}, out);
}

}  // namespace

void MaxPool::Fields(FieldVisitor& visit) { window.Fields(visit); }

absl::StatusOr<TensorType> MaxPool::Infer(InputTypes in) const {
  return InferPool(kName, window, in);
}

Region MaxPool::InputRegion(InputTypes /*in*/, int /*input*/, int axis) const {
  return WindowRegion(window, axis, /*mixes_channels=*/false);
}

void MaxPool::Evaluate(InputTensors in, Tensor& out) const {
  Pool(
      window, in[0], out, -std::numeric_limits<double>::infinity(),
      [](double largest, double value) { return std::max(largest, value); },
      [](double largest, int64_t /*count*/) { return largest; });
}

void AveragePool::Fields(FieldVisitor& visit) {
  window.Fields(visit);
  visit("ties_away_from", &ties_away_from);
}

absl::StatusOr<TensorType> AveragePool::Infer(InputTypes in) const {
  AOTC_ASSIGN_OR_RETURN(TensorType type, InferPool(kName, window, in));
  if (ties_away_from < LowestInteger(type.dtype()) ||
      ties_away_from > HighestInteger(type.dtype())) {
    return Invalid("ties_away_from does not fit ", Name(type.dtype()));
  }
  return type;
}

Region AveragePool::InputRegion(InputTypes /*in*/, int /*input*/, int axis) const {
  return WindowRegion(window, axis, /*mixes_channels=*/false);
}

void AveragePool::Evaluate(InputTensors in, Tensor& out) const {
  const auto pivot = static_cast<double>(ties_away_from - out.type().element.zero_point());
  Pool(window, in[0], out, 0, std::plus<>(), [&](double sum, int64_t count) {
    const double mean = sum / static_cast<double>(count);
    return out.type().quantized() ? std::round(mean - pivot) + pivot : mean;
  });
}

}  // namespace aotc
