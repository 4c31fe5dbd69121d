// Lowers the ops that are sums of products.
#ifndef AOTC_CODEGEN_LOWER_CONV_CONVOLUTION_H_
#define AOTC_CODEGEN_LOWER_CONV_CONVOLUTION_H_

#include "absl/status/status.h"
#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

// `add` is null, or an addition of the node's result and a residual.
absl::Status LowerSumOfProducts(const Node& node, const Node* add, Lowering& lowering);

// The plain int32 sums of `rows` rows of `input` by an int8 matrix. Its input and output are in no
// buffer yet.
ConvProblem SumsProblem(Value input, Value filter, int64_t rows, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_CONVOLUTION_H_
