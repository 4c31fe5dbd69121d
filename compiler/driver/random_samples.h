// Seeded inputs, for when the user gives none.
#ifndef AOTC_COMPILER_DRIVER_RANDOM_SAMPLES_H_
#define AOTC_COMPILER_DRIVER_RANDOM_SAMPLES_H_

#include <cstdint>
#include <vector>

#include "compiler/driver/samples.h"

namespace aotc {

Samples RandomSamples(const std::vector<Port>& ports, int runs, uint32_t seed);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_RANDOM_SAMPLES_H_
