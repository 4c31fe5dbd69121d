#include "codegen/lower/candidates.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace aotc::codegen {
namespace {

constexpr size_t kMostTuned = 8;
constexpr double kHopelessRatio = 2;

// Tuning files hold these, so the same problem must always get the same one.
std::string TuningKey(const ConvProblem& problem) {
  const Window2D& window = problem.window;
  const auto pair = [&](std::string_view prefix, int64_t WindowAxis::*field) {
    if (window.rows.*field == 1 && window.cols.*field == 1) return std::string();
    return absl::StrCat(prefix, window.rows.*field, "x", window.cols.*field);
  };
  return absl::StrCat(Name(problem.input.dtype), ":", absl::StrJoin(problem.input.shape, "x"), ":",
                      absl::StrJoin(problem.output.shape, "x"), pair(":window", &WindowAxis::size),
                      pair(":stride", &WindowAxis::stride),
                      pair(":dilation", &WindowAxis::dilation),
                      problem.groups > 1 ? absl::StrCat(":groups", problem.groups) : "",
                      problem.residual ? ":add" : "");
}

}  // namespace

void AddBestCandidate(const ConvProblem& problem, Candidates candidates, Lowering& lowering) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.cycles < b.cycles; });
  const std::string key = TuningKey(problem);
  const auto tuned = lowering.options().tuning.find(key);
  auto chosen = std::find_if(candidates.begin(), candidates.end(), [&](const Candidate& candidate) {
    return tuned != lowering.options().tuning.end() && candidate.name == tuned->second;
  });
  if (chosen == candidates.end()) chosen = candidates.begin();

  Layer& layer = chosen->add();
  if (layer.kernel.empty()) layer.kernel = chosen->name;
  layer.tuning_key = key;
  for (const Candidate& candidate : candidates) {
    if (layer.candidates.size() == kMostTuned ||
        candidate.cycles > kHopelessRatio * candidates[0].cycles)
      break;
    layer.candidates.push_back(candidate.name);
  }
}

}  // namespace aotc::codegen
