// Interleaves consecutive layers so that the tensors between them exist only a few rows at a time.
#ifndef AOTC_CODEGEN_SCHEDULE_STRIPES_H_
#define AOTC_CODEGEN_SCHEDULE_STRIPES_H_

#include <cstdint>
#include <vector>

#include "codegen/schedule/access.h"

namespace aotc::codegen {

struct Stripe {
  int layer;
  Range steps;
};

// One thread's part of a task: [from, to) of `total`.
struct Fraction {
  int64_t from = 0;
  int64_t to = 1;
  int64_t total = 1;

  Range Of(int64_t count) const {
    return {(count * from + total / 2) / total, (count * to + total / 2) / total};
  }
};

std::vector<Fraction> Fractions(const std::vector<int64_t>& ratios);

// The steps of each of layers [first, last] that it takes to compute a share of the results that
// outlive them. Neighbouring shares both compute the rows between them, so neither has to wait.
std::vector<Range> Demand(const AccessTable& table, int first, int last, Fraction fraction);

// The most steps of a layer in one stripe, if a stripe should touch about `stripe_bytes`.
int64_t StripeSteps(const LayerAccess& layer, int64_t stripe_bytes);

// Orders that demand. A layer pulls from its producers just the rows that it needs, so leaving out
// the first layers does not change the order of the rest.
std::vector<Stripe> OrderStripes(const AccessTable& table, int first, int last,
                                 int64_t stripe_bytes, Fraction fraction = {});

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_STRIPES_H_
