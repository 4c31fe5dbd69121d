// Moves elements by indices that are known only at run time. None leads outside a tensor.
#ifndef AOTC_RUNTIME_KERNELS_MOVEMENT_INDEXING_H_
#define AOTC_RUNTIME_KERNELS_MOVEMENT_INDEXING_H_

#include "runtime/kernels/movement/copy.h"
#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

struct GatherParams {
  int32_t extent;  // Of the axis that is indexed.
  int32_t slice_bytes;
  int32_t indices;          // For each batch item.
  int32_t outer_per_batch;  // Positions ahead of the axis that share those indices.
};

// Writes slices [begin, end) of the result. kBytes is the size of a slice if that is 1, 2, 4 or 8.
template <int kBytes, typename Index>
AOTC_NOINLINE void Gather(const GatherParams& shared, const uint8_t* input, const Index* indices,
                          uint8_t* output, int begin, int end) {
  const GatherParams params = shared;  // A local copy, which no store can alias.
  const ptrdiff_t bytes = kBytes > 0 ? kBytes : params.slice_bytes;
  uint8_t* to = Advance(output, begin * bytes);
  int first = begin % params.indices;
  for (ptrdiff_t outer = begin / params.indices; begin < end; ++outer, first = 0) {
    const uint8_t* from = Advance(input, outer * params.extent * bytes);
    const Index* own = Advance(indices, outer / params.outer_per_batch * params.indices + first);
    const int count = Lesser<int>(params.indices - first, end - begin);
    for (int i = 0; i < count; ++i, to += bytes) {
      const uint8_t* slice =
          from + Greater<Index>(Lesser<Index>(own[i], params.extent - 1), 0) * bytes;
      if constexpr (kBytes > 0) {
        __builtin_memcpy(to, slice, kBytes);
      } else {
        CopyBytes(to, slice, bytes);
      }
    }
    begin += count;
  }
}

struct ScatterParams {
  int32_t extent;
  int32_t size;  // Of a row. In bytes, unless the rows are added.
};

// Applies updates [begin, end), in order. `before` is the same whole, as the caller left it.
template <bool kAdds, typename Index, typename T>
AOTC_NOINLINE void Scatter(const ScatterParams& shared, const Index* indices, const T* updates,
                           const T* /*before*/, T* whole, int begin, int end) {
  const ScatterParams params = shared;  // A local copy, which no store can alias.
  const auto add = [](auto a, auto b) AOTC_INLINE_LAMBDA {
    if constexpr (kSame<T, float>) {
      return a + b;
    } else {
      return WrappingSum(a, b);
    }
  };
  for (ptrdiff_t update = begin; update < end; ++update) {
    const Index index = *Advance(indices, update);
    if (index < 0 || index >= params.extent) continue;
    const T* from = Advance(updates, update * params.size);
    T* to = whole + static_cast<ptrdiff_t>(index) * params.size;
    if constexpr (kAdds) {
      ptrdiff_t i = 0;
      if constexpr (sizeof(T) == 4) {
        for (; i + kLanes <= params.size; i += kLanes) {
          Store(to + i, add(Load<Lanes<T>>(to + i), Load<Lanes<T>>(from + i)));
        }
      }
      for (; i < params.size; ++i) Store(to + i, add(Load<T>(to + i), Load<T>(from + i)));
    } else {
      CopyBytes(to, from, params.size);
    }
  }
}

struct UpdateAxis {
  int32_t extent;  // Of the update.
  int32_t last_start;
  int32_t stride;  // Of the whole, in bytes.
};

template <int kRank>
struct UpdateParams {
  UpdateAxis axes[kRank];
  int32_t outer_axes;  // The others form one run of memory.
  int32_t run_bytes;
};

// Writes a dense update into a dense whole. `before` is the same whole, as the caller left it.
template <int kRank>
AOTC_NOINLINE void UpdateSlice(const UpdateParams<kRank>& params, const uint8_t* update,
                               const int32_t* start, const uint8_t* /*before*/, uint8_t* whole,
                               int /*begin*/, int /*end*/) {
  int runs = 1;
  for (int i = 0; i < kRank; ++i) {
    const UpdateAxis& axis = params.axes[i];
    whole += ptrdiff_t{Greater<int32_t>(Lesser(start[i], axis.last_start), 0)} * axis.stride;
    if (i < params.outer_axes) runs *= axis.extent;
  }
  for (int run = 0; run < runs; ++run, update += params.run_bytes) {
    ptrdiff_t offset = 0;
    for (int i = Lesser<int>(params.outer_axes, kRank) - 1, rest = run; i >= 0; --i) {
      offset += static_cast<ptrdiff_t>(rest % params.axes[i].extent) * params.axes[i].stride;
      rest /= params.axes[i].extent;
    }
    CopyBytes(whole + offset, update, params.run_bytes);
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_MOVEMENT_INDEXING_H_
