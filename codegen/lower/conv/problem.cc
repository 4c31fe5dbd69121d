#include "codegen/lower/conv/problem.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string>

namespace aotc::codegen {
namespace {

bool HasNoRowGap(const View& image) {
  return image.strides[kHeight] == image.strides[kWidth] * image.shape[kWidth];
}

Array Repeated(const Array& row, int64_t count) {
  const Tensor values = row.Values();
  std::string bytes;
  for (int64_t i = 0; i < count; ++i) bytes.append(values.bytes());
  return Array::Of(Tensor(values.type().WithShape({count * values.size()}), bytes));
}

}  // namespace

Products ConvProblem::products() const {
  if (!integer()) return input.dtype == DType::kF32 ? Products::kFloat : Products::kHalf;
  if (filter.view.dtype != DType::kI8) return Products::kOther;
  if (input.dtype == DType::kI16) return Products::kInt16;
  return input.dtype == DType::kI8 ? Products::kInt8 : Products::kOther;
}

int64_t ConvProblem::pixels() const {
  int64_t count = output.shape[kBatch] * image_pixels();
  for (const MatrixLoop& loop : matrix_loops) count *= loop.count;
  return count;
}

void ConvProblem::MapOutputPixels(const std::function<View(const View&)>& map) {
  output = map(output);
  if (residual) residual->view = map(residual->view);
  if (ranges) ranges = map(*ranges);
}

Window2D ConvProblem::Reach() const {
  Window2D reach = window;
  for (WindowAxis* axis : {&reach.rows, &reach.cols}) axis->size += pools ? axis->stride / 2 : 0;
  return reach;
}

bool IsFlat(const ConvProblem& problem) {
  return problem.window.pointwise() && HasNoRowGap(problem.input) && HasNoRowGap(problem.output) &&
         (!problem.residual || HasNoRowGap(problem.residual->view)) &&
         (!problem.ranges || HasNoRowGap(*problem.ranges));
}

bool CanMergeCols(const ConvProblem& problem, bool staged) {
  return problem.window.cols.dilation == 1 &&
         (staged || problem.window.padded() || problem.input.strides[kWidth] == problem.depth());
}

bool TilesVertically(const ConvProblem& problem, int64_t tile_pixels) {
  const Shape& shape = problem.output.shape;
  return !IsFlat(problem) && shape[kWidth] < std::min<int64_t>(tile_pixels, 4) &&
         shape[kHeight] > shape[kWidth];
}

bool MaySpreadNan(const ConvProblem& problem, const Lowering& lowering) {
  return problem.has_filler && !problem.integer() && !lowering.options().fast_math;
}

int64_t LargestWeightSum(const ConvProblem& problem) {
  const DType dtype = problem.filter.view.dtype;
  const int64_t terms = problem.terms();
  if (!problem.filter.constant || problem.matrices > 1) {
    return terms * (HighestInteger(dtype) - LowestInteger(dtype));
  }
  const Tensor filter = problem.filter.Values();
  int64_t largest = 0;
  WithStorageType(dtype, [&]<typename T>(T) {
    for (int64_t first = 0; first < filter.size(); first += terms) {
      int64_t sum = 0;
      for (const T weight : filter.data<T>().subspan(first, terms)) {
        sum += std::abs(static_cast<int64_t>(weight) - problem.filter_zero_point);
      }
      largest = std::max(largest, sum);
    }
  });
  return largest;
}

std::vector<int64_t> WeightSums(const ConvProblem& problem) {
  const Tensor filter = problem.filter.Values();
  std::vector<int64_t> sums;
  for (auto row = filter.data<int8_t>(); !row.empty(); row.remove_prefix(problem.terms()))
    sums.push_back(std::accumulate(row.begin(), row.begin() + problem.terms(), int64_t{0}));
  return sums;
}

bool JoinViewPixels(View& image, int64_t count) {
  const Shape& shape = image.shape;
  if (shape[kWidth] % count != 0) return false;
  const auto joined = image.Reshaped(
      {shape[kBatch], shape[kHeight], shape[kWidth] / count, shape[kChannels] * count});
  if (!joined || joined->strides[kChannels] != 1) return false;
  image = *joined;
  return true;
}

bool JoinOutputPixels(ConvProblem& problem, int64_t count) {
  View output = problem.output;
  if (!JoinViewPixels(output, count) ||
      (problem.residual && !JoinViewPixels(problem.residual->view, count))) {
    return false;
  }
  problem.output = output;
  return true;
}

void JoinFilters(ConvProblem& problem, int64_t count, int64_t cols,
                 const std::function<int64_t(int64_t, int64_t)>& tap) {
  const Tensor narrow = problem.filter.Values();
  const Shape& shape = narrow.shape();
  const int64_t rows = shape[0] * shape[1];  // Of all channels.
  const int64_t tap_bytes = shape[3] * ByteSize(narrow.type().dtype());
  Tensor joined(narrow.type().WithShape({count * shape[0], shape[1], cols, shape[3]}));
  char* to = joined.mutable_bytes();
  for (int64_t index = 0; index < count * rows * cols; ++index, to += tap_bytes) {
    const int64_t col = tap(index / (rows * cols), index % cols);
    if (col < 0) {
      std::memset(to, problem.filter_zero_point, tap_bytes);
    } else {
      std::memcpy(to, narrow.bytes().data() + (index / cols % rows * shape[2] + col) * tap_bytes,
                  tap_bytes);
    }
  }
  problem.filter = Array::Of(joined);
  problem.bias = Repeated(problem.bias, count);
  for (std::optional<Array>* row : {&problem.scales, &problem.offsets}) {
    if (*row) *row = Repeated(**row, count);
  }
}

}  // namespace aotc::codegen
