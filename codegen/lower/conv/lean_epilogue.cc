#include "codegen/lower/conv/lean_epilogue.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <vector>

namespace aotc::codegen {
namespace {

struct SumRange {
  int64_t low;
  int64_t high;
};

SumRange RangeOfProducts(absl::Span<const int8_t> weights, const ConvProblem& problem) {
  int64_t positive = 0, negative = 0;
  for (const int8_t stored : weights) {
    const int weight = stored - problem.filter_zero_point;
    positive += std::max(weight, 0);
    negative += std::min(weight, 0);
  }
  const int64_t least = INT8_MIN - problem.input_zero_point;
  const int64_t most = INT8_MAX - problem.input_zero_point;
  return {positive * least + negative * most, positive * most + negative * least};
}

// One channel's headers.
struct Biased {
  int32_t start;
  float scale;
  float offset;
};

// Floats from here to twice this have a last place of 1.
constexpr int64_t kFirstWhole = 1 << 23;

// Finds the headers with which rt::BiasedInt8Epilogue gives one channel's usual results.
class ChannelBiaser {
 public:
  ChannelBiaser(float scale, const ConvProblem& problem) : scale_(scale) {
    const StoredRange limits = problem.spec.Limits(problem.output_element);
    least_ = static_cast<float>(limits.min - problem.output_element.zero_point());
    most_ = static_cast<float>(limits.max - problem.output_element.zero_point());
  }

  std::optional<Biased> Find(SumRange products, int64_t bias) const {
    constexpr int64_t kFarthest = 1 << 29;  // Beyond this the bits may be no finite float's.
    const SumRange sums = {products.low + bias, products.high + bias};
    if (products.high - products.low > kFarthest || sums.low < INT32_MIN || sums.high > INT32_MAX)
      return std::nullopt;
    // Such a channel's bias and scale are often extreme.
    if (Usual(sums.low) == Usual(sums.high)) return Biased{Bits(kFirstWhole), 0, Usual(sums.low)};
    if (sums.low < -kFarthest || sums.high > kFarthest) return std::nullopt;
    for (const int64_t origin : Origins()) {
      const Biased headers = {Bits(origin), scale_, -static_cast<float>(origin) * scale_};
      if (IsExact(origin, headers, sums))
        return Biased{static_cast<int32_t>(headers.start + bias), scale_, headers.offset};
    }
    return std::nullopt;
  }

 private:
  static int32_t Bits(int64_t origin) { return std::bit_cast<int32_t>(static_cast<float>(origin)); }
  float Rounded(float scaled) const { return std::clamp(std::nearbyint(scaled), least_, most_); }
  float Usual(int64_t sum) const { return Rounded(static_cast<float>(sum) * scale_); }

  // Where sums may start. The product with the scale must be a float, or within a few of the
  // scale's last places of one. So the origin is a small multiple of the inverse of the scale's
  // significand.
  std::vector<int64_t> Origins() const {
    uint32_t odd = (std::bit_cast<uint32_t>(scale_) & (kFirstWhole - 1)) | kFirstWhole;
    odd >>= std::countr_zero(odd);
    uint32_t inverse = odd;
    for (int step = 0; step < 4; ++step) inverse *= 2 - odd * inverse;  // Newton's, modulo 2^32.
    std::vector<int64_t> origins = {kFirstWhole, kFirstWhole * 3 / 2};
    for (uint32_t multiple = 1; multiple <= 32; ++multiple) {
      for (const uint32_t origin : {multiple * inverse, -multiple * inverse}) {
        if ((origin & kFirstWhole) != 0) origins.push_back(origin % (2 * kFirstWhole));
      }
    }
    return origins;
  }

  // Both results rise with the sum, so they are the same if they step at the same sums.
  bool IsExact(int64_t origin, const Biased& headers, SumRange sums) const {
    constexpr float kMostSteps = 32000;  // They pass through 16 bits.
    const auto scaled = [&](int64_t sum) {
      const auto seen = std::bit_cast<float>(static_cast<int32_t>(headers.start + sum));
      // Exact in double near any step. MinGW's std::fma rounds more than once.
      return static_cast<float>(double{seen} * scale_ + headers.offset);
    };
    const auto agrees = [&](int64_t sum) { return Rounded(scaled(sum)) == Usual(sum); };
    if (scaled(sums.low) < -kMostSteps || scaled(sums.high) > kMostSteps || !agrees(sums.low) ||
        !agrees(sums.high)) {
      return false;
    }
    const double error = std::abs(static_cast<double>(origin) * scale_ + headers.offset);
    const double reach = (error + 0x1p-15) / scale_;  // How far rounding can move a step, in sums.
    if (reach > kFirstWhole) return false;
    for (auto step = static_cast<int>(Usual(sums.low)); step < Usual(sums.high); ++step) {
      const double tie = (step + 0.5) / scale_;
      const auto first = static_cast<int64_t>(std::floor(tie - reach));
      const auto last = static_cast<int64_t>(std::ceil(tie + reach));
      if (origin + first < kFirstWhole || origin + last > 2 * kFirstWhole) return false;
      for (int64_t sum = first + 1; error != 0 && sum < last; ++sum) {
        if (!agrees(sum)) return false;
      }
    }
    return true;
  }

  float scale_;
  float least_;  // The limits, less the zero point.
  float most_;
};

void BiasSums(ConvProblem& problem) {
  const Tensor filter = problem.filter.Values(), bias = problem.bias.Values(),
               given_scales = problem.scales->Values();
  const int64_t terms = problem.terms();
  std::vector<int32_t> starts;
  std::vector<float> scales, offsets;
  for (int64_t channel = 0; channel < bias.size(); ++channel) {
    const SumRange products =
        RangeOfProducts(filter.data<int8_t>().subspan(channel * terms, terms), problem);
    const std::optional<Biased> biased = ChannelBiaser(given_scales.data<float>()[channel], problem)
                                             .Find(products, bias.Integer(channel));
    if (!biased) return;
    starts.push_back(biased->start);
    scales.push_back(biased->scale);
    offsets.push_back(biased->offset);
  }
  problem.bias = Array::Of(DType::kI32, bias.shape(), starts);
  problem.scales = Array::Of(DType::kF32, bias.shape(), scales);
  problem.offsets = Array::Of(DType::kF32, bias.shape(), offsets);
}

}  // namespace

ConvProblem WithLeanEpilogue(ConvProblem problem, const Lowering& lowering) {
  if (!lowering.target().Has(kAarch64) || !lowering.may_grow()) return problem;
  problem.omits_idle_limits = true;
  if (problem.epilogue == Epilogue::kInt8 && problem.constant()) BiasSums(problem);
  return problem;
}

}  // namespace aotc::codegen
