#include "codegen/lower/conv/block_kernel.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

int64_t StagedBytes(const ConvProblem& problem, const BlockKernel& kernel) {
  return kernel.staging_widens ? 2 : problem.input.element_bytes();
}

// A block's input should stay in the first-level cache, unless the weights are larger still: then
// it matters more to read them few times.
constexpr int64_t kSmallBlockBytes = 16 << 10;
constexpr int64_t kLargeBlockBytes = 256 << 10;
constexpr double kInstructionsToStage = 4;  // One vector.

// A dilated window's reach would otherwise be staged again for each stripe.
bool StagesOnlyEnds(const ConvProblem& problem, const BlockKernel& kernel) {
  const Window2D& window = problem.window;
  return IsSequence(problem.input, problem.output) && !kernel.always_stages && !kernel.overreads &&
         !kernel.overreads_staging && window.padded() && window.rows.size == 1 &&
         window.rows.padding == Padding{} && problem.input.strides[kWidth] == problem.depth();
}

// Chooses how much of the output one block covers.
class ConvBlocking final : public Blocking {
 public:
  ConvBlocking(const ConvProblem& problem, const BlockKernel& kernel, int64_t weight_bytes,
               const Target& target)
      : window_(problem.Reach()),
        flat_(IsFlat(problem)),
        vertical_(kernel.vertical),
        staged_(kernel.always_stages || problem.window.padded()),
        sequence_(IsSequence(problem.input, problem.output)),
        stages_only_ends_(StagesOnlyEnds(problem, kernel)),
        height_(problem.output.shape[kHeight]),
        width_(problem.output.shape[kWidth]),
        tile_(kernel.tile_pixels),
        pixel_bytes_(problem.depth() * StagedBytes(problem, kernel)),
        table_bytes_(kernel.table_bytes),
        own_pixel_bytes_(kernel.pixel_bytes),
        slack_bytes_(std::max(
            int64_t{4} * target.isa.simd.lanes * std::min<int64_t>(StagedBytes(problem, kernel), 2),
            kOverreadBytes)),
        alignment_(target.alignment()),
        block_bytes_(
            std::clamp(weight_bytes / problem.groups, kSmallBlockBytes, kLargeBlockBytes)) {}

  int64_t Least() const override { return Scratch(Smallest()); }
  int64_t Useful(int64_t rows) const override {
    if (!sequence_) return Scratch(Largest(rows, kMaxTensorBytes));
    return Scratch({1, std::min(Largest(1, kMaxTensorBytes).cols, RoundUp(rows, tile_))});
  }
  Literal Blocks(int64_t scratch) const override {
    const Size size = Largest(height_, scratch);
    std::vector<Field> fields = {{"rows", size.rows},
                                 {"cols", size.cols},
                                 {"staging_offset", staged_ ? StagingOffset(size) : -1}};
    if (stages_only_ends_) fields.emplace_back("stages_only_ends", true);
    return Fields(std::move(fields));
  }

 private:
  struct Size {
    int64_t rows;
    int64_t cols;
  };

  Size Smallest() const { return {1, vertical_ ? 1 : flat_ ? tile_ : std::min(tile_, width_)}; }

  // The largest worthwhile block of at most `rows` rows whose scratch fits.
  Size Largest(int64_t rows, int64_t scratch) const {
    const auto fits = [&](Size size) {
      return Scratch(size) <= scratch &&
             InputBytes(size) <= std::max(block_bytes_, 4 * InputBytes(Smallest()));
    };
    const auto most = [](int64_t limit, const auto& accepts) {
      int64_t low = 1;
      while (low < limit) {
        const int64_t middle = (low + limit + 1) / 2;
        accepts(middle) ? low = middle : limit = middle - 1;
      }
      return low;
    };
    const auto whole_tiles = [&](int64_t pixels, int64_t all) {
      return pixels < all && pixels > tile_ ? pixels - pixels % tile_ : pixels;
    };
    const int64_t width = flat_ ? width_ * rows : width_;
    const int64_t cols = most(width, [&](int64_t n) { return fits({1, n}); });
    if (flat_ || cols < width) return {1, whole_tiles(cols, width)};
    const int64_t height = most(rows, [&](int64_t n) { return fits({n, width}); });
    return {vertical_ ? whole_tiles(height, rows) : height, width};
  }

  int64_t StagingOffset(Size size) const {
    return RoundUp(table_bytes_ + own_pixel_bytes_ * (size.rows * size.cols + tile_), alignment_);
  }
  int64_t Scratch(Size size) const {
    return StagingOffset(size) + (staged_ ? InputBytes(size) + slack_bytes_ : 0);
  }

  int64_t InputBytes(Size size) const {
    const int64_t rows =
        size.rows == 1 ? window_.rows.size : window_.rows.InputRange({0, size.rows}).size();
    return rows * window_.cols.InputRange({0, size.cols}).size() * pixel_bytes_;
  }

  Window2D window_;
  bool flat_;
  bool vertical_;
  bool staged_;
  bool sequence_;
  bool stages_only_ends_;
  int64_t height_;
  int64_t width_;
  int64_t tile_;
  int64_t pixel_bytes_;
  int64_t table_bytes_;
  int64_t own_pixel_bytes_;
  int64_t slack_bytes_;
  int64_t alignment_;
  int64_t block_bytes_;
};

enum OperandIndex { kInput, kWeights, kSide, kOutput, kOperands = 5 };

void AddMatrixLoop(const MatrixLoop& loop, int64_t matrix_bytes, Call& call) {
  Repeat repeat = {loop.count, std::vector<int64_t>(kOperands)};
  for (const auto& [index, step] :
       {std::pair(kInput, loop.input_step), std::pair(kWeights, loop.matrix_step * matrix_bytes),
        std::pair(kOutput, loop.output_step)}) {
    View& view = call.operands[index].view;
    view.shape.push_back(loop.count);
    view.strides.push_back(step);
    repeat.byte_steps[index] = step * view.element_bytes();
  }
  call.repeats.push_back(repeat);
}

Layer BuildLayer(const ConvProblem& problem, const BlockKernel& kernel, View weights,
                 Lowering& lowering) {
  const View& output = problem.output;
  const int64_t matrix_bytes = weights.elements() / problem.matrices;
  if (problem.matrices > 1) {
    weights.shape = {output.shape[kBatch], matrix_bytes};
    weights.strides = {problem.matrices_per_image * matrix_bytes, 1};
  }
  const Literal shape = Fields({{"geometry", GeometryLiteral(problem)},
                                {"blocks", Literal::Hole()},
                                {"input_zero_point", problem.input_zero_point},
                                {"filter_zero_point", problem.filter_zero_point},
                                {"flat", IsFlat(problem)},
                                {"merged_cols", kernel.merged_cols},
                                {"vertical", kernel.vertical},
                                {"skips_padding", kernel.skips_padding}});
  Call call = {
      .function = Runtime("Conv", {kernel.type}),
      .params_type =
          Runtime("ConvParams", {kernel.limits ? kernel.limits_type : EpilogueType(problem)}),
      .params = Fields(
          {{"shape", shape},
           {"epilogue", kernel.limits.value_or(EpilogueParams(problem, kernel.staging_offset))}}),
      .operands = {Operand::Read(problem.input, kHeight, IndexMap::Window(problem.Reach().rows)),
                   Operand::Read(weights).As("void"), SideOperand(problem, {}, lowering),
                   Operand::Write(output, kHeight), Operand::Scratch()},
      .rows = output.shape[kHeight],
      .blocking = std::make_shared<ConvBlocking>(problem, kernel, matrix_bytes, lowering.target())};
  CutSequenceAlongCols(call, output, problem.Reach().cols);
  RepeatOverBatch(call);
  for (const MatrixLoop& loop : problem.matrix_loops) AddMatrixLoop(loop, matrix_bytes, call);
  if (problem.groups > 1) {
    call.repeats.push_back(
        {problem.groups,
         {problem.depth() * problem.input.element_bytes(), matrix_bytes / problem.groups,
          SideGroupStep(problem), problem.channels() * output.element_bytes(), 0}});
  }

  Layer layer = lowering.MakeLayer(kernel.label, kernel.header, std::move(call));
  layer.headers.insert(EpilogueHeader(problem));
  if (problem.pools) layer.headers.insert("runtime/kernels/conv/pooled.h");
  layer.overreads = kernel.overreads;
  if (kernel.xnnpack) Lowering::Uses(layer, *kernel.xnnpack);
  const bool rows_are_pixels = output.shape[kWidth] == 1 && lowering.may_grow() &&
                               lowering.options().goal == Goal::kSpeed &&
                               !lowering.options().ram_limit;
  if (kernel.vertical || rows_are_pixels || IsSequence(problem.input, output))
    layer.grain = kernel.tile_pixels;
  return layer;
}

}  // namespace

Variant BlockVariant(std::string name, const ConvProblem& problem, BlockKernel kernel,
                     double cycles, int64_t weight_bytes, std::function<View()> pack,
                     Lowering& lowering) {
  const int64_t scratch = ConvBlocking(problem, kernel, weight_bytes, lowering.target()).Least();
  if (kernel.always_stages || problem.window.padded()) {
    const Target& target = lowering.target();
    const int64_t vectors = CeilDiv(problem.input.elements() * StagedBytes(problem, kernel),
                                    int64_t{4} * target.isa.simd.lanes);
    cycles += static_cast<double>(vectors) * kInstructionsToStage / target.core->issue;
  }
  return {std::move(name),
          {cycles, scratch, weight_bytes},
          [&problem, kernel = std::move(kernel), cycles, pack = std::move(pack), &lowering] {
            Layer layer = BuildLayer(problem, kernel, pack(), lowering);
            layer.cycles += cycles;
            return layer;
          }};
}

Variant BlockVariant(std::string name, const ConvProblem& problem, BlockKernel kernel,
                     double cycles, PanelFormat format, Lowering& lowering) {
  const int64_t weight_bytes = PackedBytes(problem, format);
  const auto pack = [&problem, format = std::move(format), offset = kernel.staging_offset,
                     &lowering] { return Pack(Panels::Of(problem, offset), format, lowering); };
  return BlockVariant(std::move(name), problem, std::move(kernel), cycles, weight_bytes, pack,
                      lowering);
}

}  // namespace aotc::codegen
