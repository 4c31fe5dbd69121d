#include "compiler/driver/execute/random_samples.h"

#include "compiler/eval/varied_inputs.h"

namespace aotc {

Samples RandomSamples(const std::vector<Port>& ports, int runs, uint32_t seed) {
  Samples samples(runs);
  for (std::vector<Tensor>& sample : samples) {
    for (const Port& port : ports) sample.push_back(RandomTensor(port.type, seed++));
  }
  return samples;
}

Samples TestSamples(const Graph& graph, const Target& target, int runs, uint32_t seed) {
  // Half precision has neither the digits nor the range for the later patterns.
  const int patterns = target.Has(kFp16) ? static_cast<int>(InputPattern::kOffset) : kInputPatterns;
  return VariedInputs(graph, runs, seed, patterns);
}

}  // namespace aotc
