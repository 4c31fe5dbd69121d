#include "compiler/ops/binary_coded.h"

#include <numeric>

#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/convolution.h"
#include "compiler/ops/movement.h"

namespace aotc {

void BinaryCode::Fields(FieldVisitor& visit) {
  visit("depth", &depth);
  visit("cluster_rows", &cluster_rows);
  visit("cluster_planes", &cluster_planes);
}

absl::Status BinaryCode::Check(const TensorType& signs, const TensorType& scales) const {
  const int64_t planes = scales.elements();
  bool legal = depth >= 1 && depth <= kMaxTensorBytes && !cluster_rows.empty() &&
               cluster_rows.size() == cluster_planes.size();
  int64_t counted = 0;
  for (size_t i = 0; legal && i < cluster_rows.size(); ++i) {
    legal = cluster_rows[i] >= 1 && cluster_rows[i] <= planes - counted && cluster_planes[i] >= 1 &&
            cluster_planes[i] <= kMaxPlanes;
    if (legal) counted += cluster_rows[i] * cluster_planes[i];
  }
  if (!legal || scales != TensorType{{}, {counted}} ||
      signs != TensorType{{DType::kI32}, {counted, words()}}) {
    return Invalid("the signs ", ToString(signs), " and scales ", ToString(scales),
                   " do not match the code's depth and clusters");
  }
  return Validate({{}, {rows(), depth}});
}

int64_t BinaryCode::rows() const {
  return std::accumulate(cluster_rows.begin(), cluster_rows.end(), int64_t{0});
}

std::vector<int64_t> BinaryCode::FirstPlanes() const {
  std::vector<int64_t> first = {0};
  for (size_t i = 0; i < cluster_rows.size(); ++i) {
    for (int64_t row = 0; row < cluster_rows[i]; ++row) {
      first.push_back(first.back() + cluster_planes[i]);
    }
  }
  return first;
}

Tensor BinaryCode::Decode(const Tensor& signs, const Tensor& scales) const {
  const std::vector<int64_t> first = FirstPlanes();
  Tensor matrix({{}, {rows(), depth}});
  float* values = matrix.mutable_data<float>().data();
  for (size_t row = 0; row + 1 < first.size(); ++row, values += depth) {
    for (int64_t plane = first[row]; plane < first[row + 1]; ++plane) {
      const float terms[] = {-scales.data<float>()[plane], scales.data<float>()[plane]};
      for (int64_t k = 0; k < depth; ++k) values[k] += terms[IsPositive(signs, plane, k) ? 1 : 0];
    }
  }
  return matrix;
}

void CodedDense::Fields(FieldVisitor& visit) {
  code.Fields(visit);
  output.Fields(visit);
}

absl::StatusOr<TensorType> CodedDense::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 4));
  AOTC_RETURN_IF_ERROR(code.Check(in[1], in[2]));
  return Dense{output}.Infer({in[0], {{}, {code.rows(), code.depth}}, in[3]});
}

void CodedDense::Evaluate(InputTensors in, Tensor& out) const {
  Dense{output}.Evaluate({in[0], code.Decode(in[1], in[2]), in[3]}, out);
}

int64_t CodedDense::Macs(InputTypes /*in*/, const TensorType& out) const {
  return out.elements() * code.depth;
}

void CodedGather::Fields(FieldVisitor& visit) {
  code.Fields(visit);
  visit("columns", &columns);
}

absl::StatusOr<TensorType> CodedGather::Infer(InputTypes in) const {
  AOTC_RETURN_IF_ERROR(CheckInputs(in, 3));
  AOTC_RETURN_IF_ERROR(code.Check(in[1], in[2]));
  const Shape table = columns ? Shape{code.depth, code.rows()} : Shape{code.rows(), code.depth};
  return Gather{}.Infer({{{}, table}, in[0]});
}

void CodedGather::Evaluate(InputTensors in, Tensor& out) const {
  const Tensor matrix = code.Decode(in[1], in[2]);
  Gather{}.Evaluate({columns ? Transposed(matrix, {1, 0}) : matrix, in[0]}, out);
}

}  // namespace aotc
