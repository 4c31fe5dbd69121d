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

std::string_view TunedChoice(const ConvProblem& problem, const Lowering& lowering) {
  const Tuning& tuning = lowering.options().tuning;
  const auto found = tuning.empty() ? tuning.end() : tuning.find(TuningKey(problem));
  return found == tuning.end() ? std::string_view() : found->second;
}

void AddBestCandidate(const ConvProblem& problem, Candidates candidates, Lowering& lowering) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.cycles < b.cycles; });
  const std::string_view tuned = TunedChoice(problem, lowering);
  auto chosen = std::find_if(candidates.begin(), candidates.end(),
                             [&](const Candidate& candidate) { return candidate.name == tuned; });
  if (chosen == candidates.end()) chosen = candidates.begin();

  Layer& layer = chosen->add();
  if (layer.kernel.empty()) layer.kernel = chosen->name;
  layer.tuning_key = TuningKey(problem);
  for (const Candidate& candidate : candidates) {
    if (layer.candidates.size() == kMostTuned ||
        candidate.cycles > kHopelessRatio * candidates[0].cycles)
      break;
    layer.candidates.push_back(candidate.name);
  }
}

}  // namespace aotc::codegen
