// The ways to compute one convolution. An estimate picks among them, unless tuning has.
#ifndef AOTC_CODEGEN_LOWER_CANDIDATES_H_
#define AOTC_CODEGEN_LOWER_CANDIDATES_H_

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "codegen/lower/conv_problem.h"

namespace aotc::codegen {

struct Candidate {
  std::string name;  // Tuning files hold it, so it must keep its meaning.
  double cycles;
  std::function<Layer&()> add;
};
using Candidates = std::vector<Candidate>;

// The name that the tuning file gives for this problem, or nothing.
std::string_view TunedChoice(const ConvProblem& problem, const Lowering& lowering);

// Adds the layer, and records in it what else could be tried.
void AddBestCandidate(const ConvProblem& problem, Candidates candidates, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CANDIDATES_H_
