// Runs a graph on the reference evaluator.
#ifndef AOTC_COMPILER_DRIVER_EXECUTE_REFERENCE_H_
#define AOTC_COMPILER_DRIVER_EXECUTE_REFERENCE_H_

#include <future>

#include "absl/status/statusor.h"
#include "compiler/driver/io/samples.h"

namespace aotc {

// The reference evaluator at work on another thread. The graph and inputs must outlive it.
class ReferenceRun {
 public:
  ReferenceRun(const Graph& graph, const Samples& inputs);
  absl::StatusOr<Samples> Finish();

 private:
  std::future<absl::StatusOr<Samples>> outputs_;
};

absl::StatusOr<Samples> RunReference(const Graph& graph, const Samples& inputs);

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_EXECUTE_REFERENCE_H_
