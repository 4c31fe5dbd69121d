// A dense row-major value. Copies share their bytes until one is written.
#ifndef AOTC_COMPILER_IR_TENSOR_H_
#define AOTC_COMPILER_IR_TENSOR_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "compiler/ir/types.h"

namespace aotc {

class Tensor {
 public:
  Tensor();                                         // An f32 scalar zero.
  explicit Tensor(TensorType type);                 // All bytes zero.
  Tensor(TensorType type, std::string_view bytes);  // Copies; the size must match.

  // Stored values, one for each element or one for all.
  static Tensor Of(TensorType type, absl::Span<const double> stored);

  const TensorType& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }
  int64_t size() const { return type_.elements(); }

  std::string_view bytes() const { return *bytes_; }
  char* mutable_bytes();

  template <typename T>
  absl::Span<const T> data() const {
    return {reinterpret_cast<const T*>(bytes_->data()), bytes_->size() / sizeof(T)};
  }
  template <typename T>
  absl::Span<T> mutable_data() {
    return {reinterpret_cast<T*>(mutable_bytes()), bytes_->size() / sizeof(T)};
  }

  // Element access for any real dtype, by flat index.
  double Stored(int64_t index) const;
  int64_t Integer(int64_t index) const;  // Exact for i64.
  double Real(int64_t index) const;      // Dequantized, per channel where the type says so.
  void SetStored(int64_t index, double value);
  void SetInteger(int64_t index, int64_t value);

  std::vector<int64_t> Integers() const;            // Every element, as stored.
  void SetIntegers(absl::Span<const int64_t> all);  // Wraps, as SetInteger does.

  Tensor WithType(TensorType type) const;  // The same bytes.
  bool IsSplat() const;                    // Not empty, and all elements are the same.
  bool operator==(const Tensor& other) const;

 private:
  TensorType type_;
  std::shared_ptr<std::string> bytes_;
};

// Calls `visit` with a zero of the C++ type that stores `dtype`. A c64 counts as two floats,
// and an f16 is its bits.
template <typename Visitor>
decltype(auto) WithStorageType(DType dtype, Visitor&& visit) {
  switch (dtype) {
    case DType::kI8:
      return visit(int8_t{});
    case DType::kU8:
    case DType::kBool:
      return visit(uint8_t{});
    case DType::kI16:
    case DType::kF16:
      return visit(int16_t{});
    case DType::kI32:
      return visit(int32_t{});
    case DType::kI64:
      return visit(int64_t{});
    default:
      return visit(float{});
  }
}

// Rounds toward zero into the range of an integer dtype. NaN gives zero.
int64_t Saturate(double value, DType dtype);

// Values that suit the type: floats in [-1, 1), the whole range of 8- and 16-bit integers, and
// small non-negative wider integers. The same on every platform.
Tensor RandomTensor(const TensorType& type, uint32_t seed);

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_TENSOR_H_
