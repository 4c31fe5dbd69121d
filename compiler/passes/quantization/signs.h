// A quantized u8 and the i8 that holds the same real values.
#ifndef AOTC_COMPILER_PASSES_QUANTIZATION_SIGNS_H_
#define AOTC_COMPILER_PASSES_QUANTIZATION_SIGNS_H_

#include <cstdint>

#include "compiler/ir/tensor.h"

namespace aotc {

inline constexpr int kSignOffset = 128;

inline bool IsUnsigned(const ElementType& element) {
  return element.dtype == DType::kU8 && element.quantized();
}

// The type that holds the same real values as a quantized u8. Any other type stays.
inline ElementType Signed(ElementType element) {
  if (IsUnsigned(element)) {
    element.dtype = DType::kI8;
    element.quantization.zero_point -= kSignOffset;
  }
  return element;
}

inline Tensor Signed(const Tensor& tensor) {
  if (!IsUnsigned(tensor.type().element)) return tensor;
  Tensor result = tensor.WithType({Signed(tensor.type().element), tensor.shape()});
  for (uint8_t& byte : result.mutable_data<uint8_t>()) byte ^= kSignOffset;
  return result;
}

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_QUANTIZATION_SIGNS_H_
