// The tiles of runtime/kernels/depthwise/tiles.h.
#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/engines/depthwise.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/conv/lean_epilogue.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostPixels = 8;
constexpr int64_t kMostColumns = 64;
constexpr int64_t kMostPointers = 192;  // Their table is on the stack.
constexpr int64_t kMostTaps = 32;       // Of a dot product. They are unrolled.
constexpr int64_t kMostSlidingCols = 7;

enum class Method { kFloat, kDot, kPair };

struct DepthwiseTile {
  Method method;
  int64_t pixels;
  int64_t channels;
  int64_t height = 1;
  int64_t passes = 1;

  int64_t Depth() const { return method == Method::kDot ? 4 : method == Method::kPair ? 2 : 1; }
  // The lanes of one panel.
  int64_t Width() const { return channels * (method == Method::kDot ? 2 : height); }
  int64_t Rows(const Window2D& window) const {
    return window.rows.size + (height - 1) * window.rows.stride;
  }
  int64_t Columns(const Window2D& window) const {
    return (pixels - 1) * window.cols.stride + window.cols.size;
  }
  int64_t Planes(const Window2D& window) const { return CeilDiv(Rows(window), Depth()); }
  int64_t Taps(const Window2D& window) const { return passes * Planes(window) * window.cols.size; }
};

Literal TileType(const ConvProblem& problem, const DepthwiseTile& tile, const Target& target) {
  const Window2D& window = problem.window;
  std::vector<Field> fields = {{"rows", tile.Rows(window)},
                               {"cols", window.cols.size},
                               {"stride", window.cols.stride},
                               {"pixels", tile.pixels}};
  if (tile.method == Method::kFloat) {
    fields.emplace_back("vectors", tile.channels / target.isa.simd.lanes);
    return Runtime("FloatDepthwiseTile", fields);
  }
  fields.emplace_back("height", tile.height);
  if (tile.method == Method::kPair) return Runtime("PairDepthwiseTile", fields);
  fields.insert(fields.end(),
                {{"passes", tile.passes}, {"holds_headers", IsInOrder(*target.core)}});
  return Runtime("DotDepthwiseTile", fields);
}

std::string_view Header(const DepthwiseTile& tile) {
  if (tile.method == Method::kFloat) return "runtime/kernels/depthwise/tiles.h";
  return tile.method == Method::kDot ? "runtime/kernels/arch/neon/depthwise_tiles.h"
                                     : "runtime/kernels/arch/avx2/depthwise_tiles.h";
}

int64_t Registers(const Target& target) {
  return target.Has(kAarch64) ? 30 : target.isa.simd.registers;
}

std::string CodeKey(const ConvProblem& problem, const DepthwiseTile& tile) {
  const Window2D& window = problem.window;
  return absl::StrCat("depthwise", Name(problem.input.dtype), tile.Rows(window), "x",
                      window.cols.size, "s", window.cols.stride, "p", tile.pixels, "c",
                      tile.channels);
}

// For one group of channels, on the scale of the other depthwise engines.
double X86GroupCycles(const ConvProblem& problem, const DepthwiseTile& tile, const Target& target) {
  const Window2D& window = problem.window;
  const int64_t vectors = tile.channels / target.isa.simd.lanes;
  const auto inputs = static_cast<double>(tile.Rows(window) * tile.Columns(window));
  const auto sums = static_cast<double>(tile.pixels * tile.height * vectors);
  const auto taps = static_cast<double>(tile.Taps(window));
  if (tile.method == Method::kPair) return (sums * (2 * taps + 6) + inputs) / 4 + 4;
  const double chains = taps * target.core->multiply_latency / 2;  // Two tiles overlap.
  return std::max({sums * (taps + 1) / target.core->multiplies, chains,
                   (inputs + taps + sums) * static_cast<double>(vectors) / 3 + inputs / 3}) +
         2;
}

double ArmGroupCycles(const ConvProblem& problem, const DepthwiseTile& tile, const Target& target) {
  const Window2D& window = problem.window;
  const auto inputs = static_cast<double>(tile.Rows(window) * tile.Columns(window));
  const int64_t vectors = problem.integer() ? 4 : tile.channels / 4;
  const auto finishes =
      static_cast<double>(problem.integer() ? CeilDiv(tile.pixels * tile.height, 2) : tile.pixels);
  const auto taps = static_cast<double>(vectors * tile.Taps(window));
  const Mix finish = FinishMix(problem, vectors);
  Mix mix = {.vector = finishes * (taps + finish.vector),
             .loads = inputs,
             .wide_loads = finishes * finish.wide_loads + taps,
             .scalar = 2 * finishes + 8};
  if (problem.integer()) {
    const bool spills = 2 * tile.Planes(window) * window.cols.size + 10 > Registers(target);
    mix.vector +=
        static_cast<double>((spills ? 8 : 4) * tile.Planes(window) * tile.Columns(window));
    mix.loads += inputs;
  } else {
    mix.wide_loads += inputs * static_cast<double>(vectors);
    mix.scalar += inputs;
  }
  return MixCycles(mix, *target.core) + 4;
}

double Cycles(const ConvProblem& problem, const DepthwiseTile& tile, const Target& target) {
  const Window2D& window = problem.window;
  const Shape& shape = problem.output.shape;
  const int64_t apart = window.cols.dilation;
  const int64_t tiles = apart * CeilDiv(CeilDiv(shape[kWidth], apart), tile.pixels);
  const int64_t tables = window.cols.padding == Padding{} ? 0 : std::min(tiles, 3 * apart);
  const int64_t scalar = 25 * tiles + tables * (4 * tile.Rows(window) + 3) * tile.Columns(window);
  return static_cast<double>(shape[kBatch] * CeilDiv(shape[kHeight], tile.height)) *
         (static_cast<double>(tiles * CeilDiv(problem.channels(), tile.channels)) *
              (target.Has(kNeon) ? ArmGroupCycles : X86GroupCycles)(problem, tile, target) +
          static_cast<double>(scalar) / (target.Has(kNeon) ? 1.5 * target.core->issue : 2.5));
}

std::vector<DepthwiseLane> Lanes(const ConvProblem& problem, const DepthwiseTile& tile) {
  std::vector<DepthwiseLane> lanes;
  for (int64_t first = 0; first < problem.channels(); first += tile.channels) {
    for (int64_t i = 0; i < tile.Width(); ++i) {
      lanes.push_back({std::min(first, problem.channels() - tile.channels) + i % tile.channels,
                       i / tile.channels * (tile.height - 1) * problem.window.rows.stride});
    }
  }
  return lanes;
}

Layer BuildLayer(const ConvProblem& problem, const DepthwiseTile& tile, Lowering& lowering) {
  const Window2D& window = problem.window;
  std::string weights =
      PackConstant(LanePanels(problem, Lanes(problem, tile), tile.Depth(), tile.Planes(window), 0,
                              /*wide=*/tile.method == Method::kPair),
                   {.width = tile.Width(), .step = tile.Depth()}, lowering);
  const int64_t padding_offset = std::ssize(weights);
  weights.append(problem.channels() * problem.input.element_bytes(),
                 static_cast<char>(problem.input_zero_point));
  Call call = {
      .function = Runtime("DepthwiseTiles", {TileType(problem, tile, lowering.target())}),
      .params_type = Runtime("DepthwiseTilesParams", {EpilogueType(problem)}),
      .params = Fields({{"geometry", GeometryLiteral(problem)},
                        {"padding_offset", padding_offset},
                        {"epilogue", EpilogueParams(problem)}}),
      .operands = {Operand::Read(problem.input, kHeight, IndexMap::Window(window.rows)),
                   Operand::Read(lowering.Weights(weights)).As("void"),
                   SideOperand(problem, {}, lowering), Operand::Write(problem.output, kHeight)},
      .rows = problem.output.shape[kHeight]};
  RepeatOverBatch(call);
  lowering.instantiated().insert(CodeKey(problem, tile));
  Layer layer = lowering.MakeLayer("", Header(tile), std::move(call));
  layer.headers.insert(EpilogueHeader(problem));
  layer.cycles = Cycles(problem, tile, lowering.target());
  if (lowering.options().goal == Goal::kSpeed && !lowering.options().ram_limit)
    layer.grain = tile.height;
  return layer;
}

// Of each shape but for its width.
std::vector<DepthwiseTile> Shapes(const ConvProblem& problem, const Lowering& lowering) {
  const Window2D& window = problem.window;
  const Target& target = lowering.target();
  const SimdShape& simd = target.isa.simd;
  if (!target.Has(kAarch64) && !(target.Has(kAvx2) && lowering.may_grow())) return {};
  if (!problem.integer()) {
    // On x86, a window that slides in registers is as quick, and costs less to start.
    if (target.Has(kAvx2) && window.cols.size <= kMostSlidingCols) return {};
    return {{Method::kFloat, 1, simd.lanes},
            {Method::kFloat, 1, 2 * simd.lanes},
            {Method::kFloat, 1, 4 * simd.lanes}};
  }
  DepthwiseTile single = {Method::kPair, 1, 8};
  if (target.Has(kNeonDot)) {
    single = {Method::kDot, 1, 8, 1, PassesFor(problem)};
  } else if (simd.lanes != 8 || simd.dot_depth != 2) {
    return {};
  }
  DepthwiseTile pair = single;
  pair.height = 2;
  const bool pairs = window.rows.dilation == 1 && pair.Planes(window) == single.Planes(window);
  return pairs ? std::vector{single, pair} : std::vector{single};
}

bool Fits(const ConvProblem& problem, const DepthwiseTile& tile, const Target& target) {
  const Window2D& window = problem.window;
  const int64_t span = (tile.pixels - 1) * window.cols.stride + 1;
  const int64_t registers = tile.method == Method::kPair
                                ? tile.pixels * tile.height + 2
                                : (tile.pixels + std::min(window.cols.size, span) + 1) *
                                      tile.channels / target.isa.simd.lanes;
  const bool dot = tile.method == Method::kDot;
  return (dot ? tile.Taps(window) <= kMostTaps : registers <= Registers(target)) &&
         tile.channels <= problem.channels() &&
         tile.pixels * window.cols.dilation <= problem.output.shape[kWidth] &&
         tile.Columns(window) <= (dot ? kMostTaps : kMostColumns) &&
         tile.Rows(window) * tile.Columns(window) <= kMostPointers;
}

void ListTiles(const std::shared_ptr<const ConvProblem>& problem, std::string_view suffix,
               Lowering& lowering, Variants& variants) {
  // Other engines can cut a sequence into stripes.
  const CodegenOptions& options = lowering.options();
  const bool saves_ram = options.goal == Goal::kRam || options.ram_limit || options.ports_in_arena;
  if (saves_ram && IsSequence(problem->input, problem->output)) return;
  const WindowAxis& cols = problem->window.cols;
  if (cols.stride > (cols.dilation > 1 ? 1 : cols.size)) return;
  for (DepthwiseTile tile : Shapes(*problem, lowering)) {
    const int64_t terms = 4 * tile.Taps(problem->window);
    const int64_t bytes =
        std::ssize(Lanes(*problem, tile)) * (terms + (problem->integer() ? 12 : 8));
    for (; tile.pixels <= kMostPixels && Fits(*problem, tile, lowering.target()); ++tile.pixels) {
      const double cycles = Cycles(*problem, tile, lowering.target()) *
                            NewCodePenalty(CodeKey(*problem, tile), /*needless=*/false, lowering);
      variants.push_back({absl::StrCat("depthwise_tile_", Name(problem->input.dtype), "_",
                                       tile.height, "x", tile.pixels, "x", tile.channels, suffix),
                          {cycles, 0, bytes},
                          [=, &lowering] { return BuildLayer(*problem, tile, lowering); }});
    }
  }
}

}  // namespace

void ListDepthwiseTiles(const ConvProblem& given, Lowering& lowering, Variants& variants) {
  const auto problem = std::make_shared<const ConvProblem>(WithLeanEpilogue(given, lowering));
  ListTiles(problem, "", lowering, variants);
  // A sequence suits floats along a row, and a long window suits the dot product down a column.
  const bool one_row = given.input.shape[kHeight] == 1 && given.window.rows == WindowAxis{};
  const ConvProblem turned = one_row ? Turned(*problem) : AlongRows(*problem);
  if (turned.input.shape != given.input.shape)
    ListTiles(std::make_shared<const ConvProblem>(turned), "_turned", lowering, variants);
}

}  // namespace aotc::codegen
