#include "codegen/lower/winograd.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/arm_conv.h"
#include "codegen/lower/cortex_a_gemm.h"
#include "codegen/lower/gemm_tile.h"
#include "codegen/lower/winograd_guard.h"
#include "codegen/program/literals.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPositions = 36;  // Larger tiles round too much.
constexpr int64_t kSmallBlockBytes = 32 << 10;
constexpr int64_t kLargeBlockBytes = 512 << 10;
constexpr int64_t kWarmBytes = 256 << 10;  // More weights than this seldom stay in cache.
constexpr double kColdBytesPerCycle = 10;
constexpr int64_t kMostShallowDepth = 64;

struct Transform {
  int64_t outputs;
  int64_t taps;
  // The rounding error of its worst output, over a direct sum's: the Euclidean norm of the factors
  // that the three transforms give each product.
  double error_growth;

  int64_t size() const { return outputs + taps - 1; }
};

constexpr Transform kTransforms[] = {{1, 1, 1},   {2, 3, 1.3}, {4, 3, 2.9}, {6, 3, 6.8},
                                     {2, 5, 2.4}, {4, 5, 5.5}, {2, 7, 5}};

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

bool IsGuarded(const ConvProblem& problem, const Lowering& lowering) {
  return !problem.quantized() && !lowering.options().fast_math;
}

int64_t TransformedBytes(const ConvProblem& problem) { return problem.quantized() ? 2 : 4; }

Tiling Estimate(const ConvProblem& problem, Transform rows, Transform cols, Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  const int64_t lanes = lowering.target().simd.lanes;
  Tiling tiling = {rows, cols, CeilDiv(shape[kHeight], rows.outputs),
                   CeilDiv(shape[kWidth], cols.outputs)};
  const int64_t tiles = tiling.down * tiling.across;
  ConvProblem products;
  products.input = View::Dense(0, problem.input.dtype, {1, 1, tiles, problem.depth()});
  products.output = View::Dense(0, problem.input.dtype, {1, 1, tiles, problem.channels()});
  products.input_element = problem.input_element;
  const std::vector<GemmTile> gemms =
      lowering.target().Has(kNeon) ? std::vector{NeonWinogradTile(products, lowering.target())}
                                   : OrdinaryTiles(products, lowering);
  tiling.gemm = *std::min_element(gemms.begin(), gemms.end(), IsQuicker);
  // The transforms, in cycles for each position of a tile. The products need no output stage.
  const int64_t transforms = 3 * CeilDiv(problem.depth() * TransformedBytes(problem), 4 * lanes) +
                             (problem.quantized() ? 1 : 2) * CeilDiv(problem.channels(), lanes);
  tiling.cycles = static_cast<double>(shape[kBatch] * tiling.positions()) *
                  (tiling.gemm.cycles +
                   static_cast<double>(tiles * (transforms + (problem.quantized() ? 0 : 1))));
  return tiling;
}

double WithColdWeights(double cycles, int64_t weight_bytes) {
  const double loading =
      static_cast<double>(std::max<int64_t>(weight_bytes - kWarmBytes, 0)) / kColdBytesPerCycle;
  return std::max(cycles, loading) + std::min(cycles, loading) / 2;
}

// Four times the sum must fit in 32 bits.
bool IsExactInIntegers(const ConvProblem& problem) {
  const int64_t size = problem.window.taps() * problem.depth();
  for (int64_t channel = 0; channel < problem.channels(); ++channel) {
    int64_t magnitude = 0;
    for (const int8_t weight : problem.filter.data<int8_t>().subspan(channel * size, size)) {
      magnitude += std::abs(weight - problem.filter_zero_point());
    }
    if (4 * 255 * magnitude >= int64_t{1} << 31) return false;
  }
  return true;
}

// Weight is the transformed type. Each lane holds 32 bits of them, or on NEON just one.
template <typename Stored, typename Weight>
std::string PackWeights(const ConvProblem& problem, const Tiling& tiling, int64_t width, bool neon,
                        const WinogradGuard* guard) {
  const int64_t in_lane = neon ? 1 : 4 / sizeof(Weight);
  const auto row_matrix = FilterMatrix(tiling.rows);
  const auto col_matrix = FilterMatrix(tiling.cols);
  const int64_t depth = problem.depth();
  const int64_t taps = problem.window.taps();
  const int64_t headers = problem.quantized() ? 2 : guard ? 3 : 1;
  std::vector<double> sums(RoundUp(depth, neon ? 4 : in_lane));
  const int64_t panel_bytes =
      width * (4 * headers + tiling.positions() * std::ssize(sums) * TransformedBytes(problem));
  std::string bytes(CeilDiv(problem.channels(), width) * panel_bytes, '\0');
  for (int64_t channel = 0; channel < problem.channels(); ++channel) {
    char* panel = bytes.data() + channel / width * panel_bytes;
    char* to = panel + 4 * (channel % width);
    Weight* column =
        reinterpret_cast<Weight*>(panel + 4 * headers * width) + channel % width * in_lane;
    const auto put = [&](const void* lane) {
      std::memcpy(std::exchange(to, to + 4 * width), lane, 4);
    };
    if (problem.quantized()) {
      const auto bias = static_cast<int32_t>(problem.bias.Integer(channel));
      put(&bias);
      put(&problem.scales[channel]);
    } else {
      put(&problem.bias.data<float>()[channel]);
    }
    if (guard) {
      put(&guard->gains[channel]);
      put(&guard->safe_norms[channel]);
    }
    for (const std::vector<double>& across : col_matrix) {
      for (const std::vector<double>& down : row_matrix) {
        std::fill(sums.begin(), sums.end(), 0);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const double factor = down[tap / tiling.cols.taps] * across[tap % tiling.cols.taps] *
                                (problem.quantized() ? 4 : 1);
          const Stored* from = &problem.filter.data<Stored>()[(channel * taps + tap) * depth];
          const double zero = problem.filter_zero_point();
          for (int64_t k = 0; factor != 0 && k < depth; ++k) sums[k] += factor * (from[k] - zero);
        }
        for (int64_t k = 0; k < std::ssize(sums); k += in_lane, column += width * in_lane) {
          for (int64_t i = 0; i < in_lane; ++i) column[i] = static_cast<Weight>(sums[k + i]);
        }
      }
    }
  }
  // Spare lanes must never look untrusted.
  for (int64_t lane = (problem.channels() - 1) % width + 1; guard && lane < width; ++lane) {
    const float always = std::numeric_limits<float>::infinity();
    std::memcpy(&bytes[bytes.size() - panel_bytes + 4 * (2 * width + lane)], &always, 4);
  }
  return bytes;
}

// The layout of scratch for a block of some number of tiles.
struct Scratch {
  int64_t positions;
  int64_t tile_pixels;
  int64_t panel_width;
  int64_t pitch;  // In 32-bit words, as are the strides.
  bool has_norms;

  // An odd number of cache lines keeps the positions out of one another's cache sets.
  static int64_t Stride(int64_t floats) { return (CeilDiv(floats, 16) | 1) * 16; }
  int64_t ProductStride(int64_t tiles) const {
    return Stride(RoundUp(tiles, tile_pixels) * panel_width);
  }
  int64_t InputStride(int64_t tiles) const { return Stride(RoundUp(tiles, tile_pixels) * pitch); }
  int64_t Bytes(int64_t tiles) const {
    return 4 * positions * (ProductStride(tiles) + InputStride(tiles)) +
           (has_norms ? 4 * tiles : 0);
  }

  // Even blocks of whole register tiles.
  int64_t TilesWithin(int64_t bytes, int64_t all) const {
    int64_t tiles = tile_pixels;
    while (tiles < all && Bytes(std::min(tiles + tile_pixels, all)) <= bytes) tiles += tile_pixels;
    return std::min(RoundUp(CeilDiv(all, CeilDiv(all, tiles)), tile_pixels), all);
  }
};

Layer& AddLayer(const ConvProblem& problem, const Tiling& tiling, Lowering& lowering) {
  const int64_t lanes = lowering.target().simd.lanes;
  const int64_t width = tiling.gemm.vectors * lanes;
  const int64_t height = tiling.rows.outputs;
  const bool neon = lowering.target().Has(kNeon);
  const bool arm_stage = neon && problem.quantized();
  const std::string kind =
      absl::StrCat(neon ? "Neon" : "", problem.quantized() ? "Int8Winograd" : "FloatWinograd");
  const auto output_rows = [height](Range rows) {
    return Range{rows.begin * height, rows.end * height};
  };
  const auto input_rows = [=, axis = problem.window.rows](Range rows) {
    return axis.InputRange(output_rows(rows));
  };
  std::optional<WinogradGuard> guard;
  if (IsGuarded(problem, lowering)) {
    guard = MakeWinogradGuard(problem, tiling.rows.error_growth * tiling.cols.error_growth,
                              tiling.positions());
  }
  std::string packed =
      (problem.quantized()
           ? PackWeights<int8_t, int16_t>
           : PackWeights<float, float>)(problem, tiling, width, neon, guard ? &*guard : nullptr);
  const int64_t panel_bytes = std::ssize(packed);
  if (guard) {
    guard->channel_weights.resize(RoundUp(problem.depth(), lanes));
    for (const float weight : guard->channel_weights) AppendBytes(packed, weight);
    packed.append(problem.filter.bytes());
  }
  Operand weights = Operand::Read(lowering.Weights(packed));
  weights.pointee = "void";
  Operand residual;
  if (problem.residual) {
    residual = Operand::Read(problem.residual->view, kHeight, output_rows);
    residual.elementwise = true;
  }
  const int64_t in_word = 4 / TransformedBytes(problem);
  const Scratch scratch = {tiling.positions(), tiling.gemm.pixels, width,
                           RoundUp(CeilDiv(problem.depth(), in_word), lanes), guard.has_value()};
  const int64_t all = tiling.down * tiling.across;
  // Large weights are read fewer times with large blocks.
  const int64_t block_bytes = std::clamp(panel_bytes, kSmallBlockBytes, kLargeBlockBytes);
  const int64_t most_bytes = panel_bytes > 4 * kLargeBlockBytes ? 4 * block_bytes : block_bytes;
  const int64_t passes = CeilDiv(scratch.TilesWithin(most_bytes, all), tiling.gemm.pixels);
  const int64_t prefetch_bytes =
      !neon && panel_bytes > 2 * kLargeBlockBytes ? RoundUp(CeilDiv(4 * width, passes), 32) : 0;
  const bool shallow = !neon && !problem.quantized() && prefetch_bytes == 0 && lanes > 1 &&
                       problem.depth() == scratch.pitch && problem.depth() <= kMostShallowDepth;
  std::vector<Literal> options = {residual.has_buffer()};
  if (!problem.quantized()) options.emplace_back(guard.has_value());
  Call call = {
      .function =
          Runtime("Winograd", {Runtime(kind, options), height, tiling.rows.taps,
                               tiling.cols.outputs, tiling.cols.taps, tiling.gemm.pixels,
                               tiling.gemm.vectors, prefetch_bytes, shallow ? problem.depth() : 0}),
      .params_type = Runtime("WinogradParams", {Runtime(arm_stage             ? "ArmStage"
                                                        : problem.quantized() ? "Int8Stage"
                                                                              : "FloatLimits")}),
      .operands = {Operand::Read(problem.input, kHeight, input_rows), weights, residual,
                   Operand::Write(problem.output, kHeight, output_rows), Operand::Scratch()},
      .rows = tiling.down};

  call.least_scratch =
      scratch.Bytes(scratch.TilesWithin(panel_bytes > kLargeBlockBytes ? block_bytes : 0, all));
  call.useful_scratch = [=](int64_t rows) {
    return scratch.Bytes(scratch.TilesWithin(most_bytes, rows * tiling.across));
  };
  call.params = [=, geometry = GeometryLiteral(problem),
                 stage = arm_stage ? ArmStageLiteral(problem) : OwnStageLiteral(problem),
                 zero_point = problem.input_element.zero_point()](int64_t bytes) {
    const int64_t tiles = scratch.TilesWithin(std::min(bytes, most_bytes), all);
    return Braces({Fields({{"geometry", geometry},
                           {"block_tiles", tiles},
                           {"product_stride", scratch.ProductStride(tiles)},
                           {"input_stride", scratch.InputStride(tiles) * in_word},
                           {"input_pitch", scratch.pitch * in_word},
                           {"guard_offset", panel_bytes / 4},
                           {"zero_point", zero_point}}),
                   stage});
  };
  RepeatOverBatch(call);
  Layer& layer = lowering.AddLayer("", neon ? "runtime/neon_winograd.h" : "runtime/winograd.h",
                                   std::move(call));
  layer.cycles = tiling.cycles;
  layer.grain = std::min(CeilDiv(tiling.gemm.pixels, tiling.across), tiling.down);
  return layer;
}

}  // namespace

void AddWinogradCandidates(const ConvProblem& problem, double direct_cycles, Lowering& lowering,
                           Candidates& candidates) {
  const Window2D& window = problem.window;
  if (problem.groups > 1 || window.taps() == 1 || !lowering.may_grow() ||
      lowering.options().goal != Goal::kSpeed ||
      window.rows.stride * window.cols.stride * window.rows.dilation * window.cols.dilation > 1) {
    return;
  }
  // A CPU that multiplies four bytes at once gains nothing from half as many 16-bit products.
  const Target& target = lowering.target();
  const bool widens = target.Has(kNeon) ? !target.Has(kNeonDot) : target.simd.dot_depth == 2;
  if (problem.quantized() && (!widens || !IsExactInIntegers(problem))) return;

  if (IsGuarded(problem, lowering) && (problem.has_filler || !FitsWinogradGuard(problem))) return;

  const double direct = WithColdWeights(direct_cycles, problem.filter.type().bytes());
  for (const Transform& rows : kTransforms) {
    for (const Transform& cols : kTransforms) {
      if (rows.taps != window.rows.size || cols.taps != window.cols.size ||
          rows.size() * cols.size() > kMostPositions ||
          (problem.quantized() && std::max(rows.size(), cols.size()) > 4)) {
        continue;
      }
      const Tiling tiling = Estimate(problem, rows, cols, lowering);
      const int64_t bytes =
          tiling.positions() * problem.depth() * problem.channels() * TransformedBytes(problem);
      // On the scale of the other candidates, which leaves out cold weights; and it must gain
      // clearly.
      const double cycles = direct_cycles * WithColdWeights(tiling.cycles, bytes) / direct / 0.85;
      candidates.push_back({absl::StrCat("winograd_", Name(problem.input.dtype), "_", rows.outputs,
                                         "x", cols.outputs, problem.residual ? "_add" : ""),
                            cycles, [&problem, tiling, &lowering]() -> Layer& {
                              return AddLayer(problem, tiling, lowering);
                            }});
    }
  }
}

}  // namespace aotc::codegen
