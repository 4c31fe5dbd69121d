#include "codegen/lower/conv/engines/winograd_guard.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace aotc::codegen {
namespace {

constexpr double kUnitRoundoff = 0x1p-24;
// A trusted result is at least this many times the deviation of its error.
constexpr double kMargin = 0x1p12;
// A finite norm is below 2^64, since its square is a float.
constexpr float kLargestWeight = 0x1p32F;
constexpr double kLeastChannelWeight = 0x1p-40;  // Above zero, so that an infinity still shows.
constexpr double kNearUnderflow = 0x1p-115;      // As in rt::TrustedAbove.

// For one output channel: the sum of squares over the taps of each input channel.
std::vector<double> SquaresByInput(absl::Span<const float> filter, int64_t depth) {
  std::vector<double> squares(depth);
  for (size_t tap = 0; tap < filter.size(); tap += depth) {
    for (int64_t i = 0; i < depth; ++i) squares[i] += double{filter[tap + i]} * filter[tap + i];
  }
  return squares;
}

// An input channel with small weights may hold large values and do no harm.
std::vector<float> ChannelWeights(const ConvProblem& problem, const Tensor& filter) {
  const int64_t terms = problem.terms();
  std::vector<double> shares(problem.depth());
  for (int64_t channel = 0; channel < problem.channels(); ++channel) {
    const std::vector<double> squares =
        SquaresByInput(filter.data<float>().subspan(channel * terms, terms), problem.depth());
    const double most = *std::max_element(squares.begin(), squares.end());
    for (size_t i = 0; most > 0 && i < squares.size(); ++i) shares[i] += squares[i] / most;
  }
  const double most = std::max(*std::max_element(shares.begin(), shares.end()), 1.0);
  std::vector<float> weights;
  weights.reserve(shares.size());
  for (const double share : shares) {
    weights.push_back(static_cast<float>(std::max(share / most, kLeastChannelWeight)));
  }
  return weights;
}

// The variance of one position's sum of products, for weighted inputs whose norm is 1. All of that
// norm may be in the channel with the largest weights. Or it may be spread evenly, and then weights
// of one sign add up, where others would cancel.
double SumVariance(absl::Span<const float> filter, const std::vector<float>& channel_weights) {
  const int64_t depth = std::ssize(channel_weights);
  const std::vector<double> squares = SquaresByInput(filter, depth);
  double largest = 0;
  for (int64_t i = 0; i < depth; ++i) largest = std::max(largest, squares[i] / channel_weights[i]);
  double aligned = 0;
  for (size_t tap = 0; tap < filter.size(); tap += depth) {
    double sum = 0;
    for (int64_t i = 0; i < depth; ++i) sum += filter[tap + i] / std::sqrt(channel_weights[i]);
    aligned += sum * sum / static_cast<double>(depth);
  }
  return largest + aligned;
}

}  // namespace

bool FitsWinogradGuard(const ConvProblem& problem) {
  return std::ranges::all_of(problem.filter.constant->data<float>(),
                             [](float weight) { return std::abs(weight) <= kLargestWeight; });
}

WinogradGuard MakeWinogradGuard(const ConvProblem& problem, double error_growth,
                                int64_t positions) {
  constexpr double kLargestFloat = std::numeric_limits<float>::max();
  const int64_t terms = problem.terms();
  // The transforms round a few times, and each addition rounds the sum so far.
  const double roundings = 1 + static_cast<double>(problem.depth()) / 8;
  const Tensor filter = problem.filter.Values(), biases = problem.bias.Values();
  WinogradGuard guard = {.channel_weights = ChannelWeights(problem, filter)};
  for (int64_t channel = 0; channel < problem.channels(); ++channel) {
    const double variance =
        SumVariance(filter.data<float>().subspan(channel * terms, terms), guard.channel_weights);
    const double gain =
        std::max(kMargin * kUnitRoundoff * error_growth *
                     std::sqrt(variance * roundings / static_cast<double>(positions)),
                 kNearUnderflow);
    const double bias = std::abs(biases.data<float>()[channel]);
    const double safe_norm = variance == 0 ? kLargestFloat : (bias - kNearUnderflow) / gain;
    guard.gains.push_back(static_cast<float>(gain));
    guard.safe_norms.push_back(static_cast<float>(std::clamp(safe_norm, 0.0, kLargestFloat)));
  }
  return guard;
}

}  // namespace aotc::codegen
