#include "codegen/schedule/stripes.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace aotc::codegen {
namespace {

bool IsRoot(const AccessTable& table, int layer, int first, int last) {
  const std::vector<Access>& accesses = table.layer(layer).accesses;
  return layer == last || table.layer(layer).may_fail ||
         std::any_of(accesses.begin(), accesses.end(), [&](const Access& access) {
           return access.writes && !table.IsInternal(access.buffer, first, last);
         });
}

// Calls visit(writer, its steps) for each layer from `first` on that may write what these steps
// of `reader` read.
template <typename Visit>
void ForEachProducer(const AccessTable& table, int first, int reader, Range steps, Visit visit) {
  if (steps.size() == 0) return;
  for (const Access& read : table.layer(reader).accesses) {
    const Range bytes = read.Bytes(steps);
    if (read.writes || bytes.size() == 0) continue;
    const std::vector<int>& writers = table.use(read.buffer).writers;
    for (auto it = std::lower_bound(writers.begin(), writers.end(), first);
         it != writers.end() && *it < reader; ++it) {
      const Access& write = table.layer(*it).WriteOf(read.buffer);
      const auto begin = std::upper_bound(write.upto.begin(), write.upto.end(), bytes.begin);
      const auto end = std::lower_bound(write.from.begin(), write.from.end(), bytes.end);
      const Range needed = {begin - write.upto.begin() - 1, end - write.from.begin()};
      if (needed.size() > 0) visit(*it, needed);
    }
  }
}

class Interleaver {
 public:
  Interleaver(const AccessTable& table, int first, int last, int64_t stripe_bytes,
              Fraction fraction)
      : table_(table),
        first_(first),
        last_(last),
        stripe_bytes_(stripe_bytes),
        todo_(Demand(table, first, last, fraction)) {}

  std::vector<Stripe> Run() && {
    // Roots keep pace with one another, so that what they share can be dropped early. Among equals
    // the later goes first, since it pulls the earlier along.
    std::priority_queue<std::pair<double, int>> queue;
    const std::vector<Range> whole = todo_;
    for (int layer = first_; layer <= last_; ++layer) {
      if (IsRoot(table_, layer, first_, last_)) queue.emplace(1, layer);
    }
    while (!queue.empty()) {
      const auto [queued, root] = queue.top();
      queue.pop();
      if (todo(root).size() == 0) continue;
      const auto left = [&, root = root] {
        return static_cast<double>(todo(root).size()) /
               static_cast<double>(whole[root - first_].size());
      };
      if (left() == queued) Advance(root, todo(root).end);
      queue.emplace(left(), root);
    }
    return std::move(stripes_);
  }

 private:
  Range& todo(int layer) { return todo_[layer - first_]; }

  // Adds one stripe of a layer, which ends at step `end` or sooner.
  void Advance(int layer, int64_t end) {
    const int64_t begin = todo(layer).begin;
    const int64_t count = CeilDiv(end - begin, StripeSteps(table_.layer(layer), stripe_bytes_));
    const Range steps = {begin, begin + CeilDiv(end - begin, count)};
    ForEachProducer(table_, first_, layer, steps, [&](int writer, Range needed) {
      needed.end = std::min(needed.end, todo(writer).end);
      while (todo(writer).begin < needed.end) Advance(writer, needed.end);
    });
    todo(layer).begin = steps.end;
    stripes_.push_back({layer, steps});
  }

  const AccessTable& table_;
  int first_;
  int last_;
  int64_t stripe_bytes_;
  std::vector<Range> todo_;
  std::vector<Stripe> stripes_;
};

}  // namespace

std::vector<Fraction> Fractions(const std::vector<int64_t>& ratios) {
  const int64_t total = std::accumulate(ratios.begin(), ratios.end(), int64_t{0});
  std::vector<Fraction> fractions;
  for (int64_t from = 0; const int64_t ratio : ratios) {
    fractions.push_back({from, from + ratio, total});
    from += ratio;
  }
  return fractions;
}

std::vector<Range> Demand(const AccessTable& table, int first, int last, Fraction fraction) {
  std::vector<Range> demand(last - first + 1);
  for (int layer = last; layer >= first; --layer) {
    Range& own = demand[layer - first];
    const int64_t steps = table.layer(layer).steps;
    if (IsRoot(table, layer, first, last)) own = fraction.Of(steps);
    if (table.program().layers[layer].in_order) own.begin = 0;
    ForEachProducer(table, first, layer, own, [&](int writer, Range needed) {
      Range& all = demand[writer - first];
      all = all.size() == 0
                ? needed
                : Range{std::min(all.begin, needed.begin), std::max(all.end, needed.end)};
    });
  }
  return demand;
}

int64_t StripeSteps(const LayerAccess& layer, int64_t stripe_bytes) {
  return std::clamp<int64_t>(stripe_bytes / layer.step_bytes, 1, layer.steps);
}

std::vector<Stripe> OrderStripes(const AccessTable& table, int first, int last,
                                 int64_t stripe_bytes, Fraction fraction) {
  return Interleaver(table, first, last, stripe_bytes, fraction).Run();
}

}  // namespace aotc::codegen
