// runtime/kernels/low_bit/widening.h, for float weights that came in 4, 8 or 16 bits.
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/program/literals.h"
#include "compiler/ir/half.h"
#include "compiler/ops/common/weights.h"

namespace aotc::codegen {
namespace {

// Whoever stored the weights in few bits wants the flash, at almost any price in time.
constexpr double kMargin = 32;

class NarrowPacker {
 public:
  NarrowPacker(const ConvProblem& problem, Tensor filter, NarrowWeights narrow, int64_t lanes)
      : problem_(problem), filter_(std::move(filter)), narrow_(std::move(narrow)), lanes_(lanes) {}

  // Neighbouring terms that the kernel takes in one loop.
  int64_t run() const { return std::min(narrow_.block, filter_.shape().back()); }

  int64_t PanelBytes() const {
    const int64_t grid_bytes = narrow_.bits == 16 ? 0 : 8 * (problem_.terms() / narrow_.block);
    const int64_t code_bytes = problem_.terms() / run() * CeilDiv(run() * narrow_.bits, 8);
    return 4 * CeilDiv(lanes_ * (4 + grid_bytes + code_bytes), 4);
  }
  int64_t Bytes() const {
    return problem_.groups * CeilDiv(problem_.channels(), lanes_) * PanelBytes();
  }

  std::string Pack() const {
    std::string bytes;
    const Tensor bias = problem_.bias.Values();
    for (int64_t group = 0; group < problem_.groups; ++group) {
      const int64_t end = (group + 1) * problem_.channels();
      for (int64_t first = group * problem_.channels(); first < end; first += lanes_) {
        // Spare lanes repeat the last channel.
        std::vector<int64_t> channels;
        for (int64_t lane = 0; lane < lanes_; ++lane)
          channels.push_back(std::min(first + lane, end - 1));
        const size_t panel_end = bytes.size() + PanelBytes();
        for (const int64_t channel : channels) AppendBytes(bytes, bias.data<float>()[channel]);
        AppendGrids(channels, bytes);
        AppendCodes(channels, bytes);
        bytes.resize(panel_end);
      }
    }
    return bytes;
  }

 private:
  const WeightGrid& GridOf(int64_t channel, int64_t term) const {
    return narrow_.grids[(channel * problem_.terms() + term) / narrow_.block];
  }

  void AppendGrids(const std::vector<int64_t>& channels, std::string& bytes) const {
    for (int64_t term = 0; narrow_.bits != 16 && term < problem_.terms(); term += narrow_.block) {
      for (const int64_t channel : channels)
        AppendBytes(bytes, static_cast<float>(GridOf(channel, term).lowest));
      for (const int64_t channel : channels)
        AppendBytes(bytes, static_cast<float>(GridOf(channel, term).step));
    }
  }

  int64_t Code(int64_t channel, int64_t term) const {
    const float weight = filter_.data<float>()[channel * problem_.terms() + term];
    if (narrow_.bits == 16) return FloatToHalf(weight);
    return std::lrint(weight / GridOf(channel, term).step) - GridOf(channel, term).lowest;
  }

  void AppendCodes(const std::vector<int64_t>& channels, std::string& bytes) const {
    for (int64_t term = 0; term < problem_.terms();) {
      const bool pair = narrow_.bits == 4 && (term + 1) % run() != 0;
      for (const int64_t channel : channels) {
        const int64_t code = Code(channel, term) + (pair ? Code(channel, term + 1) << 4 : 0);
        narrow_.bits == 16 ? AppendBytes(bytes, static_cast<uint16_t>(code))
                           : AppendBytes(bytes, static_cast<uint8_t>(code));
      }
      term += pair ? 2 : 1;
    }
  }

  const ConvProblem& problem_;
  Tensor filter_;
  NarrowWeights narrow_;
  int64_t lanes_;
};

}  // namespace

void ListWidening(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  if (lowering.may_grow() || MaySpreadNan(problem, lowering)) return;
  Tensor filter = problem.filter.Values();
  const std::optional<NarrowWeights> narrow = FindNarrowWeights(filter);
  if (!narrow) return;
  const Target& target = lowering.target();
  const int64_t lanes = target.isa.simd.lanes;
  const NarrowPacker packer(problem, std::move(filter), *narrow, lanes);
  const bool vertical = TilesVertically(problem, 4);
  const int64_t line = problem.output.shape[vertical ? kHeight : kWidth],
                pixels = line == 1 ? 1 : 4;
  // An FPU of one lane has registers for several panels, which then share each input.
  const bool shares = lanes == 1 && !problem.depthwise && lowering.options().goal != Goal::kSize;
  const int64_t panels = shares ? std::min<int64_t>(problem.channels(), 4) : 1;
  const auto sums = static_cast<double>(pixels * panels), weights = static_cast<double>(panels);
  const double step = StepCycles({.multiplies = sums + weights,
                                  .loads = static_cast<double>(pixels) + weights,
                                  .other_instructions = 4 * weights + 6},
                                 *target.core);
  const double finish =
      OverheadCycles(sums * (EpilogueCycles(problem, target.isa.simd) + 4) + 12, *target.core);
  const int64_t tiles = problem.pixels() / line * CeilDiv(line, pixels) * problem.groups *
                        CeilDiv(problem.channels(), panels * lanes);
  const int64_t block = narrow->block < problem.terms() ? narrow->block : 0;
  Variant& variant = variants.emplace_back(BlockVariant(
      absl::StrCat(problem.depthwise ? "depthwise_" : "narrow_", "f32_w", narrow->bits,
                   ResidualSuffix(problem)),
      problem,
      {.type = Runtime("WideningTile", {EpilogueType(problem),
                                        {"bits", narrow->bits},
                                        {"block", block},
                                        {"depthwise", problem.depthwise},
                                        {"pixels", pixels},
                                        {"panels", panels}}),
       .header = "runtime/kernels/low_bit/widening.h",
       .tile_pixels = pixels,
       .vertical = vertical},
      static_cast<double>(tiles) * (static_cast<double>(problem.terms()) * step + finish),
      packer.Bytes(), [packer, &lowering] { return lowering.Weights(packer.Pack()); }, lowering));
  variant.cost.margin = kMargin;
}

}  // namespace aotc::codegen
