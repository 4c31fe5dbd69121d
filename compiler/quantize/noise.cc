#include "compiler/quantize/noise.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/elementwise.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/quantize/channels.h"
#include "compiler/quantize/weights.h"

namespace aotc {
namespace {

Tensor Rounded(const Tensor& tensor, const TensorRecipe& recipe) {
  constexpr float kDropsFraction = 0x1.8p23F;
  const int64_t channels = Channels(tensor.type());
  const ElementType& type = recipe.type;
  const auto low = static_cast<float>(LowestInteger(type.dtype) - type.zero_point());
  const auto high = static_cast<float>(HighestInteger(type.dtype) - type.zero_point());
  std::vector<float> steps(channels), inverses(channels);
  for (int64_t c = 0; c < channels; ++c) {
    steps[c] = type.scale() * recipe.factor(c);
    inverses[c] = 1 / steps[c];
  }
  Tensor rounded = tensor;
  const absl::Span<float> values = rounded.mutable_data<float>();
  for (float* x = values.begin(); x != values.end(); x += channels) {
    for (int64_t c = 0; c < channels; ++c) x[c] = std::min(std::max(x[c] * inverses[c], low), high);
    for (int64_t c = 0; c < channels; ++c)
      x[c] = (x[c] + kDropsFraction - kDropsFraction) * steps[c];
  }
  return rounded;
}

Tensor Saturated(Tensor logits) {
  for (float& x : logits.mutable_data<float>()) x = std::clamp(x, -kMostLogit, kMostLogit);
  return logits;
}

// Of a - b * times
double Power(const Tensor& a, const Tensor& b, float times = 1) {
  constexpr size_t kLanes = 16;
  const absl::Span<const float> x = a.data<float>(), y = b.data<float>();
  std::array<float, kLanes> lanes = {};
  const auto square = [&](size_t i) { return (x[i] - y[i] * times) * (x[i] - y[i] * times); };
  size_t i = 0;
  for (; i + kLanes <= x.size(); i += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += square(i + lane);
  }
  double sum = 0;
  for (; i < x.size(); ++i) sum += square(i);
  for (const float lane : lanes) sum += lane;
  return sum;
}

// The filter and the bias that give the integer layer's sums, in the float model's units.
void SetRoundedWeights(const Node& layer, const TensorRecipe& input, const TensorRecipe& result,
                       Simulator& simulator) {
  auto [codes, bias] = QuantizeLayer(layer, input, result);
  const FilterLayout layout(layer);
  Tensor filter(layer.input(1).type());
  const absl::Span<float> weights = filter.mutable_data<float>();
  for (int64_t o = 0; o < layout.outputs; ++o) {
    const float scale = codes.type().element.quantization.scale(o) * result.factor(o);
    for (int64_t k = 0; k < layout.row(); ++k) {
      const int64_t i = layout.Index(o, k);
      weights[i] = static_cast<float>(codes.data<int8_t>()[i]) * scale /
                   input.factor(layout.FirstInput(o) + k % layout.depth);
    }
    bias.SetStored(o, bias.Stored(o) * result.factor(o));
  }
  simulator.SetWeights(layer, filter, bias);
}

using RecipeOf = absl::FunctionRef<const TensorRecipe*(const Node&)>;

// The results of one float run.
class Trace {
 public:
  absl::Status Record(const Simulator& exact, InputTensors inputs, State& state) {
    return exact.Run(inputs, state, [&](const Node& node, absl::Span<Tensor> results) {
      trips_[&node].push_back(steps_.size());
      steps_.emplace_back(results.begin(), results.end());
    });
  }

  // How many ops run before the node first does.
  size_t StepsBefore(const Node* node) const {
    const auto found = trips_.find(node);
    return found == trips_.end() ? 0 : found->second[0];
  }

  // Runs again with some results rounded, and measures those and the judged ones.
  absl::StatusOr<NoiseByNode> Compare(const Simulator& simulator, InputTensors inputs, State& state,
                                      RecipeOf recipe_of, const Placement& placement,
                                      size_t unchanged_steps = 0) const {
    NoiseByNode noise;
    absl::flat_hash_map<const Node*, size_t> trips_made;
    const auto edit = [&](const Node& node, absl::Span<Tensor> results) {
      const TensorRecipe* recipe = recipe_of(node);
      if (!recipe && std::ranges::count(placement.judged, &node) == 0) return;
      const Tensor unrounded = results[0];
      if (recipe) results[0] = Rounded(unrounded, *recipe);
      const auto trips = trips_.find(&node);
      if (trips == trips_.end() || trips_made[&node] == trips->second.size()) return;
      const int site = placement.SiteOf(&node);
      const auto felt = [&](const Tensor& x) {
        return site >= 0 && placement.sites[site].logistic ? Saturated(x) : x;
      };
      const Tensor exact = felt(steps_[trips->second[trips_made[&node]++]][0]),
                   found = felt(results[0]);
      Noise& sums = noise[&node];
      sums.signal += Power(exact, exact, 0);
      sums.total += Power(found, exact);
      sums.own += Power(found, felt(unrounded));
    };
    AOTC_RETURN_IF_ERROR(simulator.Run(inputs, state, edit, {steps_.data(), unchanged_steps}));
    return noise;
  }

 private:
  std::vector<std::vector<Tensor>> steps_;
  absl::flat_hash_map<const Node*, std::vector<size_t>> trips_;  // A node in a loop has several.
};

void Merge(const NoiseByNode& from, NoiseByNode& into) {
  for (const auto& [node, noise] : from) {
    Noise& sums = into[node];
    sums = {sums.signal + noise.signal, sums.total + noise.total, sums.own + noise.own};
  }
}

// Of one run, in multiplications.
double Work(const Graph& graph) {
  constexpr int64_t kPerElement = 50, kPerNode = 50'000;
  auto each = static_cast<double>(graph.Macs());
  for (const Node* node : AllNodes(graph)) {
    if (node->inputs().empty() || node->types().empty()) continue;
    each += static_cast<double>(kPerNode + kPerElement * node->type().elements());
  }
  return each;
}

int64_t SampleCount(double affordable, double least, double most) {
  return static_cast<int64_t>(std::clamp(affordable, least, most));
}

// A few seconds' worth.
constexpr double kMeasuringWork = 3e10, kSensitivityWork = 6e10;

}  // namespace

double Decibels(double signal, double noise) {
  return noise == 0 ? INFINITY : 10 * std::log10(signal / noise);
}

double WorstSnr(const Placement& placement, const NoiseByNode& noise) {
  double worst = INFINITY;
  for (const Node* node : placement.judged) {
    const auto found = noise.find(node);
    if (found == noise.end() || found->second.signal == 0) continue;
    worst = std::min(worst, Decibels(found->second.signal, found->second.total));
  }
  return worst;
}

absl::StatusOr<NoiseByNode> NoiseMeter::Measure(const std::vector<TensorRecipe>& recipes,
                                                const std::vector<const Node*>& embeddings) const {
  const auto recipe_of = [&](const Node& node) {
    const int site = placement_.SiteOf(&node);
    return site >= 0 && recipes[site].type.quantized() ? &recipes[site] : nullptr;
  };
  Simulator rounded = exact_;
  for (const Node* node : AllNodes(graph_)) {
    if (IsFloatLayer(*node) && recipe_of(*node)) {
      SetRoundedWeights(*node, *recipe_of(*node->input().node), *recipe_of(*node), rounded);
    }
  }
  for (const Node* node : embeddings)
    rounded.SetTable(*node, ResultOf(Convert{}, {QuantizeEmbedding(*node)}));
  NoiseByNode all;
  const auto job = [&](int64_t, InputTensors inputs,
                       std::map<int, State>& states) -> absl::StatusOr<std::function<void()>> {
    Trace trace;
    AOTC_RETURN_IF_ERROR(trace.Record(exact_, inputs, states[0]));
    AOTC_ASSIGN_OR_RETURN(NoiseByNode noise,
                          trace.Compare(rounded, inputs, states[1], recipe_of, placement_));
    return [&all, noise = std::move(noise)] { Merge(noise, all); };
  };
  AOTC_RETURN_IF_ERROR(Sweep(graph_, samples_, SampleCount(kMeasuringWork / Work(graph_), 8, 1024),
                             "Measuring the loss", job));
  return all;
}

double NoiseMeter::AffordableSensitivitySamples() const {
  return kSensitivityWork / Work(graph_) / static_cast<double>(placement_.sites.size());
}

absl::StatusOr<std::vector<double>> NoiseMeter::Sensitivities(
    const std::vector<TensorRecipe>& recipes) const {
  std::vector<int> groups;
  for (int i = 0; i < std::ssize(recipes); ++i) {
    if (placement_.sites[i].group == i && recipes[i].type.quantized()) groups.push_back(i);
  }
  std::vector<NoiseByNode> all(recipes.size());
  const auto job = [&](int64_t, InputTensors inputs,
                       std::map<int, State>& states) -> absl::StatusOr<std::function<void()>> {
    Trace trace;
    AOTC_RETURN_IF_ERROR(trace.Record(exact_, inputs, states[-1]));
    std::vector<NoiseByNode> noise(recipes.size());
    for (const int group : groups) {
      const auto recipe_of = [&](const Node& node) {
        const int site = placement_.SiteOf(&node);
        return site >= 0 && placement_.sites[site].group == group ? &recipes[site] : nullptr;
      };
      const size_t unchanged =
          HasState(graph_) ? 0 : trace.StepsBefore(placement_.sites[group].node);
      AOTC_ASSIGN_OR_RETURN(noise[group], trace.Compare(exact_, inputs, states[group], recipe_of,
                                                        placement_, unchanged));
    }
    return [&all, noise = std::move(noise)] {
      for (size_t i = 0; i < all.size(); ++i) Merge(noise[i], all[i]);
    };
  };
  const int64_t count = SampleCount(AffordableSensitivitySamples(), 2, 64);
  AOTC_RETURN_IF_ERROR(Sweep(graph_, samples_, count, "Finding the sensitive tensors", job));
  std::vector<double> shares(all.size());
  for (const int group : groups) {
    for (const Node* node : placement_.judged) {
      const Noise& noise = all[group][node];
      if (noise.signal > 0) shares[group] += noise.total / noise.signal;
    }
  }
  return shares;
}

}  // namespace aotc
