#include "compiler/import/tflite/tensors.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "compiler/import/advice.h"
#include "compiler/import/tflite/weights/sparsity.h"
#include "compiler/ir/half.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"

namespace aotc::tflite_import {
namespace {

using FileType = tflite::TensorType;
using tflite::Count;

struct Encoding {
  FileType file_type;
  DType dtype;
  int bits;

  bool widened() const { return bits != ByteSize(dtype) * 8; }
};

constexpr Encoding kEncodings[] = {
    {FileType::FLOAT32, DType::kF32, 32},
    {FileType::INT8, DType::kI8, 8},
    {FileType::UINT8, DType::kU8, 8},
    {FileType::INT16, DType::kI16, 16},
    {FileType::INT32, DType::kI32, 32},
    {FileType::INT64, DType::kI64, 64},
    {FileType::BOOL, DType::kBool, 8},
    {FileType::COMPLEX64, DType::kC64, 64},
    {FileType::FLOAT16, DType::kF32, 16},
    {FileType::BFLOAT16, DType::kF32, 16},
    {FileType::INT4, DType::kI8, 4},
    {FileType::UINT4, DType::kU8, 4},
    {FileType::INT2, DType::kI8, 2},
    // Their bits. See ops/unsigned.h.
    {FileType::UINT32, DType::kI32, 32},
    {FileType::UINT64, DType::kI64, 64},
};

absl::StatusOr<Encoding> EncodingOf(const tflite::Tensor& tensor) {
  for (const Encoding& encoding : kEncodings) {
    if (encoding.file_type == tensor.type()) return encoding;
  }
  const std::string_view name = EnumNameTensorType(tensor.type());
  if (name.empty()) return Invalid("type ", static_cast<int>(tensor.type()), " is unknown");
  return Unsupported("type ", name, " is not supported");
}

absl::StatusOr<Quantization> ReadQuantization(const tflite::QuantizationParameters& parameters,
                                              int rank) {
  if (parameters.details_type() != tflite::QuantizationDetails::NONE) {
    return Unsupported("multi-axis and custom quantization are not supported. ",
                       "Quantize the model per channel or in blocks");
  }
  if (Count(parameters.scale()) == 0) return Quantization{};
  const std::vector<int64_t> zero_points = tflite::Integers(parameters.zero_point());
  const int64_t zero_point = zero_points.empty() ? 0 : zero_points[0];
  if (zero_point != static_cast<int32_t>(zero_point)) {
    return Invalid("zero point ", zero_point, " is out of range");
  }
  Quantization quantization{{parameters.scale()->begin(), parameters.scale()->end()},
                            static_cast<int32_t>(zero_point)};
  std::replace(quantization.scales.begin(), quantization.scales.end(), 0.0F, kVanishingScale);
  // Old converters gave a vector the axis of the filter that it belongs to.
  if (quantization.per_channel() && rank > 1) quantization.axis = parameters.quantized_dimension();
  return quantization;
}

absl::StatusOr<Tensor> Decode(std::string_view data, const Encoding& encoding,
                              const TensorType& type) {
  const int64_t needed = (type.elements() * encoding.bits + 7) / 8;
  if (std::ssize(data) < needed) {
    return Invalid("its buffer has ", data.size(), " bytes, but its shape needs ", needed);
  }
  if (!encoding.widened() && type.dtype() != DType::kBool) {
    return Tensor(type, data.substr(0, needed));
  }
  Tensor result(type);
  if (encoding.bits == 16) {
    const absl::Span<float> values = result.mutable_data<float>();
    for (size_t i = 0; i < values.size(); ++i) {
      uint16_t bits = 0;
      std::memcpy(&bits, data.data() + i * sizeof(bits), sizeof(bits));
      values[i] = encoding.file_type == FileType::FLOAT16
                      ? HalfToFloat(bits)
                      : std::bit_cast<float>(uint32_t{bits} << 16);
    }
    return result;
  }
  // Narrow integers fill each byte from its low end.
  const int range = 1 << encoding.bits;
  const absl::Span<int8_t> values = result.mutable_data<int8_t>();
  for (size_t i = 0; i < values.size(); ++i) {
    const size_t bit = i * encoding.bits;
    int value = (static_cast<uint8_t>(data[bit / 8]) >> (bit % 8)) % range;
    if (type.dtype() == DType::kI8 && value >= range / 2) value -= range;
    if (type.dtype() == DType::kBool) value = std::min(value, 1);
    values[i] = static_cast<int8_t>(value);
  }
  return result;
}

Tensor WithVanishingChannelsZeroed(Tensor weights) {
  const Quantization quantization = weights.type().element.quantization;
  if (!quantization.per_channel() ||
      std::ranges::count(quantization.scales, kVanishingScale) == 0) {
    return weights;
  }
  const AxisSplit split(weights.shape(), quantization.axis);
  for (int64_t i = 0; i < weights.size(); ++i) {
    if (quantization.scale(i / split.inner % split.extent) == kVanishingScale) {
      weights.SetInteger(i, quantization.zero_point);
    }
  }
  return weights;
}

}  // namespace

absl::StatusOr<TensorType> DeclaredType(const tflite::ModelFile& file,
                                        const tflite::Tensor& tensor) {
  AOTC_ASSIGN_OR_RETURN(const Encoding encoding, EncodingOf(tensor));
  if (tensor.external_buffer() != 0) {
    return Unsupported("its data is in another file. Convert the model with its weights inside");
  }
  if (Count(tensor.shape()) > kMaxRank) {
    return Unsupported("it has rank ", Count(tensor.shape()), "; the limit is ", kMaxRank);
  }
  TensorType type{{encoding.dtype}, tflite::Integers(tensor.shape())};
  const bool constant = !file.Data(tensor).empty();
  if (!constant) std::replace(type.shape.begin(), type.shape.end(), -1, 1);
  const bool wide = type.dtype() == DType::kI64 || (type.dtype() == DType::kI32 && constant);
  if (tensor.quantization() != nullptr && IsInteger(type.dtype()) && !wide && !HasBlocks(tensor) &&
      !HasZeroScale(tensor)) {
    AOTC_ASSIGN_OR_RETURN(type.element.quantization,
                          ReadQuantization(*tensor.quantization(), type.rank()));
  }
  AOTC_RETURN_IF_ERROR(Validate(type));
  return type;
}

Shape DeclaredExtents(const tflite::Tensor& tensor) {
  const bool has_signature = Count(tensor.shape_signature()) == Count(tensor.shape());
  return tflite::Integers(has_signature ? tensor.shape_signature() : tensor.shape());
}

bool IsWidened(const tflite::Tensor& tensor) {
  const absl::StatusOr<Encoding> encoding = EncodingOf(tensor);
  return encoding.ok() && encoding->widened();
}

std::string DeclaredTypeText(const tflite::Tensor& tensor) {
  const absl::StatusOr<Encoding> encoding = EncodingOf(tensor);
  const std::string element = encoding.ok() && !encoding->widened()
                                  ? std::string(Name(encoding->dtype))
                                  : absl::AsciiStrToLower(EnumNameTensorType(tensor.type()));
  const int rank = Count(tensor.shape());
  const bool ranked = rank == 0 ? tensor.has_rank() : rank <= kMaxRank;
  return element + (ranked ? ExtentsText(DeclaredExtents(tensor)) : "[...]");
}

std::string NumberedName(int64_t index) { return absl::StrCat("%", index); }

std::string TypableName(const std::string& name, int64_t index) {
  // A comma divides a list, and the others would read as a flag or as a number.
  const bool fits =
      CanBeTyped(name) && !absl::StrContains(name, ',') && name[0] != '-' && name[0] != '%';
  return fits ? name : NumberedName(index);
}

bool HasZeroScale(const tflite::Tensor& tensor) {
  const auto* scales = tensor.quantization() ? tensor.quantization()->scale() : nullptr;
  return Count(scales) == 1 && scales->Get(0) == 0;
}

bool HasBlocks(const tflite::Tensor& tensor) {
  if (BlockwiseDetails(tensor) != nullptr) return true;
  const absl::StatusOr<Encoding> encoding = EncodingOf(tensor);
  if (!tensor.quantization() || !encoding.ok() || !IsInteger(encoding->dtype) ||
      encoding->bits > 16)
    return false;
  const std::vector<int64_t> zero_points = tflite::Integers(tensor.quantization()->zero_point());
  return std::adjacent_find(zero_points.begin(), zero_points.end(), std::not_equal_to()) !=
         zero_points.end();
}

bool IsOnlyForWeights(const tflite::Tensor& tensor) {
  return HasBlocks(tensor) || (IsWidened(tensor) && tensor.type() != FileType::INT4 &&
                               tensor.type() != FileType::FLOAT16);
}

std::string TypeName(const tflite::Tensor& tensor) {
  return absl::StrCat(EnumNameTensorType(tensor.type()),
                      HasBlocks(tensor) ? " with blocks or several zero points" : "");
}

bool IsConstant(const tflite::ModelFile& file, const tflite::Tensor& tensor) {
  const Shape extents = DeclaredExtents(tensor);
  return !file.Data(tensor).empty() || tensor.sparsity() != nullptr ||
         tensor.external_buffer() != 0 || std::count(extents.begin(), extents.end(), 0) > 0;
}

absl::StatusOr<Tensor> ReadConstant(const tflite::ModelFile& file, const tflite::Tensor& tensor) {
  AOTC_ASSIGN_OR_RETURN(const Encoding encoding, EncodingOf(tensor));
  AOTC_ASSIGN_OR_RETURN(const TensorType type, DeclaredType(file, tensor));
  if (tensor.sparsity() == nullptr) {
    AOTC_ASSIGN_OR_RETURN(Tensor dense, Decode(file.Data(tensor), encoding, type));
    return WithVanishingChannelsZeroed(std::move(dense));
  }

  AOTC_ASSIGN_OR_RETURN(const std::vector<int32_t> positions,
                        StoredPositions(*tensor.sparsity(), type.shape,
                                        std::ssize(file.Data(tensor)) * 8 / encoding.bits));
  AOTC_ASSIGN_OR_RETURN(const Tensor stored, Decode(file.Data(tensor), encoding,
                                                    {{type.dtype()}, {std::ssize(positions)}}));
  Tensor dense(type);
  char* const bytes = dense.mutable_bytes();
  const int64_t width = ByteSize(type.dtype());
  for (int64_t i = 0; i < std::ssize(positions); ++i) {
    stored.bytes().copy(bytes + positions[i] * width, width, i * width);
  }
  return WithVanishingChannelsZeroed(std::move(dense));
}

}  // namespace aotc::tflite_import
