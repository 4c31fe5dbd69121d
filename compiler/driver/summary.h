// What the commands print about a model.
#ifndef AOTC_COMPILER_DRIVER_SUMMARY_H_
#define AOTC_COMPILER_DRIVER_SUMMARY_H_

#include <optional>
#include <string>

#include "codegen/generated_model.h"
#include "compiler/ir/graph.h"

namespace aotc {

// A table of the graph's inputs and outputs.
std::string DescribePorts(const Graph& graph);

// A table of RAM, flash and MACs.
std::string DescribeCost(const GeneratedModel& model, std::optional<int64_t> code_bytes = {});

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_SUMMARY_H_
