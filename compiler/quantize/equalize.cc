#include "compiler/quantize/equalize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/quantize/channels.h"
#include "compiler/quantize/disjoint_sets.h"
#include "compiler/quantize/weights.h"

namespace aotc {
namespace {

using Powers = std::vector<double>;

double Mean(const Powers& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

bool TakesNoise(Value x) { return x.index == 0 && !x.constant() && x.type().elements() > 0; }

// Adds what a node hands back to its operands, as if noise in its channels were independent.
void PassBack(const Node& node, const Powers& result,
              absl::flat_hash_map<const Node*, Powers>& all) {
  const auto of = [&](int operand) -> Powers& {
    Powers& powers = all[node.input(operand).node];
    powers.resize(Channels(node.input(operand).type()));
    return powers;
  };
  if (IsFloatLayer(node)) {
    const FilterLayout layout(node);
    const absl::Span<const float> filter = node.input(1).constant()->data<float>();
    Powers& input = of(0);
    for (int64_t o = 0; o < layout.outputs; ++o) {
      for (int64_t k = 0; k < layout.row(); ++k) {
        const double weight = filter[layout.Index(o, k)];
        input[layout.FirstInput(o) + k % layout.depth] += result[o] * weight * weight;
      }
    }
    return;
  }
  std::vector<bool> done(node.inputs().size());
  for (const ChannelLink& link :
       IsElementwise(&node) ? std::vector<ChannelLink>() : ChannelLinks(node)) {
    if (!TakesNoise(node.input(link.operand))) continue;
    of(link.operand)[link.from] += result[link.to];
    done[link.operand] = true;
  }
  const double mean = Mean(result);
  for (int i = 0; i < std::ssize(done); ++i) {
    if (done[i] || !TakesNoise(node.input(i))) continue;
    Powers& input = of(i);
    const bool aligned = IsElementwise(&node) && input.size() == result.size();
    for (size_t c = 0; c < input.size(); ++c) input[c] += aligned ? result[c] : mean;
  }
}

// The layers that read these channels, at once or through reshapes.
void FindReaders(const Node& node, std::vector<const Node*>& readers) {
  for (const Node* user : node.result().users()) {
    if (IsFloatLayer(*user)) readers.push_back(user);
    if (user->As<Reshape>() && Channels(user->type()) == Channels(node.type()))
      FindReaders(*user, readers);
  }
}

// What rounding its input and its weights adds to a layer's results. `step` is the input's.
double LayerNoise(const Node& layer, const std::vector<float>& importance,
                  const ChannelStats& input, const std::vector<float>& factors, double step) {
  constexpr double kLeftByRounding = 0.5;  // Of the weights' noise, once their errors cancel.
  const FilterLayout layout(layer);
  const absl::Span<const float> filter = layer.input(1).constant()->data<float>();
  Powers energies(layout.groups);
  for (int64_t c = 0; c < std::ssize(factors); ++c) {
    energies[c / layout.depth] += static_cast<double>(layout.taps) * input.squares[c] /
                                  (factors[c] * factors[c]) / static_cast<double>(input.count);
  }
  double noise = 0;
  for (int64_t o = 0; o < layout.outputs; ++o) {
    const int64_t first = layout.FirstInput(o);
    double largest = 0, passed = 0;
    for (int64_t tap = 0; tap < layout.taps; ++tap) {
      for (int64_t c = 0; c < layout.depth; ++c) {
        const double weight = filter[layout.Index(o, tap * layout.depth + c)] * factors[first + c];
        largest = std::max(largest, weight * weight);
        passed += weight * weight * input.free[first + c];
      }
    }
    noise += importance[o] * (passed / static_cast<double>(input.count) * step * step +
                              kLeftByRounding * largest / (kMostWeight * kMostWeight) *
                                  energies[first / layout.depth]);
  }
  return noise;
}

// The part of the tensor's range that each channel should have.
std::vector<float> WantedFactors(const Placement& placement, size_t site, const ChannelStats& stats,
                                 const ByChannel& importance, double spare_noise) {
  constexpr double kLeast = 1.0 / 1024;
  const Stretch stretch(placement.sites[site], stats);
  const std::vector<float>& own = importance[site];
  Powers ranges, noise;
  double low = 0, high = 0;
  for (int64_t c = 0; c < std::ssize(own); ++c) {
    low = std::min<double>(low, stretch(stats.low[c], c));
    high = std::max<double>(high, stretch(stats.high[c], c));
    ranges.push_back(std::max(-stretch(stats.low[c], c), stretch(stats.high[c], c)));
    noise.push_back(ranges[c] * ranges[c] * own[c]);
  }
  const double widest = std::max(-low, high), spare = spare_noise * Mean(noise);
  const auto with_strength = [&](double strength) {
    std::vector<float> factors;
    for (size_t c = 0; c < own.size(); ++c) {
      const double range = std::sqrt(ranges[c] * ranges[c] + spare / own[c]);
      // Three digits are enough, and keep the file short.
      const double factor =
          std::ceil(std::pow(std::max(range / widest, kLeast), strength) * 1000) / 1000;
      factors.push_back(range < widest ? static_cast<float>(factor) : 1);
    }
    return factors;
  };

  // Factors move unevenness into the next layer's weights, as with a transformer's outliers. So
  // they go only as far as lowers the noise of both together.
  std::vector<const Node*> readers;
  FindReaders(*placement.sites[site].node, readers);
  std::vector<float> best = with_strength(1);
  double least = INFINITY;
  for (const double strength : {1.0, 0.75, 0.5, 0.25, 0.0}) {
    constexpr double kSteps = 255;
    std::vector<float> factors = with_strength(strength);
    double found = 0;
    for (const Node* layer : readers) {
      found += LayerNoise(*layer, importance[placement.SiteOf(layer)], stats, factors,
                          (high - low) / kSteps);
    }
    if (!(found < least)) break;
    least = found;
    best = std::move(factors);
  }
  return best;
}

}  // namespace

ByChannel Importance(const Graph& prepared, const Placement& placement,
                     const std::vector<ChannelStats>& stats) {
  absl::flat_hash_map<const Node*, Powers> all;
  for (const Node* node : placement.judged) all[node].assign(Channels(node->type()), 1);
  ByChannel importance(placement.sites.size());
  std::vector<const Node*> nodes = AllNodes(prepared);
  std::ranges::reverse(nodes);
  for (const Node* node : nodes) {
    if (node->types().empty() || node->type().elements() == 0 || node->inputs().empty()) continue;
    Powers powers = std::move(all[node]);
    if (powers.empty() || !std::isnormal(Mean(powers))) powers.assign(Channels(node->type()), 1);
    if (const int site = placement.SiteOf(node); site >= 0 && stats[site].count > 0) {
      constexpr double kLeastShare = 1e-6, kLeastFree = 0.01;
      const double mean = Mean(powers);
      for (size_t c = 0; c < powers.size(); ++c) {
        importance[site].push_back(static_cast<float>(std::max(powers[c] / mean, kLeastShare)));
        powers[c] *=
            std::max(stats[site].free[c] / static_cast<double>(stats[site].count), kLeastFree);
      }
    }
    PassBack(*node, powers, all);
  }
  return importance;
}

ByChannel ChooseFactors(const Placement& placement, const std::vector<ChannelStats>& stats,
                        const ByChannel& importance, const Equalization& equalization) {
  const std::vector<Site>& sites = placement.sites;
  std::vector<int64_t> firsts = {0};  // All channels are numbered in one series.
  for (const Site& site : sites) firsts.push_back(firsts.back() + Channels(site.node->type()));
  DisjointSets linked(firsts.back());
  for (size_t i = 0; i < sites.size(); ++i) {
    const Node& node = *sites[i].node;
    const Role role = placement.RoleOf(&node);
    if (role != Role::kMove && role != Role::kArithmetic) continue;
    for (const ChannelLink& link : ChannelLinks(node)) {
      linked.Join(firsts[i] + link.to,
                  firsts[placement.SiteOf(node.input(link.operand).node)] + link.from);
    }
  }
  std::vector<bool> in_table(sites.size());
  for (size_t i = 0; i < placement.tables.size(); ++i) {
    if (!equalization.float_tables[i])
      in_table[placement.tables[i].first] = in_table[placement.tables[i].second] = true;
  }
  std::vector<float> shared(firsts.back());
  for (size_t i = 0; i < sites.size(); ++i) {
    const bool free =
        !sites[i].keeps_units && !sites[i].visible && !in_table[i] && stats[i].count > 0;
    if (free && placement.RoleOf(sites[i].node) == Role::kMove) continue;
    const std::vector<float> wanted =
        free ? WantedFactors(placement, i, stats[i], importance, equalization.spare_noise[i])
             : std::vector<float>(firsts[i + 1] - firsts[i], 1);
    for (int64_t c = 0; c < std::ssize(wanted); ++c) {
      float& factor = shared[linked.Find(firsts[i] + c)];
      factor = std::max(factor, wanted[c]);
    }
  }
  ByChannel factors(sites.size());
  for (size_t i = 0; i < sites.size(); ++i) {
    for (int64_t c = firsts[i]; c < firsts[i + 1]; ++c) {
      // A channel that only padding fills wants none.
      const float factor = shared[linked.Find(c)];
      factors[i].push_back(factor > 0 ? factor : 1);
    }
    if (std::ranges::min(factors[i]) == 1) factors[i].clear();
  }
  return factors;
}

}  // namespace aotc
