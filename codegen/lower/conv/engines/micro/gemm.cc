// runtime/kernels/micro/gemm.h, with the products that suit each instruction set.
#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/conv/block_kernel.h"
#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/micro/common.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/core/arguments.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kFiller = -1;

// One kind of products. Its header describes the weights that it takes.
struct Scheme {
  std::string_view family;
  Literal type;
  std::string_view header;
  int64_t pixels;
  int64_t width;               // The channels of a panel.
  std::vector<int64_t> order;  // The terms as it gathers them, with any filler.
  int64_t step = 1;            // Neighbouring terms that a channel holds.
  int64_t gathered_bytes;
  double product_cycles;
  double gather_cycles;   // For each term of each pixel.
  bool has_bias = false;  // Each panel holds its own.
  bool nests = false;     // Each odd byte and the one before it are one int16.
  int32_t offset = 0;     // What it adds to each input and each weight.
  int32_t segment = 0;
};

bool MergesCols(const ConvProblem& problem) { return CanMergeCols(problem, /*staged=*/false); }

int64_t RunOf(const ConvProblem& problem) {
  return problem.terms() / RunCount(problem, MergesCols(problem));
}

std::vector<int64_t> InOrder(const ConvProblem& problem, int64_t multiple) {
  std::vector<int64_t> order(RoundUp(problem.terms(), multiple), kFiller);
  for (int64_t term = 0; term < problem.terms(); ++term) order[term] = term;
  return order;
}

// The largest sum of the magnitudes of a channel's stored weights, among segments of this length.
int64_t LargestSegmentSum(const Tensor& filter, int64_t terms, int64_t length) {
  const absl::Span<const int8_t> weights = filter.data<int8_t>();
  int64_t largest = 0;
  for (int64_t channel = 0; channel < filter.size(); channel += terms) {
    for (int64_t first = 0; first < terms; first += length) {
      int64_t sum = 0;
      for (const int8_t weight : weights.subspan(channel, terms).subspan(first, length))
        sum += std::abs(weight);
      largest = std::max(largest, sum);
    }
  }
  return largest;
}

Scheme HeliumScheme(const ConvProblem& problem, int64_t pixels) {
  const int64_t step = 16 / problem.input.element_bytes();
  const int64_t steps = CeilDiv(problem.terms(), step);
  const int64_t run = RunOf(problem);
  const bool ragged = run % step != 0 && run != problem.terms();
  const int64_t first_steps = (steps - 1) % 4 + 1;
  return {.family = "helium",
          .type = Runtime("HeliumProducts", {CType(problem.input.dtype),
                                             {"pixels", pixels},
                                             {"first_steps", first_steps},
                                             {"loops", steps > first_steps}}),
          .header = "runtime/kernels/arch/helium/products.h",
          .pixels = pixels,
          .width = 8 / pixels,
          .order = InOrder(problem, step),
          .step = step,
          .gathered_bytes = 16 * pixels * (ragged ? 2 * steps + 1 : steps),
          .product_cycles = (pixels == 1 ? 3.4 : 2.3) / static_cast<double>(step),
          .gather_cycles = ragged ? 0.4 + 10.0 / static_cast<double>(run) : 0.3};
}

// In a run of int8 inputs, each whole four make the pairs (0, 2) and (1, 3).
std::vector<int64_t> PairOrder(const ConvProblem& problem) {
  const int64_t run = RunOf(problem);
  std::vector<int64_t> order;
  for (int64_t k = 0; k < problem.terms();) {
    const int64_t end = k + run;
    for (; problem.products() == Products::kInt8 && k + 4 <= end; k += 4)
      order.insert(order.end(), {k, k + 2, k + 1, k + 3});
    while (k < end) order.push_back(k++);
    if (run % 2 != 0) order.push_back(kFiller);
  }
  order.resize(RoundUp(std::ssize(order), 8), kFiller);
  return order;
}

Scheme DspScheme(const ConvProblem& problem, const Lowering& lowering, int64_t pixels) {
  const InstructionCycles& cycles = CyclesOf(lowering.target());
  const Tensor filter = problem.filter.Values();
  const bool nests = problem.products() == Products::kInt8 && !HasLowestWeight(problem) &&
                     128 * LargestSegmentSum(filter, problem.terms(), problem.terms()) < 1 << 23;
  std::vector<int64_t> order = PairOrder(problem);
  const int64_t terms = std::ssize(order);
  const int64_t unrolled = lowering.options().goal != Goal::kSize && terms % 16 == 0 ? 8 : 4;
  const double loads = pixels == 1 ? 0.5 : 0.46;
  return {.family = "dsp",
          .type = Runtime("DspProducts", {CType(problem.input.dtype),
                                          {"pixels", pixels},
                                          {"nested", nests},
                                          {"unrolled", unrolled}}),
          .header = "runtime/kernels/arch/dsp/products.h",
          .pixels = pixels,
          .width = pixels == 1 ? 4 : 2,
          .order = std::move(order),
          .gathered_bytes = 2 * terms * pixels,
          .product_cycles = 0.55 +
                            (nests ? 0.25 : 0.5) / static_cast<double>(pixels) * cycles.plain +
                            loads * cycles.word,
          .gather_cycles = 1.8,
          .has_bias = true,
          .nests = nests};
}

Scheme ByteScheme(const ConvProblem& problem, const Target& target) {
  const InstructionCycles& cycles = CyclesOf(target);
  const int64_t width = target.Has(kThumb2) || target.Has(kRiscV32) ? 8 : 4;
  return {.family = "byte",
          .type = Runtime("ByteProducts", {{"channels", width}}),
          .header = "runtime/kernels/micro/byte_products.h",
          .pixels = 1,
          .width = width,
          .order = InOrder(problem, 8),
          .gathered_bytes = RoundUp(problem.terms(), 8),
          .product_cycles = 1.2 * cycles.load + cycles.multiply + 1,
          .gather_cycles = 12,
          .offset = 128};
}

Scheme PackedScheme(const ConvProblem& problem, const Target& target, int64_t pixels) {
  constexpr int64_t kMostWeight = (1 << 20) / 128 - 1;  // A sum then fits in 21 bits.
  const InstructionCycles& cycles = CyclesOf(target);
  const int64_t terms = RoundUp(problem.terms(), 4);
  const int64_t unrolled = terms % 8 == 0 ? 8 : 4;
  const Tensor filter = problem.filter.Values();
  int64_t segment = terms;
  for (int64_t parts = 2; LargestSegmentSum(filter, problem.terms(), segment) > kMostWeight;
       parts += 1 + parts / 4) {
    segment = RoundUp(CeilDiv(terms, parts), unrolled);
  }
  const bool armv6m = target.Has(kThumb) && !target.Has(kThumb2);
  const int64_t width = armv6m ? 16 : target.Has(kRiscV32) ? 4 : 2;
  const Literal multiplier =
      target.Has(kThumb)
          ? Runtime(armv6m ? "Armv6mMultiplier" : "Armv7mMultiplier", {{"unrolled", unrolled}})
          : Runtime("PortableMultiplier", {{"channels", width}});
  const double loads = (armv6m ? 1.3 : target.Has(kThumb) ? 0.8 : 0.5) * (pixels == 3 ? 1.4 : 1);
  return {.family = "packed",
          .type = Runtime("PackedProducts",
                          {multiplier, {"pixels", pixels}, {"segmented", segment < terms}}),
          .header = target.Has(kThumb) ? "runtime/kernels/arch/thumb/multipliers.h"
                                       : "runtime/kernels/micro/packed_products.h",
          .pixels = pixels,
          .width = width,
          .order = InOrder(problem, 4),
          .gathered_bytes = terms * 8 * (armv6m ? 2 : pixels / 3),
          .product_cycles = (cycles.multiply + 1) * 2 / 3 + loads,
          .gather_cycles = 6,
          .segment = static_cast<int32_t>(segment)};
}

std::vector<Scheme> Schemes(const ConvProblem& problem, const Lowering& lowering) {
  const Target& target = lowering.target();
  // For an image, a tile of one pixel is slower, but gathers less.
  const bool one_pixel = problem.image_pixels() == 1;
  if (target.Has(kHelium)) {
    if (one_pixel) return {HeliumScheme(problem, 1)};
    return {HeliumScheme(problem, 4), HeliumScheme(problem, 1)};
  }
  if (target.Has(kArmDsp)) {
    if (one_pixel) return {DspScheme(problem, lowering, 1)};
    return {DspScheme(problem, lowering, 3), DspScheme(problem, lowering, 1)};
  }
  if (problem.products() != Products::kInt8) return {};
  // Its row 0 must be the plain sum of the weights, which leaves no place for the bytes' offset.
  if (problem.epilogue == Epilogue::kDynamicRange)
    return {PackedScheme(problem, target, 6), PackedScheme(problem, target, 3)};
  if (one_pixel) return {ByteScheme(problem, target)};
  return {PackedScheme(problem, target, 6), PackedScheme(problem, target, 3),
          ByteScheme(problem, target)};
}

// For each group: the length of a segment, the header rows for each vector of channels, and then
// the panels.
class Packer {
 public:
  Packer(const ConvProblem& problem, const Scheme& scheme, int64_t lanes)
      : problem_(problem), scheme_(scheme), lanes_(lanes), panels_(Panels::Of(problem, 0)) {}

  int64_t bytes() const {
    const int64_t rows = std::ssize(panels_.headers) - first_row();
    const int64_t channel_bytes = std::ssize(scheme_.order) + (scheme_.has_bias ? 4 : 0);
    return problem_.groups * (4 + 4 * rows * RoundUp(problem_.channels(), lanes_) +
                              RoundUp(problem_.channels(), scheme_.width) * channel_bytes);
  }

  std::string Pack() const {
    const Tensor filter = problem_.filter.Values();
    std::vector<Tensor> rows;
    for (const Array& row : panels_.headers) rows.push_back(row.Values());
    const int64_t channels = problem_.channels(), terms = problem_.terms();
    const std::vector<int64_t> sums = WeightSums(problem_);
    for (int64_t channel = 0; channel < problem_.groups * channels; ++channel) {
      const int64_t sum = sums[channel];
      rows[0].SetInteger(channel, rows[0].Integer(channel) +
                                      panels_.sum_factor * (sum - terms * panels_.zero_point) -
                                      scheme_.offset * (sum + terms * scheme_.offset));
    }
    std::string bytes;
    for (int64_t group = 0; group < problem_.groups; ++group) {
      const Range own = {group * channels, (group + 1) * channels};
      AppendBytes(bytes, scheme_.segment);
      for (int64_t first = own.begin; first < own.end; first += lanes_) {
        for (size_t row = first_row(); row < rows.size(); ++row)
          AppendWords(rows[row], {first, std::min(first + lanes_, own.end)}, lanes_, bytes);
      }
      for (int64_t first = own.begin; first < own.end; first += scheme_.width) {
        const Range panel = {first, std::min(first + scheme_.width, own.end)};
        if (scheme_.has_bias) AppendBiases(rows[0], panel, /*odd=*/false, bytes);
        AppendTerms(filter, panel, bytes);
        if (scheme_.has_bias) AppendBiases(rows[0], panel, /*odd=*/true, bytes);
      }
    }
    return bytes;
  }

 private:
  int first_row() const {
    return scheme_.has_bias && problem_.epilogue != Epilogue::kDynamicRange ? 1 : 0;
  }

  // Spare lanes repeat the last channel, whose scale is one that the quick paths take.
  static void AppendWords(const Tensor& row, Range channels, int64_t count, std::string& bytes) {
    for (int64_t i = 0; i < count; ++i)
      bytes.append(row.bytes().substr(4 * std::min(channels.begin + i, channels.end - 1), 4));
  }

  void AppendBiases(const Tensor& row, Range panel, bool odd, std::string& bytes) const {
    const auto bias = [&](int64_t i) {
      return i < panel.size() ? row.Integer(panel.begin + i) : 0;
    };
    for (int64_t i = 0; i < scheme_.width; i += 2) {
      AppendBytes(
          bytes, static_cast<int32_t>(odd ? bias(i + 1) - (scheme_.nests ? 0 : bias(i)) : bias(i)));
    }
  }

  void AppendTerms(const Tensor& filter, Range panel, std::string& bytes) const {
    const absl::Span<const int8_t> weights = filter.data<int8_t>();
    const int64_t terms = problem_.terms();
    const auto stored = [&](int64_t channel, int64_t slot) {
      const int64_t term = scheme_.order[slot];
      return term == kFiller || channel >= panel.size()
                 ? 0
                 : weights[(panel.begin + channel) * terms + term] + scheme_.offset;
    };
    // A DSP's word has two terms of two channels.
    const int64_t across = scheme_.has_bias ? 2 : 1, step = scheme_.has_bias ? 2 : scheme_.step;
    for (int64_t first = 0; first < std::ssize(scheme_.order); first += step) {
      for (int64_t channel = 0; channel < scheme_.width; channel += across) {
        for (int64_t slot = first; slot < first + step; ++slot) {
          const int weight = stored(channel, slot);
          bytes += static_cast<char>(weight);
          if (across == 2)
            bytes += static_cast<char>(stored(channel + 1, slot) -
                                       (scheme_.nests && weight < 0 ? 1 : 0));
        }
      }
    }
  }

  const ConvProblem& problem_;
  const Scheme& scheme_;
  int64_t lanes_;
  Panels panels_;
};

double Cycles(const ConvProblem& problem, const Scheme& scheme, const Target& target) {
  constexpr double kTileCycles = 250;
  const auto terms = static_cast<double>(scheme.order.size());
  const int64_t images = problem.pixels() / problem.image_pixels() * problem.groups;
  const int64_t pixels =
      images * RoundUp(problem.image_pixels(), scheme.family == "packed" ? 3 : 1);
  const double sums =
      static_cast<double>(RoundUp(problem.channels(), std::min<int64_t>(scheme.width, 4)));
  const double each = terms * scheme.gather_cycles +
                      kTileCycles / static_cast<double>(scheme.pixels) +
                      sums * (terms * scheme.product_cycles + FinishCycles(problem, target) +
                              (target.Has(kHelium) ? 1 : 4));
  return static_cast<double>(pixels) * each / target.core->issue;
}

}  // namespace

void ListMicroGemm(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  if (!IsMicro(target) || problem.long_sums) return;
  const int64_t lanes = target.isa.simd.lanes;
  for (const Scheme& scheme : Schemes(problem, lowering)) {
    AddPreferred(
        variants,
        BlockVariant(
            absl::StrCat(scheme.family, "_gemm_", Name(problem.input.dtype), "_", scheme.pixels,
                         "x", scheme.width, ResidualSuffix(problem)),
            problem,
            {.type = Runtime("MicroGemm",
                             {scheme.type,
                              EpilogueType(problem),
                              ClampingLiteral(problem),
                              {"corrects", problem.filter_zero_point + scheme.offset != 0}}),
             .header = scheme.header,
             .tile_pixels = scheme.pixels,
             .merged_cols = MergesCols(problem),
             .table_bytes = scheme.gathered_bytes},
            Cycles(problem, scheme, target), Packer(problem, scheme, lanes).bytes(),
            [&problem, scheme, lanes, &lowering] {
              return lowering.Weights(Packer(problem, scheme, lanes).Pack());
            },
            lowering));
  }
}

}  // namespace aotc::codegen
