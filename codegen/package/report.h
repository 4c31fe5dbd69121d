// What a compilation cost and did, for programs and for people.
#ifndef AOTC_CODEGEN_PACKAGE_REPORT_H_
#define AOTC_CODEGEN_PACKAGE_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "codegen/generated_model.h"
#include "codegen/options.h"
#include "codegen/package/files.h"
#include "compiler/ir/graph.h"

namespace aotc {

struct FiredRewrite {
  std::string name;
  std::string summary;
  int64_t times = 0;
};

// What was compiled, and how. It names no folder, so that it is the same on every machine.
struct Origin {
  std::string file;
  std::vector<std::string> flags;  // As the words of a command.
};

// The caller's input and output buffers together.
int64_t IoBytes(const GeneratedModel& model);
// Those, the arena and the state.
int64_t TotalRamBytes(const GeneratedModel& model);

// With those of its variants.
int64_t WeightBytes(const GeneratedModel& model);

// report.json and report.html. `graph` is what the model was generated from, and `code_bytes` is
// empty unless a compiler has measured it.
Files ReportFiles(const GeneratedModel& model, const CodegenOptions& options, const Graph& graph,
                  const std::vector<FiredRewrite>& rewrites, const Origin& origin,
                  std::optional<int64_t> code_bytes);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_REPORT_H_
