#include "compiler/import/tflite/weights/binary_codes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "compiler/import/tflite/scope.h"
#include "compiler/ops/common/checks.h"
#include "compiler/ops/common/values.h"

namespace aotc::tflite_import {
namespace {

// The first output is a constant of these, and then -kMark. The real outputs follow it, and then a
// bundle of outputs for each coded matrix.
enum Header { kOpening, kVersion, kRealOutputs, kBundleSize, kHeaderSize };
constexpr int64_t kMark = -1'999'999'973;

enum Bundle { kByRows, kScales, kSigns, kClusters, kClusterRows, kClusterPlanes, kFloats, kNeeded };

// The format leaves these choices to the runtime, so the float weights must decide them.
enum Convention { kPlaneByPlane = 1, kHighBitFirst = 2, kSetIsNegative = 4, kConventions = 8 };

uint32_t Reversed(uint32_t word) {
  uint32_t reversed = 0;
  for (int bit = 0; bit < 32; ++bit) reversed |= ((word >> bit) & 1) << (31 - bit);
  return reversed;
}

// Rewrites signs and scales that follow a convention as BinaryCode has them. Returns false as soon
// as they differ from `floats` by more than rounding.
bool Translate(int convention, const BinaryCode& code, const std::vector<Tensor>& bundle,
               const float* floats, Tensor& signs, Tensor& scales) {
  const absl::Span<uint32_t> words = signs.mutable_data<uint32_t>();
  const absl::Span<float> factors = scales.mutable_data<float>();
  int64_t plane = 0;
  for (size_t cluster = 0; cluster < code.cluster_rows.size(); ++cluster) {
    const int64_t rows = code.cluster_rows[cluster], planes = code.cluster_planes[cluster];
    for (int64_t row = 0, start = plane; row < rows; ++row) {
      std::vector<double> errors(floats, floats + code.depth);
      floats += code.depth;
      double tolerance = 0;
      for (int64_t i = 0; i < planes; ++i, ++plane) {
        const int64_t source = (convention & kPlaneByPlane) != 0 ? start + i * rows + row : plane;
        factors[plane] = bundle[kScales].data<float>()[source];
        for (int64_t w = 0; w < code.words(); ++w) {
          uint32_t word = bundle[kSigns].data<uint32_t>()[source * code.words() + w];
          if ((convention & kHighBitFirst) != 0) word = Reversed(word);
          words[plane * code.words() + w] = (convention & kSetIsNegative) != 0 ? ~word : word;
        }
        const float terms[] = {-factors[plane], factors[plane]};
        for (int64_t k = 0; k < code.depth; ++k) {
          errors[k] -= terms[code.IsPositive(signs, plane, k) ? 1 : 0];
        }
        tolerance += 1e-6 * std::abs(factors[plane]);
      }
      const auto small = [&](double error) { return std::abs(error) <= tolerance; };
      if (!std::isfinite(tolerance) || !std::all_of(errors.begin(), errors.end(), small))
        return false;
    }
  }
  return true;
}

// Old converters left a RESHAPE between a constant and its output.
const Tensor* ConstantOutput(Scope& scope, const std::map<int64_t, int64_t>& reshaped,
                             int64_t index) {
  if (reshaped.contains(index)) index = reshaped.at(index);
  if (scope.session().file.Data(scope.tensor(index)).empty()) return nullptr;
  return scope.Get(index).constant();
}

std::map<int64_t, int64_t> ReshapeSources(Scope& scope) {
  std::map<int64_t, int64_t> sources;
  for (int i = 0; i < tflite::Count(scope.subgraph().operators()); ++i) {
    const tflite::Operator& op = *scope.subgraph().operators()->Get(i);
    if (scope.session().file.Code(op) == tflite::BuiltinOperator::RESHAPE &&
        tflite::Count(op.inputs()) > 0 && tflite::Count(op.outputs()) == 1 &&
        op.inputs()->Get(0) != tflite::kAbsent) {
      sources[op.outputs()->Get(0)] = op.inputs()->Get(0);
    }
  }
  return sources;
}

}  // namespace

Range BinaryCodes::Read(Scope& scope, const std::vector<int64_t>& outputs) {
  const Range all = {0, std::ssize(outputs)};
  if (outputs.empty() || scope.tensor(outputs[0]).type() != tflite::TensorType::INT32) return all;
  const Tensor* header = ConstantOutput(scope, {}, outputs[0]);
  if (header == nullptr || header->size() <= kHeaderSize || header->Integer(kOpening) != kMark ||
      header->Integer(header->size() - 1) != -kMark || header->Integer(kVersion) != 1 ||
      header->Integer(kRealOutputs) < 1 || header->Integer(kRealOutputs) >= all.end) {
    return all;
  }
  const Range real = {1, 1 + header->Integer(kRealOutputs)};
  const int64_t size = header->Integer(kBundleSize);
  const std::map<int64_t, int64_t> reshaped = ReshapeSources(scope);
  int64_t found = 0, used = 0;
  for (int64_t first = real.end; size >= kNeeded && first + size <= all.end; first += size) {
    std::vector<Tensor> bundle;
    for (int64_t i = first; i < first + kNeeded; ++i) {
      if (const Tensor* part = ConstantOutput(scope, reshaped, outputs[i])) bundle.push_back(*part);
    }
    ++found;
    used += bundle.size() == kNeeded && Add(scope.builder(), bundle) ? 1 : 0;
  }
  std::string note = "the outputs that hold binary-coded weights are left out";
  if (used < found) {
    absl::StrAppend(&note, "; ", found - used, " of the ", found, " codes do not give the model's ",
                    "float weights, so those stay floats");
  }
  scope.session().notes.insert(note);
  return real;
}

bool BinaryCodes::Add(GraphBuilder& b, const std::vector<Tensor>& bundle) {
  constexpr DType kTypes[] = {DType::kBool, DType::kF32, DType::kI32, DType::kI32,
                              DType::kI32,  DType::kI32, DType::kF32};
  for (int i = 0; i < kNeeded; ++i) {
    if (bundle[i].type().dtype() != kTypes[i] || bundle[i].size() == 0) return false;
    if (!b.Spend(bundle[i].type().bytes())) return false;
  }
  // The tools may have put a number at the end of a list, to make it unique.
  const int64_t clusters = bundle[kClusters].Integer(0);
  if (clusters > std::min(bundle[kClusterRows].size(), bundle[kClusterPlanes].size())) return false;
  BinaryCode code;
  for (int64_t i = 0; i < clusters; ++i) {
    code.cluster_rows.push_back(bundle[kClusterRows].Integer(i));
    code.cluster_planes.push_back(bundle[kClusterPlanes].Integer(i));
  }
  const int64_t rows = code.rows();
  if (rows < 1 || bundle[kFloats].size() % rows != 0) return false;
  code.depth = bundle[kFloats].size() / rows;
  Tensor signs = bundle[kSigns], scales = bundle[kScales].WithType({{}, {bundle[kScales].size()}});
  if (!code.Check(signs.type(), scales.type()).ok()) return false;

  const bool by_rows = bundle[kByRows].Integer(0) != 0;
  Tensor floats =
      bundle[kFloats].WithType({{}, by_rows ? Shape{rows, code.depth} : Shape{code.depth, rows}});
  Tensor transposed = Transposed(floats, {1, 0});
  if (!by_rows) std::swap(floats, transposed);
  for (int convention = 0; convention < kConventions; ++convention) {
    if (!Translate(convention, code, bundle, floats.data<float>().data(), signs, scales)) continue;
    // Copies of a tensor share its bytes, so the keys stay valid.
    by_floats_.emplace(floats.bytes(), Matrix{code, signs, scales, floats});
    by_floats_.emplace(transposed.bytes(), Matrix{code, signs, scales, transposed, true});
    return true;
  }
  return false;
}

const BinaryCodes::Matrix* BinaryCodes::Find(Value weights) const {
  if (weights.constant() == nullptr) return nullptr;
  for (auto [it, end] = by_floats_.equal_range(weights.constant()->bytes()); it != end; ++it) {
    if (it->second.floats.type() == weights.type()) return &it->second;
  }
  return nullptr;
}

Value BinaryCodes::Dense(GraphBuilder& b, Value x, Value filter, Value bias,
                         const ResultSpec& output) const {
  const Matrix* matrix = Find(filter);
  if (matrix == nullptr || matrix->transposed || !IsFloat(x.type().element)) return {};
  return b.Add(CodedDense{matrix->code, output},
               {x, b.Constant(matrix->signs), b.Constant(matrix->scales), bias});
}

Value BinaryCodes::Gather(GraphBuilder& b, Value table, Value indices, int64_t axis) const {
  const Matrix* matrix = Find(table);
  if (matrix == nullptr || indices.constant() != nullptr) return {};
  const Value slices = b.Add(CodedGather{matrix->code, matrix->transposed == (axis == 0)},
                             {indices, b.Constant(matrix->signs), b.Constant(matrix->scales)});
  if (axis == 0 || !b.ok()) return slices;
  std::vector<int64_t> order(slices.type().rank());
  std::iota(order.begin(), order.end(), -1);
  order[0] = slices.type().rank() - 1;
  return b.Transpose(slices, order);
}

}  // namespace aotc::tflite_import
