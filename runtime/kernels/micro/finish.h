// Applies an epilogue to sums that wait in memory. It takes one vector of channels through all the
// pixels of a tile, so that what a channel needs is loaded and worked out once.
#ifndef AOTC_RUNTIME_KERNELS_MICRO_FINISH_H_
#define AOTC_RUNTIME_KERNELS_MICRO_FINISH_H_

#include "runtime/kernels/conv/conv.h"
#include "runtime/kernels/conv/fixed_point_epilogue.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// What is known of an epilogue's limits.
enum class Clamping {
  kAny,
  kWholeRange,  // They are those of the type.
  kRectified,   // So they are, and the zero point is the lowest value, as after a ReLU.
};

// Header rows 1 and on, for one vector of channels.
template <typename Epilogue>
AOTC_INLINE const int32_t* ScaleOf(const Epilogue& /*epilogue*/, const int32_t* rows,
                                   ptrdiff_t /*stride*/) {
  return rows;
}
template <bool kResidual>
AOTC_INLINE FloatScale ScaleOf(const Int8Epilogue<kResidual>& /*epilogue*/, const int32_t* rows,
                               ptrdiff_t /*stride*/) {
#if defined(AOTC_SIMD_HELIUM) && defined(AOTC_SOFT_FLOAT)
  return FloatScale(LoadAligned<I32>(rows));  // gcc would move floats one by one.
#else
  return FloatScale(LoadAligned<F32>(rows));
#endif
}
template <typename Out, bool kRoundsTwice>
AOTC_INLINE LaneScales<kRoundsTwice> ScaleOf(
    const FixedPointEpilogue<Out, kRoundsTwice>& /*epilogue*/, const int32_t* rows,
    ptrdiff_t stride) {
  return {LoadAligned<I32>(rows), LoadAligned<I32>(rows + stride)};
}

template <bool kResidual>
AOTC_INLINE StepRounding LimitsOf(const Int8Epilogue<kResidual>& epilogue) {
  return {epilogue.limits.zero_point, epilogue.limits.min, epilogue.limits.max};
}
template <typename Out, bool kRoundsTwice>
AOTC_INLINE StepRounding LimitsOf(const FixedPointEpilogue<Out, kRoundsTwice>& epilogue) {
  return epilogue.rounding;
}

template <typename Epilogue>
inline constexpr bool kHasChannelScales = false;
template <bool kResidual>
inline constexpr bool kHasChannelScales<Int8Epilogue<kResidual>> = true;
template <typename Out, bool kRoundsTwice>
inline constexpr bool kHasChannelScales<FixedPointEpilogue<Out, kRoundsTwice>> = true;

// Helium without floats first finishes from estimates, and does it again if one was in doubt. A
// residual rules that out, because the results may replace it.
template <typename Epilogue>
inline constexpr bool kEstimates = kHelium && kSoftFloat && kSame<Epilogue, Int8Epilogue<false>>;

#if defined(AOTC_SIMD_HELIUM)

// Scalar operands spare the few vector registers, and gcc uses them only when told to.
AOTC_INLINE I32 Plus(I32 a, int32_t b) { return As<I32>(vaddq_n_s32(Native(a), b)); }
AOTC_INLINE I32 Added(const Int8Sum& sum, I32 a, I32 b) {
  const int32x4_t products =
      vmlaq_n_s32(vmulq_n_s32(Native(b), sum.b_multiplier), Native(a), sum.a_multiplier);
  return As<I32>(vshlq_r_s32(vaddq_n_s32(products, sum.bias), -sum.shift));
}

#else

AOTC_INLINE I32 Plus(I32 a, int32_t b) { return a + b; }
AOTC_INLINE I32 Added(const Int8Sum& sum, I32 a, I32 b) { return sum.Add(a, b); }

#endif

// From steps to the stored values of Out.
template <typename Out, Clamping kClamping, typename V>
AOTC_INLINE V Stored(V steps, const StepRounding& limits) {
  constexpr int32_t kLowest = sizeof(Out) == 1 ? INT8_MIN : INT16_MIN;
  const V value = Plus(steps, kClamping == Clamping::kRectified ? kLowest : limits.zero_point);
  if constexpr (kClamping == Clamping::kAny) {
    return Clamped(value, limits.min, limits.max);
  } else if constexpr (kLanes == 1) {
    return SaturateTo<Out>(value);
  } else {
    return Clamped(value, kLowest, ~kLowest);
  }
}

template <Clamping kClamping, typename Out, typename Access>
AOTC_INLINE void StoreSteps(Out* to, I32 steps, const StepRounding& limits, Access access) {
#if defined(AOTC_SIMD_HELIUM)  // Saturation needs no registers for the limits.
  if constexpr (kClamping != Clamping::kAny && kSame<Out, int8_t> && kSame<Access, WholeVector>) {
    __asm__("vqmovnb.s32 %q0, %q0\n vqadd.s16 %q0, %q0, %1\n vqmovnb.s16 %q0, %q0"
            : "+w"(steps)
            : "r"(limits.zero_point));
    return StoreNarrowed(to, steps);
  }
#endif
  I32 value = Stored<Out, kClamping>(steps, limits);
#if !defined(AOTC_SIMD_LANES) && !defined(__thumb2__)
  __asm__("" : "+r"(value));  // gcc would extend the sign of a byte that it only stores.
#endif
  StoreLanes(to, value, access);
}

// Where a tile's results go. Its pixels are evenly spaced.
template <typename Out>
struct TileResults {
  Out* output;
  const char* side;
  ptrdiff_t output_step;
  ptrdiff_t side_step;
  int pixels;
  const int32_t* corrections;  // Something to add to each pixel's sums, if the engine has any.
};

// A Sums type says how an engine leaves its sums:
//
//   kPixels           of a whole tile
//   kStep             from one vector of channels to the next, in words
//   kLacksBias        whether they lack header row 0, which then comes before the other rows
//   Read(words, first, sums)  gives a vector for each of kGroup pixels
template <int kTilePixels, bool kWithoutBias>
struct SumsByChannel {
  static constexpr int kPixels = kTilePixels;
  static constexpr int kStep = kPixels;
  static constexpr bool kLacksBias = kWithoutBias;
  static constexpr int kGroup = 1;

  static AOTC_INLINE void Read(const int32_t* words, int first, I32 (&sums)[1]) {
    sums[0] = LoadAligned<I32>(words + first);
  }
};

// Header rows are a vector apart, and those of the next channels are `rows_step` words on.
template <typename Sums, typename Epilogue, Clamping kClamping, bool kCorrects>
class Finisher {
 public:
  using Out = typename Epilogue::Output;

  static AOTC_INLINE void Run(const int32_t* words, const int32_t* rows, ptrdiff_t rows_step,
                              int channels, const TileResults<Out>& tile,
                              const Epilogue& epilogue) {
    if constexpr (kEstimates<Epilogue>) {
      if (channels % kLanes == 0 &&
          Sums::template Estimate<kClamping, kCorrects>(words, rows, channels, tile, epilogue))
        return;
    } else if (kHasChannelScales<Epilogue> && tile.pixels == Sums::kPixels &&
               channels % kLanes == 0) {
      return RunWhole(words, rows, rows_step, channels, tile, epilogue);
    }
    Finish<Sums::kPixels * kLanes == 1>(words, rows, rows_step, channels, tile, epilogue);
  }

  // For all the pixels of a tile, and whole vectors of channels.
  static AOTC_INLINE void RunWhole(const int32_t* words, const int32_t* rows, ptrdiff_t rows_step,
                                   int channels, const TileResults<Out>& tile,
                                   const Epilogue& epilogue) {
    Finish<kHasChannelScales<Epilogue> || Sums::kPixels * kLanes == 1>(words, rows, rows_step,
                                                                       channels, tile, epilogue);
  }

 private:
  template <bool kWhole>
  static AOTC_NOINLINE void Finish(const int32_t* words, const int32_t* rows, ptrdiff_t rows_step,
                                   int channels, const TileResults<Out>& given_tile,
                                   const Epilogue& given_epilogue) {
    const TileResults<Out> tile = given_tile;  // Local copies, which no store can alias.
    const Epilogue epilogue = given_epilogue;
    Out* output = tile.output;
    const char* side = tile.side;
    const auto finish = [&](auto access) AOTC_INLINE_LAMBDA {
      const I32 bias = Sums::kLacksBias ? LoadAligned<I32>(rows) : I32{};
      auto scale = ScaleOf(epilogue, rows + (Sums::kLacksBias ? kLanes : 0), kLanes);
      Out* to = output;
      const char* other = side;
      const auto group = [&](int first) AOTC_INLINE_LAMBDA {
        I32 sums[Sums::kGroup];
        Sums::Read(words, first, sums);
        AOTC_UNROLL
        for (int m = 0; m < Sums::kGroup; ++m) {
          if (!kWhole && m > 0 && first + m >= tile.pixels) break;
          I32 sum = WrappingSum(sums[m], bias);
          if constexpr (kCorrects) sum = WrappingSum(sum, Splat(tile.corrections[first + m]));
          FinishPixel(epilogue, scale, sum, other, to, access);
          to = Advance(to, tile.output_step);
          other = Advance(other, tile.side_step);
          // Without an FPU's registers, there are too few for a pointer to each pixel.
          if ((kSoftFloat || (kLanes > 1 && kWhole)) && first + m + 1 < Sums::kPixels) Pin(to);
        }
      };
      if constexpr (kWhole) {
        AOTC_UNROLL
        for (int first = 0; first < Sums::kPixels; first += Sums::kGroup) group(first);
      } else {
        AOTC_NO_UNROLL
        for (int first = 0; first < tile.pixels; first += Sums::kGroup) group(first);
      }
    };
    const Out* stop = output + (channels & -kLanes);
    if (kWhole && output == stop) __builtin_unreachable();
    AOTC_NO_UNROLL
    for (; output != stop; output += kLanes) {
      finish(WholeVector{});
      words += Sums::kStep;
      rows += rows_step;
      side = Advance(side, kLanes * Epilogue::kSideBytes);
    }
    if constexpr (kLanes > 1 && !kWhole) {
      if (channels % kLanes != 0) finish(PartVector{4 * (channels % kLanes)});
    }
  }

  // `scale` is what ScaleOf gives.
  template <typename Scale, typename Access>
  static AOTC_INLINE void FinishPixel(const Epilogue& epilogue, const Scale& scale, I32 sum,
                                      [[maybe_unused]] const char* side, Out* output,
                                      Access access) {
    if constexpr (!kHasChannelScales<Epilogue>) {
      const I32 sums[] = {sum};
      epilogue.Finish(sums, {Advance(reinterpret_cast<const float*>(scale), -kLanes), kLanes}, side,
                      output, LaneCount(access));
#if defined(AOTC_HELIUM_FLOAT)
    } else if constexpr (kSame<Epilogue, Int8Epilogue<false>> &&
                         kClamping == Clamping::kRectified) {
      const uint32x4_t steps = vcvtnq_u32_f32(Native(scale.Times(sum)));  // It stops at zero.
      StoreLanes(output, Plus(As<I32>(vminq_u32(steps, vdupq_n_u32(255))), INT8_MIN), access);
#endif
    } else {
      const StepRounding limits = LimitsOf(epilogue);
      const I32 steps = scale.template Apply<kClamping == Clamping::kRectified>(sum);
      if constexpr (kSame<Epilogue, Int8Epilogue<true>>) {
        const Int8Sum& add = epilogue.residual;
        const int32_t zero = limits.zero_point;
        const I32 own = kLanes > 1 ? Clamped(steps, limits.min - zero, limits.max - zero)
                                   : Plus(Stored<Out, kClamping>(steps, limits), -zero);
        const I32 other = LoadLanes(reinterpret_cast<const int8_t*>(side), access);
        const StepRounding last = {add.limits.zero_point, add.limits.min, add.limits.max};
        StoreSteps<kClamping>(output, Added(add, own, other), last, access);
      } else {
        StoreSteps<kClamping>(output, steps, limits, access);
      }
    }
  }
};

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_MICRO_FINISH_H_
