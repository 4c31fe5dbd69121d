#include "compiler/driver/random_samples.h"

namespace aotc {

Samples RandomSamples(const std::vector<Port>& ports, int runs, uint32_t seed) {
  Samples samples(runs);
  for (std::vector<Tensor>& sample : samples) {
    for (const Port& port : ports) sample.push_back(RandomTensor(port.type, seed++));
  }
  return samples;
}

}  // namespace aotc
