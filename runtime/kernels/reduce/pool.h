// Pools and reductions, over the reducers in runtime/kernels/reduce/reducers.h.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_POOL_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_POOL_H_

#include "runtime/kernels/reduce/reducers.h"
#include "runtime/simd/simd.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

template <typename Reducer>
struct PoolParams {
  Axis rows;
  Axis cols;
  int32_t channels;
  Strides input;
  Strides output;
  Reducer reducer;
};

// The taps of one output that fall inside the input.
struct ClippedWindow {
  int first;  // An input index.
  int count;

  AOTC_INLINE ClippedWindow(const Axis& axis, int index)
      : first(axis.Start(index)), count(axis.size) {
    for (; first < 0; first += axis.dilation) --count;
    while (first + (count - 1) * axis.dilation >= axis.input) --count;
  }
};

inline constexpr int kMostUnrolled = 9;

// For a whole window of a known size, whose loops would take longer than its taps.
template <typename Reducer, typename T>
AOTC_INLINE void PoolSmallWindow(const PoolParams<Reducer>& params, Strides taps, const T* corner,
                                 T* to, ptrdiff_t run) {
  const int width = params.cols.size, count = params.rows.size * width;
  ForEachOverlappingVector<T>(run, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
    auto sum = params.reducer.Start();
    AOTC_UNROLL
    for (int tap = 0; tap < kMostUnrolled; ++tap) {
      if (tap < count)
        params.reducer.Add(sum, taps.At(corner + channel, tap / width, tap % width), access);
    }
    params.reducer.Finish(sum, count, to + channel, access);
  });
}

// Computes the Area [begin, end). Padding takes no part.
template <typename Given, typename T>
AOTC_NOINLINE void Pool(const Given& given, const T* input, T* output, int begin, int end) {
  const auto& params = UnaliasedParams(given);
  const auto& reducer = params.reducer;
  const Strides taps = {params.input.row * params.rows.dilation,
                        params.input.pixel * params.cols.dilation};
  const Area area(params.rows, params.cols, begin, end);
  // With a stride of 1, all the whole windows of a row are one run of channels.
  const bool joins = kIsKnown<Given> && kLanes > 1 && params.cols.stride == 1 &&
                     params.input.pixel == params.channels &&
                     params.output.pixel == params.channels;
  const int stop =
      Lesser(area.right, params.cols.input + params.cols.padding - params.cols.Reach(1) + 1);
  for (int y = area.top; y < area.bottom; ++y) {
    const ClippedWindow rows(params.rows, y);
    for (int x = area.left; x < area.right; ++x) {
      const ClippedWindow cols(params.cols, x);
      const T* corner = params.input.At(input, rows.first, cols.first);
      T* to = params.output.At(output, y, x);
      const bool whole_across = cols.count == params.cols.size;
      const int more = joins && whole_across ? stop - x - 1 : 0;
      const ptrdiff_t run = ptrdiff_t{params.channels} * (more + 1);
      x += more;
      const auto pool = [&](int height, int width) AOTC_INLINE_LAMBDA {
        ForEachOverlappingVector<T>(run, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
          auto sum = reducer.Start();
          for (int row = 0; row < height; ++row) {
            for (int col = 0; col < width; ++col) {
              reducer.Add(sum, taps.At(corner + channel, row, col), access);
              __asm__("");  // Keeps the compiler from vectorizing across taps.
            }
          }
          reducer.Finish(sum, height * width, to + channel, access);
        });
      };
      if (kIsKnown<Given> && rows.count == params.rows.size && whole_across) {
        if (kLanes == 1 || kHelium || params.rows.size * params.cols.size > kMostUnrolled) {
          pool(params.rows.size, params.cols.size);
        } else {
          PoolSmallWindow(params, taps, corner, to, run);
        }
      } else {
        pool(rows.count, cols.count);
      }
    }
  }
}

template <typename Reducer>
struct ReduceParams {
  int32_t rows;
  int32_t cols;
  int32_t channels;
  Strides input;
  Reducer reducer;
};

// Reduces an image to one pixel. Takes input rows [begin, end), in order, so the image need never
// exist whole; `partial` holds a Sum for each vector of channels between calls.
template <typename Given, typename T>
AOTC_NOINLINE void ReduceImage(const Given& given, const T* input, void* partial, T* output,
                               int begin, int end) {
  constexpr int kStripBytes = 16384;  // Each vector of channels walks the strip again.
  constexpr int kFewestPixels = 8;    // For each time that a Sum goes through memory.
  const auto& params = UnaliasedParams(given);
  const auto& reducer = params.reducer;
  using Sum = decltype(reducer.Start());
  const int strip = Greater<int>(kStripBytes / (params.cols * params.channels * sizeof(T)),
                                 (kFewestPixels - 1) / params.cols + 1);
  const ptrdiff_t step = params.cols == 1 ? params.input.row : params.input.pixel;
  for (int top = begin; top < end; top += strip) {
    const int bottom = Lesser(top + strip, end);
    // Rows without gaps are one run, since a short one is mostly overhead.
    const int joined = params.input.row == params.cols * step ? bottom - top : 1;
    auto* kept = static_cast<char*>(partial);
    ForEachOverlappingVector<T>(
        params.channels, [&](ptrdiff_t channel, auto access) AOTC_INLINE_LAMBDA {
          Sum sum = top == 0 ? reducer.Start() : Load<Sum>(kept);
          for (int y = top; y < bottom; y += joined) {
            AddEach(reducer, sum, params.input.At(input, y) + channel, step, joined * params.cols,
                    access);
          }
          if (bottom == params.rows) {
            reducer.Finish(sum, params.rows * params.cols, output + channel, access);
          } else {
            Store(kept, sum);
          }
          kept += sizeof(Sum);
        });
  }
}

// The first half of ReduceImage for threads: a Sum for each row and vector of channels.
template <typename Given, typename T>
AOTC_NOINLINE void SumImageRows(const Given& given, const T* input, void* sums, int begin,
                                int end) {
  const auto& params = UnaliasedParams(given);
  constexpr int kStep = kVectorBytes / sizeof(T);
  auto* to = Advance(static_cast<decltype(params.reducer.Start())*>(sums),
                     ptrdiff_t{begin} * (RoundUp(params.channels, kStep) / kStep));
  for (int y = begin; y < end; ++y) {
    ForEachOverlappingVector<T>(params.channels, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
      auto sum = params.reducer.Start();
      AddEach(params.reducer, sum, params.input.At(input, y) + i, params.input.pixel, params.cols,
              access);
      Store(to++, sum);
    });
  }
}

// The second half.
template <typename Given, typename T>
AOTC_NOINLINE void JoinImageRows(const Given& given, const void* sums, T* output, int /*begin*/,
                                 int /*end*/) {
  const auto& params = UnaliasedParams(given);
  using Sum = decltype(params.reducer.Start());
  constexpr int kStep = kVectorBytes / sizeof(T);
  const ptrdiff_t vectors = RoundUp(params.channels, kStep) / kStep;
  const auto* first = static_cast<const Sum*>(sums);
  ForEachOverlappingVector<T>(params.channels, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
    Sum sum = params.reducer.Start();
    for (int y = 0; y < params.rows; ++y) params.reducer.Join(sum, Load<Sum>(first + y * vectors));
    params.reducer.Finish(sum, params.rows * params.cols, output + i, access);
    ++first;
  });
}

// Reduces each of rows [begin, end), of `cols` adjacent elements, to one value.
template <typename Given, typename T>
AOTC_NOINLINE void ReduceRows(const Given& given, const T* input, T* output, int begin, int end) {
  constexpr int kStep = kVectorBytes / sizeof(T);
  const auto& params = UnaliasedParams(given);
  const auto& reducer = params.reducer;
  const int tail = params.cols % kStep;
  // The tail is read as zeros past its end, and those lanes are then made neutral.
  T spare[kStep];
  for (int i = 0; i < kStep; ++i) spare[i] = i < tail ? T{} : reducer.Neutral();
  for (int y = begin; y < end; ++y) {
    const T* row = params.input.At(input, y);
    auto sum = reducer.Start();
    AddEach(reducer, sum, row, kStep, params.cols / kStep, WholeVector{});
    if (tail != 0) {
      const I32 last =
          LoadFirst<I32>(row + params.cols - tail, tail * sizeof(T)) | Load<I32>(spare);
      T values[kStep];
      Store(values, last);
      reducer.Add(sum, values, WholeVector{});
    }
    reducer.Merge(sum);
    reducer.Finish(sum, params.cols, output + y, PartVector{sizeof(T)});
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_POOL_H_
