// Gives blocks offsets so that no two are in the same place at the same time. It sees only sizes
// and lifetimes.
#ifndef AOTC_CODEGEN_SCHEDULE_ALLOCATOR_H_
#define AOTC_CODEGEN_SCHEDULE_ALLOCATOR_H_

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

namespace aotc::codegen {

struct Block {
  int64_t bytes = 0;
  int first = 0;  // Times, both inclusive.
  int last = 0;
  int64_t offset = 0;
};

// First fit, in whichever of a few orders gives the lowest top. Returns that top. Offsets are
// multiples of whatever all sizes are.
int64_t Allocate(std::vector<Block>& blocks);

using LiveBlocks = std::multimap<int64_t, const Block*>;  // By offset.

void ForEachTime(const std::vector<Block>& blocks,
                 const std::function<void(int time, const LiveBlocks& live)>& visit);

bool AnyOverlap(const std::vector<Block>& blocks);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_ALLOCATOR_H_
