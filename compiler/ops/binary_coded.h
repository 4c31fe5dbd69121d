// Ops on a float matrix that is stored as a sum of scaled sign matrices, with one bit for each
// sign.
#ifndef AOTC_COMPILER_OPS_BINARY_CODED_H_
#define AOTC_COMPILER_OPS_BINARY_CODED_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "compiler/ir/op.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc {

// A matrix [rows, depth] in two tensors: signs i32 [planes, ceil(depth / 32)] and scales f32
// [planes]. Each row is the sum of its own planes, which are consecutive. In column k a plane gives
// its scale if bit k % 32 of word k / 32 is set, and otherwise the negative of that.
struct BinaryCode {
  static constexpr int64_t kMaxPlanes = 32;  // For one row. More would take more bits than floats.

  int64_t depth = 0;
  // Consecutive rows that have the same number of planes form a cluster.
  std::vector<int64_t> cluster_rows;
  std::vector<int64_t> cluster_planes;

  void Fields(FieldVisitor& visit);
  absl::Status Check(const TensorType& signs, const TensorType& scales) const;

  // These expect a code that has passed the check.
  int64_t words() const { return (depth + 31) / 32; }
  int64_t rows() const;
  std::vector<int64_t> FirstPlanes() const;  // Of each row, and then the number of all planes.
  bool IsPositive(const Tensor& signs, int64_t plane, int64_t column) const {
    return ((signs.data<uint32_t>()[plane * words() + column / 32] >> (column % 32)) & 1) != 0;
  }
  Tensor Decode(const Tensor& signs, const Tensor& scales) const;
};

// (x, signs, scales, bias): a Dense in f32 whose filter is the matrix.
struct CodedDense {
  static constexpr std::string_view kName = "coded_dense";
  BinaryCode code;
  ResultSpec output = {};

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
};

// (i32 or i64 indices, signs, scales) gives a row of the matrix, or a column, for each index, along
// a new last axis. An index out of range is clamped into it.
struct CodedGather {
  static constexpr std::string_view kName = "coded_gather";
  BinaryCode code;
  bool columns = false;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_BINARY_CODED_H_
