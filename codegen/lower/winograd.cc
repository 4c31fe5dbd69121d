#include "codegen/lower/winograd.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/own_gemm.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPositions = 36;  // Larger tiles round too much.
constexpr int64_t kSmallBlockBytes = 32 << 10;
constexpr int64_t kLargeBlockBytes = 512 << 10;
constexpr double kColdBytesPerCycle = 10;  // Weights seldom survive in cache from run to run.

struct Transform {
  int64_t outputs;
  int64_t taps;

  int64_t size() const { return outputs + taps - 1; }
};

constexpr Transform kTransforms[] = {{1, 1}, {2, 3}, {4, 3}, {6, 3}, {2, 5}, {4, 5}, {2, 7}};

// The matrix from taps to products, for the points that rt::Winograd1D uses.
std::vector<std::vector<double>> FilterMatrix(const Transform& transform) {
  std::vector<std::vector<double>> matrix(transform.size(), std::vector<double>(transform.taps));
  matrix.back().back() = 1;  // The point at infinity.
  std::vector<double> points = transform.size() == 6
                                   ? std::vector<double>{0, 0.625, -0.625, 1.5, -1.5}
                                   : std::vector<double>{0, 1, -1, 0.5, -0.5, 2, -2};
  points.resize(transform.size() - 1);
  for (size_t i = 0; i < points.size(); ++i) {
    double divisor = 1;
    for (const double other : points) divisor *= other == points[i] ? 1 : points[i] - other;
    for (int64_t tap = 0; tap < transform.taps; ++tap) {
      matrix[i][tap] = std::pow(points[i], static_cast<double>(tap)) / divisor;
    }
  }
  return matrix;
}

struct Tiling {
  Transform rows;
  Transform cols;
  int64_t down;
  int64_t across;
  GemmTile gemm = {};
  double cycles = 0;

  int64_t positions() const { return rows.size() * cols.size(); }
};

Tiling Estimate(const ConvProblem& problem, Transform rows, Transform cols, Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  const int64_t lanes = lowering.target().simd.lanes;
  Tiling tiling = {rows, cols, CeilDiv(shape[kHeight], rows.outputs),
                   CeilDiv(shape[kWidth], cols.outputs)};
  const int64_t tiles = tiling.down * tiling.across;
  tiling.gemm =
      ChooseGemmTile({.input = View::Dense(0, DType::kF32, {1, 1, tiles, problem.depth()}),
                      .output = View::Dense(0, DType::kF32, {1, 1, tiles, problem.channels()})},
                     lowering);
  const int64_t vectors =
      4 * CeilDiv(problem.depth(), lanes) + 3 * CeilDiv(problem.channels(), lanes);
  tiling.cycles = static_cast<double>(shape[kBatch] * tiling.positions()) *
                  (tiling.gemm.cycles + static_cast<double>(tiles * (vectors + 1)));
  return tiling;
}

double WithColdWeights(double cycles, const ConvProblem& problem, int64_t matrices) {
  const double loading =
      static_cast<double>(4 * matrices * problem.depth() * problem.channels()) / kColdBytesPerCycle;
  return std::max(cycles, loading) + std::min(cycles, loading) / 2;
}

std::string PackWeights(const ConvProblem& problem, const Tiling& tiling, int64_t width) {
  const auto row_matrix = FilterMatrix(tiling.rows);
  const auto col_matrix = FilterMatrix(tiling.cols);
  const int64_t depth = problem.depth();
  const int64_t taps = problem.window.taps();
  const int64_t panel_size = width * (1 + tiling.positions() * depth);
  std::string bytes(sizeof(float) * CeilDiv(problem.channels(), width) * panel_size, '\0');
  std::vector<double> sums(depth);
  for (int64_t channel = 0; channel < problem.channels(); ++channel) {
    float* to =
        reinterpret_cast<float*>(bytes.data()) + channel / width * panel_size + channel % width;
    *to = problem.bias.data<float>()[channel];
    for (const std::vector<double>& across : col_matrix) {
      for (const std::vector<double>& down : row_matrix) {
        std::fill(sums.begin(), sums.end(), 0);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const double factor = down[tap / tiling.cols.taps] * across[tap % tiling.cols.taps];
          const float* from = &problem.filter.data<float>()[(channel * taps + tap) * depth];
          for (int64_t k = 0; factor != 0 && k < depth; ++k) sums[k] += factor * from[k];
        }
        for (const double sum : sums) *(to += width) = static_cast<float>(sum);
      }
    }
  }
  return bytes;
}

// The layout of scratch for a block of some number of tiles.
struct Scratch {
  int64_t positions;
  int64_t tile_pixels;
  int64_t panel_width;
  int64_t pitch;

  // An odd number of cache lines keeps the positions out of one another's cache sets.
  static int64_t Stride(int64_t floats) { return (CeilDiv(floats, 16) | 1) * 16; }
  int64_t ProductStride(int64_t tiles) const {
    return Stride(RoundUp(tiles, tile_pixels) * panel_width);
  }
  int64_t InputStride(int64_t tiles) const { return Stride(tiles * pitch); }
  int64_t Bytes(int64_t tiles) const {
    return 4 * positions * (ProductStride(tiles) + InputStride(tiles));
  }

  // Even blocks of whole register tiles.
  int64_t TilesWithin(int64_t bytes, int64_t all) const {
    int64_t tiles = tile_pixels;
    while (tiles < all && Bytes(std::min(tiles + tile_pixels, all)) <= bytes) tiles += tile_pixels;
    return std::min(RoundUp(CeilDiv(all, CeilDiv(all, tiles)), tile_pixels), all);
  }
};

void AddLayer(const ConvProblem& problem, const Tiling& tiling, Lowering& lowering) {
  const int64_t lanes = lowering.target().simd.lanes;
  const int64_t width = tiling.gemm.vectors * lanes;
  const int64_t height = tiling.rows.outputs;
  const auto output_rows = [height](Range rows) {
    return Range{rows.begin * height, rows.end * height};
  };
  const auto input_rows = [=, axis = problem.window.rows](Range rows) {
    return axis.InputRange(output_rows(rows));
  };
  Operand weights = Operand::Read(lowering.Weights(PackWeights(problem, tiling, width)));
  weights.pointee = "void";
  Operand residual;
  if (problem.residual) {
    residual = Operand::Read(problem.residual->view, kHeight, output_rows);
    residual.elementwise = true;
  }
  const Scratch scratch = {tiling.positions(), tiling.gemm.pixels, width,
                           RoundUp(problem.depth(), lanes)};
  const int64_t all = tiling.down * tiling.across;
  // Large weights are read fewer times with large blocks.
  const int64_t block_bytes =
      std::clamp(weights.view.elements(), kSmallBlockBytes, kLargeBlockBytes);
  const int64_t most_bytes =
      weights.view.elements() > 4 * kLargeBlockBytes ? 4 * block_bytes : block_bytes;
  const int64_t passes = CeilDiv(scratch.TilesWithin(most_bytes, all), tiling.gemm.pixels);
  const int64_t prefetch_bytes =
      weights.view.elements() > 2 * kLargeBlockBytes ? RoundUp(CeilDiv(4 * width, passes), 32) : 0;
  Call call = {
      .function =
          Runtime("Winograd", {height, tiling.rows.taps, tiling.cols.outputs, tiling.cols.taps,
                               tiling.gemm.pixels, tiling.gemm.vectors, prefetch_bytes}),
      .params_type = Runtime("WinogradParams"),
      .operands = {Operand::Read(problem.input, kHeight, input_rows), weights, residual,
                   Operand::Write(problem.output, kHeight, output_rows), Operand::Scratch()},
      .rows = tiling.down};

  call.least_scratch = scratch.Bytes(
      scratch.TilesWithin(weights.view.elements() > kLargeBlockBytes ? block_bytes : 0, all));
  call.useful_scratch = [=](int64_t rows) {
    return scratch.Bytes(scratch.TilesWithin(most_bytes, rows * tiling.across));
  };
  call.params = [=, input = problem.input, output = problem.output, window = problem.window,
                 limits = FloatLimitsLiteral(problem.residual ? problem.residual->stage
                                                              : problem.stage)](int64_t bytes) {
    const int64_t tiles = scratch.TilesWithin(std::min(bytes, most_bytes), all);
    return Fields({{"rows", AxisLiteral(window.rows, input.shape[kHeight], output.shape[kHeight])},
                   {"cols", AxisLiteral(window.cols, input.shape[kWidth], output.shape[kWidth])},
                   {"depth", input.shape[kChannels]},
                   {"channels", output.shape[kChannels]},
                   {"input", StridesLiteral(input)},
                   {"output", StridesLiteral(output)},
                   {"residual", residual.has_buffer() ? StridesLiteral(residual.view) : "{}"},
                   {"adds_residual", residual.has_buffer()},
                   {"block_tiles", tiles},
                   {"product_stride", scratch.ProductStride(tiles)},
                   {"input_stride", scratch.InputStride(tiles)},
                   {"limits", limits}});
  };
  RepeatOverBatch(call);
  Layer& layer = lowering.AddLayer(absl::StrCat("winograd_f32_", height, "x", tiling.cols.outputs,
                                                problem.residual ? "_add" : ""),
                                   "runtime/winograd.h", std::move(call));
  layer.cycles = tiling.cycles;
  layer.grain = std::min(CeilDiv(tiling.gemm.pixels, tiling.across), tiling.down);
}

}  // namespace

bool AddWinogradIfQuicker(const ConvProblem& problem, double direct_cycles, Lowering& lowering) {
  const Window2D& window = problem.window;
  if (problem.quantized() || problem.groups > 1 || window.taps() == 1 || !lowering.may_grow() ||
      lowering.options().goal != Goal::kSpeed ||
      window.rows.stride * window.cols.stride * window.rows.dilation * window.cols.dilation > 1) {
    return false;
  }
  std::optional<Tiling> best;
  double best_cycles = 0.85 * WithColdWeights(direct_cycles, problem, window.taps());
  for (const Transform& rows : kTransforms) {
    for (const Transform& cols : kTransforms) {
      if (rows.taps != window.rows.size || cols.taps != window.cols.size ||
          rows.size() * cols.size() > kMostPositions) {
        continue;
      }
      const Tiling tiling = Estimate(problem, rows, cols, lowering);
      const double cycles = WithColdWeights(tiling.cycles, problem, tiling.positions());
      if (cycles < best_cycles) {
        best_cycles = cycles;
        best = tiling;
      }
    }
  }
  if (best) AddLayer(problem, *best, lowering);
  return best.has_value();
}

}  // namespace aotc::codegen
