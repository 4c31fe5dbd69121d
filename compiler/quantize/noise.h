// Measures what a recipe loses, by rounding in a float run as the integer model will.
#ifndef AOTC_COMPILER_QUANTIZE_NOISE_H_
#define AOTC_COMPILER_QUANTIZE_NOISE_H_

#include <vector>

#include "absl/status/statusor.h"
#include "compiler/quantize/placement.h"
#include "compiler/quantize/recipe.h"
#include "compiler/quantize/simulator.h"

namespace aotc {

// Sums of squares.
struct Noise {
  double signal = 0;
  double total = 0;  // Against the float model.
  double own = 0;    // From rounding this tensor alone.
};

double Decibels(double signal, double noise);

using NoiseByNode = absl::flat_hash_map<const Node*, Noise>;

// Of the judged tensor that has the most.
double WorstSnr(const Placement& placement, const NoiseByNode& noise);

class NoiseMeter {
 public:
  NoiseMeter(const Graph& prepared, const Placement& placement, const Simulator& exact,
             const SampleSource& samples)
      : graph_(prepared), placement_(placement), exact_(exact), samples_(samples) {}

  // `recipes` has one for each site. A site whose type is f32 stays as it is. `embeddings` are the
  // gathers whose tables are rounded.
  absl::StatusOr<NoiseByNode> Measure(const std::vector<TensorRecipe>& recipes,
                                      const std::vector<const Node*>& embeddings) const;

  // By group: the noise in the judged tensors, relative to their signals, from that group alone.
  absl::StatusOr<std::vector<double>> Sensitivities(const std::vector<TensorRecipe>& recipes) const;
  // On how many samples that takes a few seconds.
  double AffordableSensitivitySamples() const;

 private:
  const Graph& graph_;
  const Placement& placement_;
  const Simulator& exact_;
  const SampleSource& samples_;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_QUANTIZE_NOISE_H_
