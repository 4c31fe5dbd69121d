// The rules that the quantized and fused ops are defined by.
#ifndef AOTC_COMPILER_IMPORT_ONNX_OPS_FLOAT_OPS_H_
#define AOTC_COMPILER_IMPORT_ONNX_OPS_FLOAT_OPS_H_

#include <cstdint>

#include "compiler/import/onnx/node.h"
#include "compiler/import/onnx/ops/windows.h"

namespace aotc::onnx_import {

// These read the node's attributes, but not its inputs. A bias may be absent.
Value Convolve(OnnxNode& node, Value x, Value filter, Value bias);
Value Gemm(OnnxNode& node, Value a, Value weights, Value bias);
Value AveragePooling(OnnxNode& node, Value x);
Value GlobalAverage(GraphBuilder& b, Value x);

Value MatrixProduct(GraphBuilder& b, Value left, Value right);  // As NumPy's matmul.
Value SoftmaxAlong(GraphBuilder& b, Value x, int64_t axis, int64_t opset);
Value GatherFromEitherEnd(GraphBuilder& b, Value x, Value indices, int64_t axis);
Value Norm(GraphBuilder& b, Value input, const Shape& axes, int64_t p);  // It keeps the axes.
// Layer and RMS normalization, before their factors.
Value Standardized(GraphBuilder& b, Value x, const Shape& axes, float epsilon);
Value OverRootMeanSquare(GraphBuilder& b, Value input, const Shape& axes, float epsilon);

// The real values of an input of the node, by the scale and zero point in two others.
Value Dequantized(OnnxNode& node, int input, int scale, int zero);
// `left` has its 8-bit values, scale and zero point. They are multiplied by input 1 of the node,
// whose other inputs these are. The bias may be absent.
Value ScaledProduct(OnnxNode& node, const Values& left, int scale, int zero, int bias);

// Plain 8-bit integers as values of a quantized type with the same dtype.
Value AsQuantized(GraphBuilder& b, Value x, const ElementType& type);

}  // namespace aotc::onnx_import

#endif  // AOTC_COMPILER_IMPORT_ONNX_OPS_FLOAT_OPS_H_
