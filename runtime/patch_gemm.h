// Matrix products and convolutions for what runtime/gemm.h does not take: operands that are not
// constants, dynamic range and int16. The inputs under each window, its patch, are gathered into
// one run and multiplied by a filter from runtime/pack_filter.h.
//
// A Products type has what Accumulate in runtime/gemm.h needs, and:
//
//   Input                     what the image holds
//   kPlanes                   how many runs of Elements a patch becomes; 0 to use it as it is
//   Stage(patch, size, planes, distance between planes)
//   Total(a Sum for each plane, the channels' sums of weights, offsets)
#ifndef AOTC_RUNTIME_PATCH_GEMM_H_
#define AOTC_RUNTIME_PATCH_GEMM_H_

#include "runtime/copy.h"
#include "runtime/gemm.h"
#include "runtime/patch_stages.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename T>
AOTC_NOINLINE int64_t SumOfPatch(const T* patch, int size) {
  constexpr int kMostInInt32 = 1 << 15;
  int64_t total = 0;
  for (int first = 0; first < size; first += kMostInInt32) {
    I32 sum = {};
    ForEachVector<float>(Lesser(kMostInInt32, size - first),
                         [&](ptrdiff_t i, auto access)
                             AOTC_INLINE_LAMBDA { sum += LoadLanes(patch + first + i, access); });
    total += SumLanes<int32_t>(sum);
  }
  return total;
}

// What separates the sum of stored values' products from that of centered ones.
struct PatchOffsets {
  int32_t input_zero_point;
  int64_t filter_term;  // The filter's zero point times the sum of the centered patch.

  template <typename T>
  static AOTC_INLINE PatchOffsets Of(const T* patch, int size, int32_t zero_point,
                                     const PatchShape& shape) {
    if constexpr (!kSame<T, float>) {
      if (shape.filter_zero_point != 0) {
        const int64_t centered = SumOfPatch(patch, size) - int64_t{size} * zero_point;
        return {zero_point, centered * shape.filter_zero_point};
      }
    }
    return {zero_point, 0};
  }
};

struct FloatProducts : FloatMath<false> {
  using Input = float;
  static constexpr int kPlanes = 0;

  static AOTC_INLINE F32 Total(const F32* sums, const char* /*weight_sums*/,
                               PatchOffsets /*offsets*/) {
    return sums[0];
  }
};

struct DotProducts : Int8Math<false, false> {
  static constexpr int32_t kStagingOffset = kDotUnsigned ? 128 : 0;

  // The sum as if each staged value had been less by `offset`.
  static AOTC_INLINE I32 Less(I32 sum, const char* weight_sums, int32_t offset) {
    return WrappingDifference(
        sum, WrappingProduct(Load<I32>(weight_sums), Splat(int32_t{offset + kStagingOffset})));
  }
};

struct Int8Products : DotProducts {
  using Input = int8_t;
  static constexpr int kPlanes = 1;

  static AOTC_INLINE void Stage(const int8_t* patch, int size, Staged* to, ptrdiff_t /*plane*/) {
    ForEachVector<int8_t>(size, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      StoreStaged(to + i, access.template Read<Bytes>(patch + i));
    });
  }
  static AOTC_INLINE I32 Total(const I32* sums, const char* weight_sums, PatchOffsets offsets) {
    return WrappingDifference(Less(sums[0], weight_sums, offsets.input_zero_point),
                              Splat(static_cast<int32_t>(offsets.filter_term)));
  }
};

// x = 256 * high + low + 128 with both parts in int8, so that Dot does the work and 2^17 products
// cannot overflow.
struct Int16Products : DotProducts {
  using Input = int16_t;
  static constexpr int kPlanes = 2;

  static AOTC_INLINE void Stage(const int16_t* patch, int size, Staged* to, ptrdiff_t plane) {
    const auto put = [&](ptrdiff_t i, I32 a, I32 b, I32 c, I32 d) AOTC_INLINE_LAMBDA {
      StoreStaged(to + i, Narrow(a >> 8, b >> 8, c >> 8, d >> 8, 0));
      StoreStaged(to + plane + i, Narrow(a & 255, b & 255, c & 255, d & 255, -128));
    };
    for (ptrdiff_t i = 0; i < size; i += kVectorBytes) {
      const auto quarter = [&](ptrdiff_t index) AOTC_INLINE_LAMBDA {
        const int left = static_cast<int>(size - i - index * kLanes);
        const int16_t* from = patch + i + index * kLanes;
        if (left >= kLanes) return LoadLanes(from, WholeVector{});
        return left > 0 ? LoadLanes(from, PartVector{4 * left}) : I32{};
      };
      put(i, quarter(0), quarter(1), quarter(2), quarter(3));
    }
  }
  static AOTC_INLINE Longs Total(const I32* sums, const char* weight_sums, PatchOffsets offsets) {
    const auto join = [offsets](int32_t high, int32_t low, int32_t weights) {
      return int64_t{high} * 256 + low + int64_t{weights} * (128 - offsets.input_zero_point) -
             offsets.filter_term;
    };
    return EachLane(join, Less(sums[0], weight_sums, 0), Less(sums[1], weight_sums, 0),
                    Load<I32>(weight_sums));
  }
};

// For any other pair of integer types. Its tile is one vector, which it sums itself.
template <typename In, typename W>
struct LongProducts {
  using Input = In;
  using Element = In;
  using Weight = W;
  using Sum = Longs;
  static constexpr int kPlanes = 0;

  static AOTC_INLINE Longs SumOfRun(const In* run, int size, const W* weights) {
    Longs sum = {};
    for (ptrdiff_t i = 0; i < size; ++i) {
      const I32 products = LoadLanes(weights + i * kLanes, WholeVector{}) * int32_t{run[i]};
      sum = EachLane([](int64_t a, int32_t b) { return a + b; }, sum, products);
    }
    return sum;
  }
  static AOTC_INLINE Longs Total(const Longs* sums, const char* weight_sums, PatchOffsets offsets) {
    const auto center = [offsets](int64_t sum, int32_t weights) {
      return sum - int64_t{weights} * offsets.input_zero_point - offsets.filter_term;
    };
    return EachLane(center, sums[0], Load<I32>(weight_sums));
  }
};

// Returns the patch of output (y, x): in the image if it is one run there, and otherwise in `copy`.
template <typename T>
AOTC_INLINE const T* GatherPatch(const PatchShape& shape, const T* image, int y, int x, T padding,
                                 T* copy) {
  const Axis& cols = shape.cols;
  const int left = cols.Start(x);
  const ptrdiff_t depth = shape.depth;
  const ptrdiff_t length = cols.size * depth;
  const bool adjacent = cols.size == 1 || (cols.dilation == 1 && shape.input.pixel == depth);
  const Span span(cols, left, cols.size);
  const bool one_run = adjacent && span.inside == cols.size;
  const int top = shape.rows.Start(y);
  if (one_run && shape.rows.size == 1 && shape.rows.Holds(top)) {
    return shape.input.At(image, top, left);
  }
  if (!one_run || !shape.rows.Holds(top) ||
      !shape.rows.Holds(top + (shape.rows.size - 1) * shape.rows.dilation)) {
    ForEachVector<float>(shape.rows.size * length,
                         [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
                           StoreLanes(copy + i, SplatLanes(padding), access);
                         });
  }
  T* to = copy;
  for (int row = 0; row < shape.rows.size; ++row, to += length) {
    const int from_y = top + row * shape.rows.dilation;
    if (!shape.rows.Holds(from_y)) continue;
    if (adjacent && span.inside > 0) {
      CopyBytes(to + span.before * depth, shape.input.At(image, from_y, left + span.before),
                span.inside * depth * sizeof(T));
    }
    for (int col = 0; !adjacent && col < cols.size; ++col) {
      const int from_x = left + col * cols.dilation;
      if (!cols.Holds(from_x)) continue;
      CopyBytes(to + col * depth, shape.input.At(image, from_y, from_x), depth * sizeof(T));
    }
  }
  return copy;
}

// Multiplies runs of `size` elements by a panel's weights. sums[v][run] is for vector v.
template <typename Products, int kRuns, int kVectors>
AOTC_NOINLINE void MultiplyPanel(const typename Products::Element* const (&runs)[kRuns], int size,
                                 const typename Products::Weight* weights,
                                 typename Products::Sum (&results)[kVectors][kRuns]) {
  if constexpr (kSame<typename Products::Sum, Longs>) {
    results[0][0] = Products::SumOfRun(runs[0], size, weights);
  } else {
    typename Products::Sum sums[kRuns][kVectors];
    ptrdiff_t offsets[kRuns];
    AOTC_UNROLL
    for (int m = 0; m < kRuns; ++m) {
      // In integers, because some runs are in the image and some in scratch.
      offsets[m] = static_cast<ptrdiff_t>(reinterpret_cast<uintptr_t>(runs[m]) -
                                          reinterpret_cast<uintptr_t>(runs[0])) /
                   ptrdiff_t{sizeof *runs[0]};
      AOTC_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[m][v] = typename Products::Sum{};
    }
    Accumulate<Products>(runs[0], offsets, {1, 1, size, 0, 0}, 1, weights, sums);
    AOTC_UNROLL
    for (int i = 0; i < kRuns * kVectors; ++i)
      results[i % kVectors][i / kVectors] = sums[i / kVectors][i % kVectors];
  }
}

// Computes output rows [begin, end), or those pixels if each row has its own filter, kPixels at a
// time. Scratch holds the staged planes of that many patches, each rounded up to kVectorBytes
// elements, and then their copies if there are several taps or any padding.
template <typename Products, int kPixels, int kVectors, typename Stage>
AOTC_NOINLINE void PatchGemm(const PatchParams<Stage>& shared,
                             const typename Products::Input* input, const void* ranges,
                             const void* filter, const void* bias, const void* scales,
                             typename Stage::Output* output, void* scratch, int begin, int end) {
  using Input = typename Products::Input;
  using Element = typename Products::Element;
  constexpr int kPlanes = Greater(Products::kPlanes, 1);
  constexpr int kWidth = kVectors * kLanes;
  constexpr int kHeaderBytes = kSame<Input, float> ? 0 : 4 * kWidth;
  const auto params = shared;  // A local copy, which no store can alias.
  const PatchShape& shape = params.shape;
  const int size = shape.rows.size * shape.cols.size * shape.depth;
  const ptrdiff_t plane = RoundUp(size, kVectorBytes);
  auto* const staged = static_cast<Element*>(scratch);
  auto* const copies = reinterpret_cast<Input*>(staged + kPixels * Products::kPlanes * plane);

  const int width = shape.cols.output;
  const bool own_filters = shape.filter_bytes_per_row != 0;
  int y = own_filters ? begin / width : begin;
  int x = own_filters ? begin % width : 0;
  for (int left = (end - begin) * (own_filters ? 1 : width); left > 0;) {
    const char* panel =
        Advance(static_cast<const char*>(filter), ptrdiff_t{y} * shape.filter_bytes_per_row);
    const Input* patches[kPixels];
    typename Stage::Output* targets[kPixels];
    ItemRange item_ranges[kPixels];
    int count = 0;
    do {
      item_ranges[count] = shape.RangeOfRow(ranges, y);
      patches[count] =
          GatherPatch(shape, input, y, x, static_cast<Input>(item_ranges[count].zero_point),
                      copies + ptrdiff_t{count} * size);
      targets[count++] = shape.output.At(output, y, x);
      if (++x == width) x = 0, ++y;
    } while (--left > 0 && count < kPixels && (x > 0 || !own_filters));

    // Apart from the gathering, so that no load waits for the small stores just before it.
    const Element* runs[kPixels * kPlanes];
    PatchOffsets offsets[kPixels];
    for (int m = 0; m < count; ++m) {
      if constexpr (Products::kPlanes == 0) {
        runs[m] = patches[m];
      } else {
        Element* planes = staged + m * kPlanes * plane;
        Products::Stage(patches[m], size, planes, plane);
        for (int p = 0; p < kPlanes; ++p) runs[m * kPlanes + p] = planes + p * plane;
      }
      offsets[m] = PatchOffsets::Of(patches[m], size, item_ranges[m].zero_point, shape);
    }
    for (int m = count * kPlanes; m < kPixels * kPlanes; ++m) runs[m] = runs[0];

    for (int first = 0; first < shape.channels; first += kWidth, panel += shape.panel_bytes) {
      typename Products::Sum sums[kVectors][kPixels * kPlanes];
      MultiplyPanel<Products>(
          runs, size, reinterpret_cast<const typename Products::Weight*>(panel + kHeaderBytes),
          sums);
      ForEachVector<float>(
          Lesser<int>(kWidth, shape.channels - first),
          [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
            for (int m = 0; m < count; ++m) {
              const auto total =
                  Products::Total(&sums[i / kLanes][m * kPlanes], panel + 4 * i, offsets[m]);
              StoreLanes(targets[m] + first + i,
                         params.stage.Apply(total, {bias, scales, item_ranges[m].scale}, first + i,
                                            access),
                         access);
            }
          });
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_PATCH_GEMM_H_
