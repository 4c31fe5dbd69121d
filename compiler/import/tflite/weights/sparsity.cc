#include "compiler/import/tflite/weights/sparsity.h"

#include <algorithm>
#include <numeric>

#include "compiler/ir/status.h"

namespace aotc::tflite_import {
namespace {

using tflite::Count;
using tflite::Integers;

// A small file must not be able to ask for gigabytes.
constexpr int64_t kMaxSparseElements = int64_t{1} << 26;

absl::Status Damaged(std::string_view what) { return Invalid("its sparse layout has ", what); }

std::vector<int64_t> Indices(tflite::SparseIndexVector kind, const void* table) {
  if (table == nullptr) return {};
  switch (kind) {
    case tflite::SparseIndexVector::Int32Vector:
      return Integers(static_cast<const tflite::Int32Vector*>(table)->values());
    case tflite::SparseIndexVector::Uint16Vector:
      return Integers(static_cast<const tflite::Uint16Vector*>(table)->values());
    case tflite::SparseIndexVector::Uint8Vector:
      return Integers(static_cast<const tflite::Uint8Vector*>(table)->values());
    default:
      return {};
  }
}

// Replaces each position by those of its children on one level.
absl::StatusOr<std::vector<int32_t>> Descend(const std::vector<int32_t>& parents,
                                             const tflite::DimensionMetadata& level, int64_t extent,
                                             int64_t stride) {
  std::vector<int32_t> children;
  if (level.format() == tflite::DimensionType::DENSE) {
    if (level.dense_size() != extent) return Damaged("a dense level of the wrong size");
    for (const int32_t parent : parents) {
      for (int64_t i = 0; i < extent; ++i) {
        children.push_back(static_cast<int32_t>(parent + i * stride));
      }
    }
    return children;
  }
  const auto segments = Indices(level.array_segments_type(), level.array_segments());
  const auto indices = Indices(level.array_indices_type(), level.array_indices());
  if (segments.size() != parents.size() + 1 || segments.front() != 0 ||
      segments.back() > std::ssize(indices) || !std::is_sorted(segments.begin(), segments.end())) {
    return Damaged("segments that do not fit their indices");
  }
  for (size_t p = 0; p < parents.size(); ++p) {
    if (segments[p + 1] - segments[p] > extent) return Damaged("a segment that is too long");
    for (int64_t i = segments[p]; i < segments[p + 1]; ++i) {
      if (indices[i] < 0 || indices[i] >= extent) return Damaged("an index out of range");
      children.push_back(static_cast<int32_t>(parents[p] + indices[i] * stride));
    }
  }
  return children;
}

}  // namespace

absl::StatusOr<std::vector<int32_t>> StoredPositions(const tflite::SparsityParameters& sparsity,
                                                     const Shape& shape, int64_t stored) {
  if (ElementCount(shape) > kMaxSparseElements) {
    return Unsupported("a sparse tensor may have at most ", kMaxSparseElements, " elements");
  }
  const std::vector<int64_t> order = Integers(sparsity.traversal_order());
  const std::vector<int64_t> blocked_axes = Integers(sparsity.block_map());
  std::vector<int64_t> axes(shape.size() + blocked_axes.size());
  std::iota(axes.begin(), axes.end(), 0);
  if (blocked_axes.size() > shape.size() || Count(sparsity.dim_metadata()) != std::ssize(axes) ||
      !std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
    return Damaged("a traversal order that does not fit its shape");
  }

  // Each block adds an axis, after the tensor's own.
  Shape extents = shape;
  Shape strides = DenseStrides(shape);
  for (const int64_t axis : blocked_axes) {
    const auto level = std::find(order.begin(), order.end(), std::ssize(extents)) - order.begin();
    const int64_t block = sparsity.dim_metadata()->Get(level)->dense_size();
    if (axis < 0 || axis >= std::ssize(shape) || block < 1 || block > extents[axis] ||
        extents[axis] % block != 0) {
      return Damaged("a block that does not divide its axis");
    }
    extents.push_back(block);
    strides.push_back(strides[axis]);
    extents[axis] /= block;
    strides[axis] *= block;
  }

  std::vector<int32_t> positions(ElementCount(shape) == 0 ? 0 : 1);
  for (size_t level = 0; level < order.size(); ++level) {
    AOTC_ASSIGN_OR_RETURN(positions, Descend(positions, *sparsity.dim_metadata()->Get(level),
                                             extents[order[level]], strides[order[level]]));
  }
  if (std::ssize(positions) > stored) return Damaged("more values than its buffer");
  return positions;
}

}  // namespace aotc::tflite_import
