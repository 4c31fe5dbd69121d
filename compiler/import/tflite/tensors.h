// Turns the file's tensors into types and constants.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_TENSORS_H_
#define AOTC_COMPILER_IMPORT_TFLITE_TENSORS_H_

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
