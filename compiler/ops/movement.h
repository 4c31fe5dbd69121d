// Ops that move elements and never change one: inputs and result share an element type, so any of
// them may become a view. Importers add a Convert where the source op also requantizes.
#ifndef AOTC_COMPILER_OPS_MOVEMENT_H_
#define AOTC_COMPILER_OPS_MOVEMENT_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"

namespace aotc {

struct Reshape {
  static constexpr std::string_view kName = "reshape";
  Shape shape;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// Axis i of the result is axis permutation[i] of the input.
struct Transpose {
  static constexpr std::string_view kName = "transpose";
  std::vector<int64_t> permutation;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// Along each axis, element i of the result is begin + i * step. A negative step reverses.
struct Slice {
  static constexpr std::string_view kName = "slice";
  std::vector<int64_t> begin;
  Shape shape;
  std::vector<int64_t> step = {};  // Empty: all ones.

  int64_t Step(int axis) const { return step.empty() ? 1 : step[axis]; }

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

struct Concat {
  static constexpr std::string_view kName = "concat";
  int64_t axis = 0;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

enum class PadMode { kConstant, kReflect, kSymmetric };

struct Pad {
  static constexpr std::string_view kName = "pad";
  std::vector<Padding> amounts;  // One for each axis; none is negative.
  PadMode mode = PadMode::kConstant;
  double value = 0;  // As stored: the zero point is real zero.

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// Repeats axes of extent 1. The rank stays.
struct Broadcast {
  static constexpr std::string_view kName = "broadcast";
  Shape shape;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// (x, i32 or i64 indices), as in TensorFlow. An index out of range is clamped into it.
struct Gather {
  static constexpr std::string_view kName = "gather";
  int64_t axis = 0;
  int64_t batch_dims = 0;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// (x, update, i32 start [rank]) gives x with the update written at `start`, which is first clamped
// so that the update fits. The result should take x's place in memory when x is not needed again.
struct DynamicUpdateSlice {
  static constexpr std::string_view kName = "dynamic_update_slice";

  void Fields(FieldVisitor& /*visit*/) {}
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// The same bytes as another element type: a view like Reshape, and the only op here that changes
// the type. A narrower type adds a last axis, and a wider one takes it away.
struct Bitcast {
  static constexpr std::string_view kName = "bitcast";
  ElementType type;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_MOVEMENT_H_
