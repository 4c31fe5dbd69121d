// What every importer takes and gives.
#ifndef AOTC_COMPILER_IMPORT_IMPORT_H_
#define AOTC_COMPILER_IMPORT_IMPORT_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "compiler/ir/graph.h"

namespace aotc {

struct ImportOptions {
  std::map<std::string, Shape> input_shapes;
  std::vector<std::string> inputs;                // Tensors to cut the model at; empty for its own.
  std::vector<std::string> outputs;               // Likewise.
  std::string signature;                          // Empty for the first.
  std::map<std::string, std::string> custom_ops;  // Op name to the user's C function.
};

// A source node that aotc cannot compile.
struct Refusal {
  std::string node;
  std::string op;
  std::string reason;  // With the way forward, where there is one.
};

// A model that could be read. With refusals, only the graph's inputs and outputs are reliable.
struct ImportedModel {
  Graph graph;
  std::vector<Refusal> refusals;
  std::vector<std::string> notes;             // Assumptions that the user should hear of.
  std::map<std::string, int64_t> source_ops;  // How often each op appears.
};

// One row of `aotc list ops`.
struct SupportedOp {
  std::string name;
  std::string limits;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_IMPORT_H_
