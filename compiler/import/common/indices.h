// Indices that may be known only at run time. They are i32 or i64.
#ifndef AOTC_COMPILER_IMPORT_COMMON_INDICES_H_
#define AOTC_COMPILER_IMPORT_COMMON_INDICES_H_

#include <cstdint>

#include "compiler/ops/common/builder.h"

namespace aotc {

// Widens narrow integers, and fails for any other type.
Value AsIndices(GraphBuilder& b, Value x);

// 0, 1, ... along `axis`, in a tensor of this rank.
Value Iota(GraphBuilder& b, int64_t count, DType dtype, int axis = 0, int rank = 1);

// Each of the limits has an entry for each index of the last axis, or one for all.
Value ClampIndices(GraphBuilder& b, Value indices, const Shape& low, const Shape& high);

// A tensor seen as a list of the slices that index tuples address.
struct Addressed {
  Value rows;  // The tuples as positions in the list.
  Shape list;
};

// What becomes of a tuple that is out of range along some axis.
enum class Outside { kClamped, kDropped };

Addressed Address(GraphBuilder& b, Value tuples, const Shape& shape, Outside outside);

// Adds each of the slices to the row of a list that its index names.
Value SumIntoRows(GraphBuilder& b, Value rows, Value slices, const Shape& list);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_COMMON_INDICES_H_
