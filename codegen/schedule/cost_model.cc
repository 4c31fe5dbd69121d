#include "codegen/schedule/cost_model.h"

#include <algorithm>

namespace aotc::codegen {
namespace {

constexpr double kPieceCycles = 150;
constexpr double kSlideCycles = 25;
constexpr double kBarrierCycles = 4500;
constexpr double kCyclesPerSharedByte = 0.005;
constexpr double kCrampedSlowdown = 0.4;
constexpr int64_t kNearCacheBytes = 32 << 10;
constexpr double kCyclesPerFarByte = 0.002;
// Past the second-level cache. The first is measured on AMD Zen 5, whose prefetchers hide most of
// it; the second is an estimate for cores that have no third level.
constexpr double kCyclesPerUncachedByteOnX86 = 0.012;
constexpr double kCyclesPerUncachedByte = 0.03;

}  // namespace

CostModel::CostModel(const Target& target)
    : has_caches_(!target.Has(kMicrocontroller)),
      far_cache_bytes_(target.Has(kSse2) ? 768 << 10 : 256 << 10),
      cycles_per_uncached_byte_(target.Has(kSse2) ? kCyclesPerUncachedByteOnX86
                                                  : kCyclesPerUncachedByte),
      copied_bytes_per_cycle_(target.simd.lanes > 1 ? 2.0 * target.simd.lanes : 1.5),
      idle_pixels_(target.simd.lanes > 1 ? 2.5 : 0.3) {}

double CostModel::Piece(const Layer& layer) const {
  int64_t pixels = 0;
  layer.ForEachAccess({}, [&](const Operand& operand, Range) {
    const View& view = operand.view;
    if (operand.kind == Operand::Kind::kWrite && view.rank() == 4 && view.elements() > 0) {
      pixels += view.elements() / view.shape.back();
    }
  });
  const bool tiled = layer.macs > 0 && pixels > 0;
  return kPieceCycles + (tiled ? layer.cycles * idle_pixels_ / static_cast<double>(pixels) : 0);
}

double CostModel::Reuse(int64_t bytes, int64_t distance) const {
  if (!has_caches_) return 0;
  // A cache stops helping gradually, as the distance goes from its size to twice that.
  const auto missed = [&](int64_t cache) {
    return std::clamp(static_cast<double>(distance) / static_cast<double>(cache) - 1, 0.0, 1.0);
  };
  return static_cast<double>(bytes) * (missed(kNearCacheBytes) * kCyclesPerFarByte +
                                       missed(far_cache_bytes_) * cycles_per_uncached_byte_);
}

double CostModel::Slides(Occupancy::Traffic traffic) const {
  return static_cast<double>(traffic.slides) * kSlideCycles +
         static_cast<double>(traffic.bytes) / copied_bytes_per_cycle_;
}

double CostModel::Barrier(int64_t touched_bytes) const {
  return kBarrierCycles + static_cast<double>(touched_bytes) * kCyclesPerSharedByte;
}

double CostModel::Cramped(int64_t scratch, int64_t least, int64_t useful) {
  if (scratch >= useful) return 0;
  // The number of blocks is inversely proportional to the scratch.
  const auto blocks = [&](int64_t bytes) {
    return static_cast<double>(least) / static_cast<double>(std::max<int64_t>(bytes, 1));
  };
  return kCrampedSlowdown * (blocks(scratch) - blocks(useful));
}

}  // namespace aotc::codegen
