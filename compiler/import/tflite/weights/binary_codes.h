// Binary-coded weights. Samsung ONE's tools leave the float weights in the nodes, and append the
// codes to the model's outputs.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_BINARY_CODES_H_
#define AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_BINARY_CODES_H_

#include <cstdint>
#include <map>
#include <string_view>
#include <vector>

#include "compiler/ir/window.h"
#include "compiler/ops/binary_coded.h"
#include "compiler/ops/common/builder.h"

namespace aotc::tflite_import {

class Scope;

class BinaryCodes {
 public:
  // Takes the codes from among a model's output tensors, and returns the range of the real outputs.
  Range Read(Scope& scope, const std::vector<int64_t>& outputs);

  // These are null unless a code gives the values of the weights.
  Value Dense(GraphBuilder& b, Value x, Value filter, Value bias, const ResultSpec& output) const;
  Value Gather(GraphBuilder& b, Value table, Value indices, int64_t axis) const;

 private:
  struct Matrix {
    BinaryCode code;
    Tensor signs;
    Tensor scales;
    Tensor floats = {};
    bool transposed = false;  // Whether the floats are [depth, rows].
  };

  bool Add(GraphBuilder& b, const std::vector<Tensor>& bundle);
  const Matrix* Find(Value weights) const;

  std::multimap<std::string_view, Matrix> by_floats_;
};

}  // namespace aotc::tflite_import

#endif  // AOTC_COMPILER_IMPORT_TFLITE_WEIGHTS_BINARY_CODES_H_
