// The text that says why a model cannot be compiled.
#ifndef AOTC_COMPILER_DRIVER_REFUSALS_H_
#define AOTC_COMPILER_DRIVER_REFUSALS_H_

#include <string>
#include <vector>

#include "compiler/import/import.h"

namespace aotc {

// Each reason appears once, however many nodes have it.
std::string DescribeRefusals(const std::vector<Refusal>& refusals);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_REFUSALS_H_
