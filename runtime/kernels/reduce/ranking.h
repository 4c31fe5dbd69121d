// Finds the largest elements. Of equals the earlier wins, and NaN leads to no index out of range.
#ifndef AOTC_RUNTIME_KERNELS_REDUCE_RANKING_H_
#define AOTC_RUNTIME_KERNELS_REDUCE_RANKING_H_

#include "runtime/simd/lanes.h"

namespace aotc::rt {
inline namespace AOTC_SIMD_NAMESPACE {

// Dense [rows, extent, inner].
struct ArgMaxParams {
  int32_t extent;
  int32_t inner;
};

template <bool kSmallest, typename V>
AOTC_INLINE auto Beats(V a, V b) {
  return kSmallest ? IsLess(a, b) : IsLess(b, a);
}

// Each lane's best value so far, and its index.
template <bool kSmallest, typename V>
struct Leaders {
  V value;
  I32 index;

  AOTC_INLINE void Meet(V other, I32 other_index) {
    index = Beats<kSmallest>(other, value) ? other_index : index;
    value = Beats<kSmallest>(other, value) ? other : value;
  }
};

// For a row of at least kLanes adjacent values.
template <bool kSmallest, typename T>
AOTC_INLINE int32_t ArgMaxOfRow(const T* row, int32_t extent) {
  if constexpr (sizeof(T) == 1) {  // A value and its index fit in one lane.
    constexpr int32_t kMostIndex = (1 << 23) - 1;
    if (extent <= kMostIndex) {
      const auto keys = [row](int32_t first) AOTC_INLINE_LAMBDA {
        const I32 values = LoadLanes(row + first, WholeVector{});
        return ShiftLeft(kSmallest ? ~values : values, 23) + (kMostIndex - first - LaneIndices());
      };
      I32 best = keys(extent - kLanes);
      for (int32_t i = 0; i < extent - kLanes; i += kLanes) best = Greater(best, keys(i));
      return ~LargestLane(best) & kMostIndex;
    }
  }
  Leaders<kSmallest, Lanes<T>> leaders = {SplatLanes(row[0]), {}};
  for (int32_t next = 0; next < extent; next += kLanes) {
    const int32_t first = Lesser<int32_t>(next, extent - kLanes);
    leaders.Meet(LoadLanes(row + first, WholeVector{}), LaneIndices() + first);
  }
  const auto best = CombineLanes<decltype(Lane(leaders.value, 0))>(
      leaders.value,
      [](auto a, auto b) AOTC_INLINE_LAMBDA { return Beats<kSmallest>(a, b) ? a : b; });
  return -LargestLane(Beats<kSmallest>(Splat(best), leaders.value) ? Splat(-extent)
                                                                   : -leaders.index);
}

template <bool kSmallest, typename T>
AOTC_NOINLINE void ArgMax(const ArgMaxParams& params, const T* input, int32_t* output, int begin,
                          int end) {
  const int32_t extent = params.extent;
  const ptrdiff_t inner = params.inner;
  for (ptrdiff_t row = begin; row < end; ++row) {
    const T* from = Advance(input, row * extent * inner);
    int32_t* to = Advance(output, row * inner);
    if constexpr (sizeof(T) <= 4 && kLanes > 1) {
      if (inner > 1) {
        ForEachVector<float>(inner, [&](ptrdiff_t i, auto access) AOTC_INLINE_LAMBDA {
          Leaders<kSmallest, Lanes<T>> leaders = {LoadLanes(from + i, access), {}};
          for (int32_t j = 1; j < extent; ++j) {
            leaders.Meet(LoadLanes(from + j * inner + i, access), Splat(j));
          }
          access.Write(to + i, leaders.index);
        });
        continue;
      }
      if (extent >= kLanes) {
        *to = ArgMaxOfRow<kSmallest>(from, extent);
        continue;
      }
    }
    for (ptrdiff_t i = 0; i < inner; ++i) {
      T best = from[i];
      int32_t index = 0;
      for (int32_t j = 1; j < extent; ++j) {
        const T value = from[j * inner + i];
        index +=
            (j - index) & -int32_t{Beats<kSmallest>(value, best)};  // A branch would be a guess.
        best = Beats<kSmallest>(value, best) ? value : best;
      }
      to[i] = index;
    }
  }
}

template <typename T>
struct Ranked {
  T value;
  int32_t index;

  AOTC_INLINE bool Outranks(const Ranked& other) const {
    return (value > other.value) | ((value == other.value) & (index < other.index));
  }
};

// A Ranked of up to 32 bits as one integer, which halves the time that a heap waits for
// comparisons.
struct RankKey {
  int64_t key;

  AOTC_INLINE bool Outranks(RankKey other) const { return key > other.key; }
};

template <typename T>
AOTC_INLINE auto MakeRank(T value, int32_t index) {
  if constexpr (sizeof(T) == 8) {
    return Ranked<T>{value, index};
  } else if constexpr (kSame<T, float>) {
    const auto bits = BitCast<int32_t>(value);
    return MakeRank<int32_t>(bits < 0 ? INT32_MIN - bits : bits, index);
  } else {
    return RankKey{int64_t{value} * (int64_t{1} << 32) + (INT32_MAX - index)};
  }
}

AOTC_INLINE int32_t IndexOf(RankKey rank) { return INT32_MAX - static_cast<int32_t>(rank.key); }
AOTC_INLINE int32_t IndexOf(Ranked<int64_t> rank) { return rank.index; }

// A binary heap in the caller's memory, with the best entry on top or else the worst.
template <typename Entry, bool kBestOnTop>
class Heap {
 public:
  Heap(Entry* entries, int size) : entries_(entries), size_(size) {
    for (int i = size / 2 - 1; i >= 0; --i) Sink(i, entries[i]);
  }

  bool empty() const { return size_ == 0; }
  const Entry& top() const { return entries_[0]; }
  void ReplaceTop(Entry entry) { Sink(0, entry); }

  Entry Pop() {
    const Entry popped = top();
    --size_;
    Sink(0, entries_[size_]);
    return popped;
  }

 private:
  static AOTC_INLINE bool Above(const Entry& a, const Entry& b) {
    return kBestOnTop ? a.Outranks(b) : b.Outranks(a);
  }

  void Sink(int at, Entry entry) {
    while (at < size_ / 2) {
      int child = 2 * at + 1;
      if (child + 1 < size_) child += Above(entries_[child + 1], entries_[child]) ? 1 : 0;
      if (!Above(entries_[child], entry)) break;
      entries_[at] = entries_[child];
      at = child;
    }
    entries_[at] = entry;
  }

  Entry* entries_;
  int size_;
};

struct TopKParams {
  int32_t extent;
  int32_t k;
};

// Scratch holds k entries.
template <typename T>
AOTC_NOINLINE void TopK(const TopKParams& shared, const T* input, T* values, int32_t* indices,
                        void* scratch, int begin, int end) {
  const TopKParams params = shared;  // A local copy, which no store can alias.
  using Entry = decltype(MakeRank(T{}, 0));
  auto* entries = static_cast<Entry*>(scratch);
  for (ptrdiff_t y = begin; y < end; ++y) {
    const T* row = Advance(input, y * params.extent);
    for (int32_t i = 0; i < params.k; ++i) entries[i] = MakeRank(row[i], i);
    Heap<Entry, false> heap(entries, params.k);
    T worst = row[IndexOf(heap.top())];
    for (int32_t i = params.k; i < params.extent; ++i) {
      if (row[i] <= worst) continue;
      heap.ReplaceTop(MakeRank(row[i], i));
      worst = row[IndexOf(heap.top())];
    }
    for (int i = params.k - 1; i >= 0; --i) {
      const int32_t index = IndexOf(heap.Pop());
      *Advance(values, y * params.k + i) = row[index];
      *Advance(indices, y * params.k + i) = index;
    }
  }
}

}  // namespace AOTC_SIMD_NAMESPACE
}  // namespace aotc::rt

#endif  // AOTC_RUNTIME_KERNELS_REDUCE_RANKING_H_
