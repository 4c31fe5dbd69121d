// How far each element of a model's outputs may be from the reference evaluator's.
//
// Each f32 op may be off by a share of the terms behind its result. What that does to an output
// depends on the model and the input, so it is measured: the graph is evaluated again with noise of
// that kind, and an element's limit follows from the furthest that any of these probes moves it.
#ifndef AOTC_COMPILER_EVAL_ERROR_LIMITS_H_
#define AOTC_COMPILER_EVAL_ERROR_LIMITS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "compiler/ir/graph.h"

namespace aotc {

// By run, then by port. State carries over from each run to the next.
using Samples = std::vector<std::vector<Tensor>>;

// Plain integers and booleans must be equal, unless the rounding of floats decides them.
struct Tolerance {
  double relative = 1e-4;  // For floats.
  int steps = 1;           // For quantized values.
  // Relative to the largest value in the output instead of the terms, with no probes. This is for a
  // graph that cannot be evaluated, or to ask how accurate a whole model is.
  bool of_largest = false;
};

class ErrorLimits {
 public:
  // Starts from the tolerance of each element's own size. `reference` must outlive this.
  ErrorLimits(const Samples& reference, const Tolerance& tolerance);

  // Probes until `found` is within the limits of `expected`, or more probes would not help. Limits
  // only grow, so stopping early changes no verdict. The reference is `graph` on `inputs`.
  absl::Status WidenToCover(const Graph& graph, const Samples& inputs, const Samples& found,
                            const Samples& expected);
  // For results that are not known yet.
  absl::Status Widen(const Graph& graph, const Samples& inputs);

  // One for each element, or two for a complex one.
  const std::vector<float>& of(size_t run, size_t port) const { return limits_[run][port]; }

  // The indices of the elements of `found` that are past their limits.
  std::vector<int64_t> Misses(size_t run, size_t port, const Tensor& found,
                              const Tensor& expected) const;

 private:
  template <typename IsSettled>
  absl::Status Probe(const Graph& graph, const Samples& inputs, IsSettled is_settled);
  void Include(size_t run, size_t port, const Tensor& probed);

  const Samples& reference_;
  Tolerance tolerance_;
  std::vector<std::vector<std::vector<float>>> limits_;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_EVAL_ERROR_LIMITS_H_
