// runtime/kernels/conv/winograd.h, for stride 1.
#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/gemm_tile.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/engines/winograd_guard.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/packer.h"
#include "codegen/lower/conv/selection.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPositions = 36;  // Larger tiles round too much.
constexpr int64_t kSmallBlockBytes = 32 << 10;
constexpr int64_t kLargeBlockBytes = 512 << 10;
constexpr double kClearGain = 0.85;  // Its estimate is the least certain, so it must win by this.
constexpr int64_t kMostShallowDepth = 64;
constexpr int64_t kAnySums = 32;  // In a register tile.
constexpr int64_t kFewerSums[] = {8, 6, 4};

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
  return !problem.integer() && !lowering.options().fast_math;
}

int64_t TransformedBytes(const ConvProblem& problem) { return problem.integer() ? 2 : 4; }

// For the products at one position on NEON, in whose loop each product picks its lane.
GemmTile NeonTile(const ConvProblem& products, const Target& target) {
  const int64_t tiles = products.output.shape[kWidth];
  GemmTile tile = {.pixels = 4, .vectors = target.Has(kAarch64) && products.channels() > 8 ? 4 : 2};
  const int64_t steps = CeilDiv(products.depth(), 4);
  const int64_t vectors = CeilDiv(products.channels(), 4);
  const int64_t multiplying = CeilDiv(tiles, tile.pixels) * CeilDiv(vectors, tile.vectors) *
                              (steps * (18 * tile.vectors + 8) + 60);
  // What the transforms take beyond their cost on x86.
  const int64_t transforming =
      tiles * (products.integer() ? 2 * steps + 8 * vectors : 8 * steps + 4 * vectors);
  tile.cycles = static_cast<double>(multiplying + transforming) / target.core->issue;
  if (HasLanes(products, target)) {  // On the scale of the tiles that it competes with.
    const auto passes =
        static_cast<double>(CeilDiv(tiles, tile.pixels) * CeilDiv(vectors, tile.vectors));
    const auto width = static_cast<double>(tile.vectors);
    const double step =
        MixCycles({.vector = 16 * width, .wide_loads = 4 + 4 * width, .scalar = 8}, *target.core);
    tile.cycles = passes * (static_cast<double>(steps) * step + 30) +
                  static_cast<double>(transforming) / target.core->issue;
  }
  return tile;
}

Tiling Estimate(const ConvProblem& problem, Transform rows, Transform cols, int64_t most_sums,
                Lowering& lowering) {
  const Shape& shape = problem.output.shape;
  const int64_t lanes = lowering.target().isa.simd.lanes;
  Tiling tiling = {rows, cols, CeilDiv(shape[kHeight], rows.outputs),
                   CeilDiv(shape[kWidth], cols.outputs)};
  const int64_t tiles = tiling.down * tiling.across;
  ConvProblem products;
  products.input = View::Dense(0, problem.input.dtype, {1, 1, tiles, problem.depth()});
  products.output = View::Dense(0, problem.input.dtype, {1, 1, tiles, problem.channels()});
  products.filter = problem.filter;
  products.epilogue = problem.epilogue;
  std::vector<GemmTile> gemms = lowering.target().Has(kNeon)
                                    ? std::vector{NeonTile(products, lowering.target())}
                                    : OrdinaryTiles(products, lowering);
  std::erase_if(gemms,
                [&](const GemmTile& tile) { return tile.pixels * tile.vectors > most_sums; });
  tiling.gemm = *std::min_element(gemms.begin(), gemms.end(), IsQuicker);
  // The transforms, in cycles for each position of a tile. The products need no epilogue.
  // Their loads and stores fall further behind the products as vectors widen.
  const int64_t per_output = problem.integer() ? 1 : lanes == 16 ? 6 : lanes == 8 ? 3 : 2;
  const int64_t transforms = 3 * CeilDiv(problem.depth() * TransformedBytes(problem), 4 * lanes) +
                             per_output * CeilDiv(problem.channels(), lanes);
  // As measured beside the direct tiles of SSE2 and AVX2, which must widen their weights.
  const Target& target = lowering.target();
  const double factor = problem.integer() && !target.Has(kNeon) && !target.Has(kAvx512) ? 0.78 : 1;
  tiling.cycles = factor * static_cast<double>(shape[kBatch] * tiling.positions()) *
                  (tiling.gemm.cycles +
                   static_cast<double>(tiles * (transforms + (problem.integer() ? 0 : 1))));
  return tiling;
}

// The filter of channels [first, first + count) at each position, as [1, count, 1, positions,
// depth]. Integers are four times too large, so that they are whole numbers.
template <typename Stored, typename Weight>
Array Transformed(const ConvProblem& problem, const Tiling& tiling, int64_t first, int64_t count) {
  const auto row_matrix = FilterMatrix(tiling.rows);
  const auto col_matrix = FilterMatrix(tiling.cols);
  const Tensor filter = problem.filter.Sliced(0, {first, first + count}).Values();
  const int64_t depth = problem.depth();
  const int64_t taps = problem.window.taps();
  const double zero = problem.filter_zero_point;
  std::vector<Weight> weights;
  std::vector<double> sums(depth);
  for (int64_t channel = 0; channel < count; ++channel) {
    for (const std::vector<double>& across : col_matrix) {
      for (const std::vector<double>& down : row_matrix) {
        std::fill(sums.begin(), sums.end(), 0);
        for (int64_t tap = 0; tap < taps; ++tap) {
          const double factor = down[tap / tiling.cols.taps] * across[tap % tiling.cols.taps] *
                                (problem.integer() ? 4 : 1);
          const Stored* from = &filter.data<Stored>()[(channel * taps + tap) * depth];
          for (int64_t k = 0; factor != 0 && k < depth; ++k) sums[k] += factor * (from[k] - zero);
        }
        weights.insert(weights.end(), sums.begin(), sums.end());
      }
    }
  }
  return Array::Of(problem.integer() ? DType::kI16 : DType::kF32,
                   {1, count, 1, tiling.positions(), depth}, weights);
}

// A panel at a time, since the whole transformed filter may be large.
std::string PackPanels(const ConvProblem& problem, const Tiling& tiling,
                       const std::vector<Array>& headers, Lowering& lowering) {
  const bool neon = lowering.target().Has(kNeon);
  const int64_t in_lane = neon ? 1 : 4 / TransformedBytes(problem);
  const PanelFormat format = {.width = tiling.gemm.vectors * lowering.target().isa.simd.lanes,
                              .step = in_lane,
                              .run = problem.depth(),
                              .fill = neon ? 4 : in_lane};
  std::string bytes;
  for (int64_t first = 0; first < problem.channels(); first += format.width) {
    const int64_t count = std::min(format.width, problem.channels() - first);
    Panels panel = {(problem.integer() ? Transformed<int8_t, int16_t>
                                       : Transformed<float, float>)(problem, tiling, first, count)};
    for (const Array& row : headers) panel.headers.push_back(row.Sliced(0, {first, first + count}));
    bytes += PackConstant(panel, format, lowering);
  }
  return bytes;
}

// The layout of scratch for a block of some number of tiles.
class TileBlocking final : public Blocking {
 public:
  TileBlocking(const ConvProblem& problem, const Tiling& tiling, int64_t weight_bytes,
               const Lowering& lowering)
      : tiling_(tiling),
        panel_width_(tiling.gemm.vectors * lowering.target().isa.simd.lanes),
        in_word_(4 / TransformedBytes(problem)),
        pitch_(RoundUp(CeilDiv(problem.depth(), in_word_), lowering.target().isa.simd.lanes)),
        has_norms_(IsGuarded(problem, lowering)) {
    // Large weights are read fewer times with large blocks.
    const int64_t block_bytes = std::clamp(weight_bytes, kSmallBlockBytes, kLargeBlockBytes);
    least_bytes_ = weight_bytes > kLargeBlockBytes ? block_bytes : 0;
    most_bytes_ = weight_bytes > 4 * kLargeBlockBytes ? 4 * block_bytes : block_bytes;
  }

  int64_t Least() const override { return Bytes(TilesWithin(least_bytes_, tiling_.down)); }
  int64_t Useful(int64_t rows) const override { return Bytes(TilesWithin(most_bytes_, rows)); }
  Literal Blocks(int64_t scratch) const override {
    const int64_t tiles = TilesWithin(std::min(scratch, most_bytes_), tiling_.down);
    return Fields({{"tiles", tiles},
                   {"product_stride", ProductStride(tiles)},
                   {"input_stride", InputStride(tiles) * in_word_},
                   {"input_pitch", pitch_ * in_word_}});
  }

  // How often a block's products pass through one matrix of weights.
  int64_t Passes() const {
    return CeilDiv(TilesWithin(most_bytes_, tiling_.down), tiling_.gemm.pixels);
  }

 private:
  // In 32-bit words. An odd number of cache lines keeps the positions out of one another's sets,
  // and so do a few.
  int64_t Stride(int64_t tiles, int64_t words) const {
    const int64_t lines = CeilDiv(RoundUp(tiles, tiling_.gemm.pixels) * words, 16);
    return (lines <= 4 ? lines : lines | 1) * 16;
  }
  int64_t ProductStride(int64_t tiles) const { return Stride(tiles, panel_width_); }
  int64_t InputStride(int64_t tiles) const { return Stride(tiles, pitch_); }
  int64_t Bytes(int64_t tiles) const {
    return 4 * tiling_.positions() * (ProductStride(tiles) + InputStride(tiles)) +
           (has_norms_ ? 4 * tiles : 0);
  }

  // Even blocks of whole register tiles, for this many rows of tiles.
  int64_t TilesWithin(int64_t bytes, int64_t rows) const {
    const int64_t all = rows * tiling_.across, pixels = tiling_.gemm.pixels;
    int64_t tiles = pixels;
    while (tiles < all && Bytes(std::min(tiles + pixels, all)) <= bytes) tiles += pixels;
    return std::min(RoundUp(CeilDiv(all, CeilDiv(all, tiles)), pixels), all);
  }

  Tiling tiling_;
  int64_t panel_width_;
  int64_t in_word_;
  int64_t pitch_;
  bool has_norms_;
  int64_t least_bytes_;
  int64_t most_bytes_;
};

Layer BuildLayer(const ConvProblem& problem, const Tiling& tiling, Lowering& lowering) {
  const int64_t lanes = lowering.target().isa.simd.lanes;
  const int64_t width = tiling.gemm.vectors * lanes;
  const int64_t height = tiling.rows.outputs;
  const bool neon = lowering.target().Has(kNeon);
  std::vector<Array> headers = {problem.bias};
  if (problem.scales) headers.push_back(*problem.scales);
  std::optional<WinogradGuard> guard;
  if (IsGuarded(problem, lowering)) {
    guard = MakeWinogradGuard(problem, tiling.rows.error_growth * tiling.cols.error_growth,
                              tiling.positions());
    for (const auto* row : {&guard->gains, &guard->safe_norms})
      headers.push_back(Array::Of(DType::kF32, {problem.channels()}, *row));
  }
  std::string packed = PackPanels(problem, tiling, headers, lowering);
  const int64_t panel_bytes = std::ssize(packed);
  if (guard) {
    guard->channel_weights.resize(RoundUp(problem.depth(), lanes));
    for (const float weight : guard->channel_weights) AppendBytes(packed, weight);
    packed.append(problem.filter.Values().bytes());
  }

  const auto blocking = std::make_shared<TileBlocking>(problem, tiling, panel_bytes, lowering);
  const int64_t prefetch_bytes = !neon && panel_bytes > 2 * kLargeBlockBytes
                                     ? RoundUp(CeilDiv(4 * width, blocking->Passes()), 32)
                                     : 0;
  const bool shallow = !neon && !problem.integer() && prefetch_bytes == 0 &&
                       problem.depth() % lanes == 0 && problem.depth() <= kMostShallowDepth;
  const std::string prefix = neon ? "Neon" : "";
  const Literal kind = problem.integer()
                           ? Runtime(prefix + "Int8Winograd")
                           : Runtime(prefix + "FloatWinograd", {{"guarded", guard.has_value()}});
  const Literal shape = Fields({{"geometry", GeometryLiteral(problem)},
                                {"blocks", Literal::Hole()},
                                {"guard_offset", panel_bytes / 4},
                                {"zero_point", problem.input_zero_point}});
  Call call = {.function = Runtime("Winograd", {kind,
                                                EpilogueType(problem),
                                                {"height", height},
                                                {"row_taps", tiling.rows.taps},
                                                {"width", tiling.cols.outputs},
                                                {"col_taps", tiling.cols.taps},
                                                {"pixels", tiling.gemm.pixels},
                                                {"vectors", tiling.gemm.vectors},
                                                {"prefetch_bytes", prefetch_bytes},
                                                {"shallow_depth", shallow ? problem.depth() : 0}}),
               .params_type = Runtime("WinogradParams", {EpilogueType(problem)}),
               .params = Fields({{"shape", shape}, {"epilogue", EpilogueParams(problem)}}),
               .operands = {Operand::Read(problem.input, kHeight,
                                          IndexMap::Window(problem.window.rows, height)),
                            Operand::Read(lowering.Weights(packed)).As("void"),
                            SideOperand(problem, IndexMap::Blocks(height), lowering),
                            Operand::Write(problem.output, kHeight, IndexMap::Blocks(height)),
                            Operand::Scratch()},
               .rows = tiling.down,
               .blocking = blocking};
  RepeatOverBatch(call);
  Layer layer = lowering.MakeLayer(
      "", neon ? "runtime/kernels/arch/neon/winograd.h" : "runtime/kernels/conv/winograd.h",
      std::move(call));
  layer.headers.insert(EpilogueHeader(problem));
  layer.cycles = tiling.cycles;
  layer.grain = std::min(CeilDiv(tiling.gemm.pixels, tiling.across), tiling.down);
  return layer;
}

bool Applies(const ConvProblem& problem, const Lowering& lowering) {
  const Window2D& window = problem.window;
  const Target& target = lowering.target();
  if (problem.groups > 1 || window.taps() == 1 || target.isa.simd.lanes == 1 ||
      target.Has(kHelium) || !lowering.may_grow() ||
      window.rows.stride * window.cols.stride * window.rows.dilation * window.cols.dilation > 1) {
    return false;
  }
  if (!problem.integer())
    return !IsGuarded(problem, lowering) || (!problem.has_filler && FitsWinogradGuard(problem));
  // A CPU that multiplies four bytes at once gains nothing from half as many 16-bit products. Four
  // times the sum must fit in 32 bits.
  return target.isa.simd.dot_instructions > 1 && 4 * 255 * LargestWeightSum(problem) < int64_t{1}
                                                                                           << 31;
}

Variant MakeVariant(const ConvProblem& problem, const Tiling& tiling, std::string_view suffix,
                    Lowering& lowering) {
  const int64_t bytes =
      tiling.positions() * problem.depth() * problem.channels() * TransformedBytes(problem);
  // Stripes of whole tiles hold more rows of the input and the output too. A sequence in one
  // row stays whole, though other engines could cut it.
  const int64_t more_rows =
      (IsSequence(problem.input, problem.output) ? 1 : tiling.rows.outputs - 1) *
      problem.output.shape[kWidth] * (problem.depth() + problem.channels()) *
      problem.input.element_bytes();
  return {absl::StrCat("winograd_", Name(problem.input.dtype), "_", tiling.rows.outputs, "x",
                       tiling.cols.outputs, suffix, ResidualSuffix(problem)),
          {tiling.cycles, TileBlocking(problem, tiling, bytes, lowering).Least() + more_rows, bytes,
           kClearGain},
          [&problem, tiling, &lowering] { return BuildLayer(problem, tiling, lowering); }};
}

}  // namespace

void ListWinograd(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  if (!Applies(problem, lowering)) return;
  const bool lists_smaller =
      !lowering.target().Has(kNeon) &&
      (lowering.may_shrink_tiles() || !TunedChoice(problem, lowering).empty());
  for (const Transform& rows : kTransforms) {
    for (const Transform& cols : kTransforms) {
      if (rows.taps != problem.window.rows.size || cols.taps != problem.window.cols.size ||
          rows.size() * cols.size() > kMostPositions ||
          (problem.integer() && std::max(rows.size(), cols.size()) > 4)) {
        continue;
      }
      variants.push_back(
          MakeVariant(problem, Estimate(problem, rows, cols, kAnySums, lowering), "", lowering));
      // Scratch holds at least one tile of products for each position.
      if (lists_smaller) {
        for (const int64_t sums : kFewerSums) {
          variants.push_back(MakeVariant(problem, Estimate(problem, rows, cols, sums, lowering),
                                         absl::StrCat("_sums", sums), lowering));
          variants.back().listed = false;
        }
      }
    }
  }
}

}  // namespace aotc::codegen
