// Turns the file's tensors into types and constants.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_TENSORS_H_
#define AOTC_COMPILER_IMPORT_TFLITE_TENSORS_H_

#include <algorithm>
#include <string>

#include "absl/status/statusor.h"
#include "compiler/import/tflite/model_file.h"
#include "compiler/ir/tensor.h"

namespace aotc::tflite_import {

// The type that the file gives, with unknown extents as 1. Narrow constants are widened, and wide
// integer constants lose their quantization, since a bias is in units of its op's sum.
absl::StatusOr<TensorType> DeclaredType(const tflite::ModelFile& file,
                                        const tflite::Tensor& tensor);

// The shape that the file gives, with -1 for each unknown extent.
Shape DeclaredExtents(const tflite::Tensor& tensor);

inline bool IsOpen(const Shape& extents) {
  return std::any_of(extents.begin(), extents.end(), [](int64_t extent) { return extent < 0; });
}

bool IsWidened(const tflite::Tensor& tensor);  // Whether it is held in a wider type.

// "f32[1,?,3]" or "string[1]", for any tensor.
std::string DeclaredTypeText(const tflite::Tensor& tensor);

// A flag can name any tensor by its number, as in "%12".
std::string NumberedName(int64_t index);
std::string TypableName(const std::string& name,
                        int64_t index);  // The name, if a flag can hold it.

// Converters give a scale of 0 to weights that are all zero, and to integers that are not
// quantized. Such a tensor is declared as plain integers. A channel with that scale gets this one
// instead, which makes its bias vanish in an integer sum, and its weights become zeros.
inline constexpr float kVanishingScale = 0x1p-64F;
bool HasZeroScale(const tflite::Tensor& tensor);

// Whether only a constant may have this type.
bool IsOnlyForWeights(const tflite::Tensor& tensor);

// Null unless it is quantized in blocks.
inline const tflite::BlockwiseQuantization* BlockwiseDetails(const tflite::Tensor& tensor) {
  return tensor.quantization() ? tensor.quantization()->details_as_BlockwiseQuantization()
                               : nullptr;
}

// Whether it is quantized in a way that the graph's types cannot hold: in blocks, or with a zero
// point for each channel. Its declared type is then that of the plain integers.
bool HasBlocks(const tflite::Tensor& tensor);

// Whether the file holds the tensor's value, as it does for one with no elements.
bool IsConstant(const tflite::ModelFile& file, const tflite::Tensor& tensor);

// For messages: "FLOAT16", or "INT4 with blocks or several zero points".
std::string TypeName(const tflite::Tensor& tensor);

// Dense, and of the declared type.
absl::StatusOr<Tensor> ReadConstant(const tflite::ModelFile& file, const tflite::Tensor& tensor);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_TENSORS_H_
