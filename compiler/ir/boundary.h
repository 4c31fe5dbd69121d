// The ops through which values enter and leave a graph.
#ifndef AOTC_COMPILER_IR_BOUNDARY_H_
#define AOTC_COMPILER_IR_BOUNDARY_H_

#include <string>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"

namespace aotc {

// The node's name is the input's name.
struct Input {
  static constexpr std::string_view kName = "input";
  TensorType type;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
};

// The node's name is the output's name. Being a node, an output counts as a user of its value.
struct Output {
  static constexpr std::string_view kName = "output";

  void Fields(FieldVisitor& /*visit*/) {}
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
};

struct Constant {
  static constexpr std::string_view kName = "const";
  Tensor value;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// A variable as it stood when the run began, wherever the node sits. At most one for a variable.
struct ReadState {
  static constexpr std::string_view kName = "read_state";
  std::string variable;
  Tensor initial;  // After a reset.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
};

// The value that the next run reads. At most one for a variable.
struct WriteState {
  static constexpr std::string_view kName = "write_state";
  std::string variable;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_BOUNDARY_H_
