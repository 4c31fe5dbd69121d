// Ops on 4-bit integers. The graph holds them as i8, of which these ops read the low four bits.
#ifndef AOTC_COMPILER_OPS_INT4_H_
#define AOTC_COMPILER_OPS_INT4_H_

#include <cstdint>
#include <string_view>

#include "compiler/ir/op.h"
#include "compiler/ops/numerics/quantized_math.h"

namespace aotc {

// The signed value of the low four bits.
constexpr int8_t LowInt4(int bits) { return static_cast<int8_t>(((bits & 15) ^ 8) - 8); }

// n values of i8 give plain u8 [ceil(n / 2)]. Each byte fills from its low end, and then with zero.
struct PackInt4 {
  static constexpr std::string_view kName = "pack_int4";

  void Fields(FieldVisitor& /*visit*/) {}
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// The reverse.
struct UnpackInt4 {
  static constexpr std::string_view kName = "unpack_int4";
  TensorType type;

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
};

// (x f32 [..., depth], filter plain i8 [channels, depth], scales f32 [channels, blocks], bias f32):
// a Dense with dynamic range, in which each block of a filter's row has its own scale.
struct BlockwiseDense {
  static constexpr std::string_view kName = "blockwise_dense";
  ResultSpec output = {};

  static bool TakesBlock(int64_t size) { return size >= 8 && size <= 1 << 16 && size % 8 == 0; }

  void Fields(FieldVisitor& visit);
  absl::StatusOr<TensorType> Infer(InputTypes in) const;
  void Evaluate(InputTensors in, Tensor& out) const;
  int64_t Macs(InputTypes in, const TensorType& out) const;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_OPS_INT4_H_
