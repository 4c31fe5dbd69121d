// Weights that have a scale for each block of elements.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_BLOCKWISE_H_
#define AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_BLOCKWISE_H_

#include <cstdint>

#include "compiler/import/tflite/op_context.h"

namespace aotc::tflite_import {

// Tensor `index`, for which HasBlocks holds, as floats.
Value DequantizeBlocks(Scope& scope, int64_t index, Value stored);

// These keep input 1 at four bits for each weight. They are null unless it is a matrix of int4 or
// int2, without zero points, in blocks along its rows.
Value MatchBlockwiseDense(OpContext& op, Value x, const ResultSpec& output, bool keep_rank);
Value MatchBlockwiseLookup(OpContext& op, Value ids);

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_BLOCKWISE_H_
