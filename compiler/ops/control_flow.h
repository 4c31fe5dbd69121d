// Ops that run other code: a nested graph, or the user's function. A nested graph sees only its own
// inputs, holds no state, and has been through no rewrite when an importer hands it over.
#ifndef AOTC_COMPILER_OPS_CONTROL_FLOW_H_
#define AOTC_COMPILER_OPS_CONTROL_FLOW_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"

namespace aotc {

// The types that a nested graph gives for these inputs, which must be those that it takes.
absl::StatusOr<std::vector<TensorType>> InferCall(const Graph* graph, InputTypes in);

// The node's inputs are the body's inputs on the first trip. The body's outputs replace the leading
// ones, all at once, for the next trip; the others never change. The results are those leading
// values after the last trip. A sequence is read with Gather and written with DynamicUpdateSlice,
// at a counter that is one of the carried values.
struct Loop {
  static constexpr std::string_view kName = "loop";
  static constexpr int64_t kWhileTrue = -1;

  std::shared_ptr<const Graph> body;
  // With kWhileTrue, the first value is one bool that is tested before each trip.
  int64_t trips = kWhileTrue;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;  // One trip's, for kWhileTrue.
};

// (one bool, arguments...). Runs one branch on the arguments. Both have the same types of ports.
struct If {
  static constexpr std::string_view kName = "if";
  std::shared_ptr<const Graph> then_branch;
  std::shared_ptr<const Graph> else_branch;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;  // The dearer branch's.
};

// (one bool). If it is false, the run fails. With no result, the node is never dead.
struct Require {
  static constexpr std::string_view kName = "require";

  void Fields(FieldVisitor& /*visit*/) {}
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
};

// Calls a C function that the user links in, with dense inputs and results that do not overlap.
// The evaluator cannot run it.
struct ExternalCall {
  static constexpr std::string_view kName = "external_call";
  std::string function;  // A C identifier.
  std::string options;   // Any bytes: the op's attributes as the model stores them.
  std::vector<TensorType> results;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_CONTROL_FLOW_H_
