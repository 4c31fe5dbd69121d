// TFLite's sparse layout: the axes are cut into blocks and reordered, and each of the resulting
// levels is either dense or compressed as in CSR.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_SPARSITY_H_
#define AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_SPARSITY_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/import/tflite/model_file.h"
#include "compiler/ir/types.h"

namespace aotc::tflite_import {

// Where each stored value belongs in the dense tensor. The buffer holds `stored` values.
absl::StatusOr<std::vector<int32_t>> StoredPositions(const tflite::SparsityParameters& sparsity,
                                                     const Shape& shape, int64_t stored);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_SPARSITY_H_
