#include "codegen/schedule/stripes.h"

#include <algorithm>
#include <limits>
#include <map>
#include <numeric>
#include <queue>
#include <utility>

namespace aotc::codegen {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
constexpr int64_t kMostPiecesInLayer = 512;  // Each is a row of a table in flash.

Range Union(Range a, Range b) {
  if (a.size() == 0) return b;
  if (b.size() == 0) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

Range Written(const Layer& layer, int buffer, Range rows) {
  Range bytes;
  layer.ForEachAccess(rows, [&](const Operand& operand, Range footprint) {
    if (operand.kind == Operand::Kind::kWrite && operand.view.buffer == buffer) {
      bytes = Union(bytes, footprint);
    }
  });
  return bytes;
}

// The first index in [low, high] from which `holds` is true; `high` if none before it.
template <typename Predicate>
int64_t FirstWhere(int64_t low, int64_t high, Predicate holds) {
  while (low < high) {
    const int64_t middle = low + (high - low) / 2;
    holds(middle) ? high = middle : low = middle + 1;
  }
  return low;
}

// The row, within `rows`, that a writer must reach before all bytes below `limit` are final.
int64_t RowsToReach(const Layer& writer, int buffer, Range rows, int64_t limit) {
  return FirstWhere(rows.begin, rows.end, [&](int64_t row) {
    const Range later = Written(writer, buffer, {row, rows.end});
    return later.size() == 0 || later.begin >= limit;
  });
}

}  // namespace

// Orders the pieces of one part. A layer pulls from its producers just the rows that it needs.
class Striper::Run {
 public:
  Run(const Striper& striper, int first, int last, int64_t stripe_bytes)
      : striper_(striper),
        layers_(striper.program_.layers),
        first_(first),
        last_(last),
        todo_(last - first + 1) {
    for (int layer = first; layer <= last; ++layer) {
      stripe_rows_.push_back(first == last ? kMaxTensorBytes
                                           : striper.StripeRows(layer, stripe_bytes));
    }
  }

  // This part takes [from, to) of `total` shares of every layer whose result outlives the task.
  std::vector<Piece> Order(int64_t from, int64_t to, int64_t total) && {
    std::vector<int> roots;
    for (int index = last_; index >= first_; --index) {
      if (IsRoot(index)) {
        const Layer& layer = layers_[index];
        const auto cut = [&](int64_t share) {
          return std::min(CeilDiv(layer.rows(), layer.grain) * share / total * layer.grain,
                          layer.rows());
        };
        todo(index) = {cut(from), cut(to)};
        roots.push_back(index);
      }
      Demand(index);
    }

    // Roots keep pace with one another, so that what they share can be dropped early.
    using Entry = std::pair<double, int>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    const std::vector<Range> whole = todo_;
    for (const int root : roots) queue.emplace(0, root);
    while (!queue.empty()) {
      const int root = queue.top().second;
      queue.pop();
      if (todo(root).size() == 0) continue;
      Advance(root, todo(root).end);
      queue.emplace(1 - static_cast<double>(todo(root).size()) /
                            static_cast<double>(whole[root - first_].size()),
                    root);
    }
    return std::move(pieces_);
  }

 private:
  Range& todo(int layer) { return todo_[layer - first_]; }

  bool IsRoot(int layer) const {
    bool root = first_ == last_;
    layers_[layer].ForEachAccess({}, [&](const Operand& operand, Range) {
      root |= operand.kind == Operand::Kind::kWrite &&
              !striper_.IsInternal(operand.view.buffer, first_, last_);
    });
    return root;
  }

  // Calls visit(writer, buffer, bytes) for each earlier layer of the task that `rows` may need.
  template <typename Visit>
  void ForEachProducer(int reader, Range rows, Visit visit) {
    layers_[reader].ForEachAccess(rows, [&](const Operand& operand, Range bytes) {
      if (operand.kind != Operand::Kind::kRead || bytes.size() == 0) return;
      const std::vector<int>& writers = striper_.use(operand.view.buffer).writers;
      for (auto it = std::lower_bound(writers.begin(), writers.end(), first_);
           it != writers.end() && *it < reader; ++it) {
        visit(*it, operand.view.buffer, bytes);
      }
    });
  }

  void Demand(int reader) {
    ForEachProducer(reader, todo(reader), [&](int index, int buffer, Range bytes) {
      const Layer& writer = layers_[index];
      Range rows = {0, writer.rows()};
      if (!writer.in_order) {
        rows.end = RowsToReach(writer, buffer, rows, bytes.end);
        rows.begin = FirstWhere(0, rows.end, [&](int64_t row) {
          return Written(writer, buffer, {0, row + 1}).end > bytes.begin;
        });
      }
      todo(index) = Union(todo(index), rows);
    });
  }

  // Adds one piece of a layer, which ends at `row` or sooner.
  void Advance(int layer, int64_t row) {
    const int64_t begin = todo(layer).begin;
    const int64_t count = CeilDiv(row - begin, stripe_rows_[layer - first_]);
    const int64_t even = RoundUp(CeilDiv(row - begin, count), layers_[layer].grain);
    const Range rows = {begin, std::min(begin + even, todo(layer).end)};
    ForEachProducer(layer, rows, [&](int writer, int buffer, Range bytes) {
      int64_t needed = RowsToReach(layers_[writer], buffer, todo(writer), bytes.end);
      if (needed > todo(writer).begin) {
        needed = std::max(needed,
                          std::min(todo(writer).begin + layers_[writer].rows() / kMostPiecesInLayer,
                                   todo(writer).end));
      }
      while (todo(writer).begin < needed) Advance(writer, needed);
    });
    todo(layer).begin = rows.end;
    pieces_.push_back({layer, rows});
  }

  const Striper& striper_;
  const std::vector<Layer>& layers_;
  int first_;
  int last_;
  std::vector<Range> todo_;
  std::vector<int64_t> stripe_rows_;
  std::vector<Piece> pieces_;
};

namespace {

// What must be in a line buffer while one piece runs.
struct Occupancy {
  size_t piece;
  Range bytes;
};

// For each line buffer, over the pieces that touch it: from the lowest byte still to be used, to
// the highest used so far.
std::vector<std::vector<Occupancy>> Occupancies(const Program& program,
                                                const std::vector<Piece>& pieces,
                                                const std::map<int, int>& line_buffers,
                                                int64_t alignment) {
  std::vector<std::vector<Occupancy>> all(line_buffers.size());
  for (size_t i = 0; i < pieces.size(); ++i) {
    program.layers[pieces[i].layer].ForEachAccess(
        pieces[i].range, [&](const Operand& operand, Range bytes) {
          const auto found = line_buffers.find(operand.view.buffer);
          if (found == line_buffers.end() || bytes.size() == 0) return;
          std::vector<Occupancy>& uses = all[found->second];
          if (uses.empty() || uses.back().piece != i) uses.push_back({i, bytes});
          uses.back().bytes = Union(uses.back().bytes, bytes);
        });
  }
  for (std::vector<Occupancy>& uses : all) {
    int64_t high = 0;
    for (Occupancy& use : uses) use.bytes.end = high = std::max(high, use.bytes.end);
    int64_t low = kNever;
    for (auto use = uses.rbegin(); use != uses.rend(); ++use) {
      use->bytes.begin = low = std::min(low, use->bytes.begin / alignment * alignment);
    }
  }
  return all;
}

// Slides a line buffer only when the next piece would run off its end.
std::vector<Piece> WithSlides(const std::vector<Piece>& pieces,
                              const std::vector<std::vector<Occupancy>>& occupancies,
                              const std::vector<LineBuffer>& line_buffers) {
  std::vector<std::vector<Piece>> slides(pieces.size());
  for (size_t index = 0; index < line_buffers.size(); ++index) {
    int64_t origin = -1;
    int64_t filled = 0;
    for (const Occupancy& use : occupancies[index]) {
      if (origin < 0 || use.bytes.end - origin > line_buffers[index].bytes) {
        origin = use.bytes.begin;
        slides[use.piece].push_back(
            {Piece::kSlide, {origin, std::max(origin, filled)}, static_cast<int>(index)});
      }
      filled = use.bytes.end;
    }
  }
  std::vector<Piece> all;
  for (size_t i = 0; i < pieces.size(); ++i) {
    all.insert(all.end(), slides[i].begin(), slides[i].end());
    all.push_back(pieces[i]);
  }
  return all;
}

}  // namespace

Striper::Striper(const Program& program, int64_t alignment)
    : program_(program), alignment_(alignment), uses_(program.buffers.size()) {
  for (int index = 0; index < static_cast<int>(program.layers.size()); ++index) {
    program.layers[index].ForEachAccess({}, [&](const Operand& operand, Range) {
      BufferUse& use = uses_[operand.view.buffer];
      std::vector<int>& layers = operand.kind == Operand::Kind::kWrite ? use.writers : use.readers;
      if (layers.empty() || layers.back() != index) layers.push_back(index);
      if (use.first < 0) use.first = index;
      use.last = index;
    });
  }
}

bool Striper::IsInternal(int buffer, int first, int last) const {
  return program_.buffers[buffer].storage == Storage::kArena && uses_[buffer].first >= first &&
         uses_[buffer].last <= last;
}

int64_t Striper::StripeRows(int index, int64_t stripe_bytes) const {
  const Layer& layer = program_.layers[index];
  const int64_t rows = layer.rows();
  int64_t most_bytes = 1;
  layer.ForEachAccess({0, rows}, [&](const Operand& operand, Range bytes) {
    if (operand.axis != Operand::kWhole) most_bytes = std::max(most_bytes, bytes.size());
  });
  const int64_t wanted =
      std::max(rows * stripe_bytes / most_bytes, CeilDiv(rows, kMostPiecesInLayer));
  return std::max(wanted / layer.grain, int64_t{1}) * layer.grain;
}

Task Striper::Build(int first, int last, int64_t stripe_bytes,
                    const std::vector<int64_t>& shares) const {
  Task task = {.first_layer = first, .last_layer = last};
  std::map<int, int> line_buffers;
  for (int layer = first; first < last && layer <= last; ++layer) {
    program_.layers[layer].ForEachAccess({}, [&](const Operand& operand, Range) {
      const int buffer = operand.view.buffer;
      if (IsInternal(buffer, first, last) &&
          line_buffers.emplace(buffer, static_cast<int>(line_buffers.size())).second) {
        task.line_buffers.push_back({buffer});
      }
    });
  }

  const int64_t total = std::accumulate(shares.begin(), shares.end(), int64_t{0});
  std::vector<std::vector<std::vector<Occupancy>>> occupancies;
  std::vector<int64_t> most_rows(last - first + 1, 1);
  for (int64_t from = 0; const int64_t share : shares) {
    std::vector<Piece> pieces =
        Run(*this, first, last, stripe_bytes).Order(from, from + share, total);
    from += share;
    if (pieces.empty()) continue;
    for (const Piece& piece : pieces) {
      most_rows[piece.layer - first] = std::max(most_rows[piece.layer - first], piece.range.size());
    }
    occupancies.push_back(Occupancies(program_, pieces, line_buffers, alignment_));
    task.parts.push_back(std::move(pieces));
  }

  int64_t offset = RoundUp(4 * static_cast<int64_t>(line_buffers.size()), alignment_);
  for (size_t index = 0; index < task.line_buffers.size(); ++index) {
    LineBuffer& line_buffer = task.line_buffers[index];
    for (const auto& part : occupancies) {
      for (const Occupancy& use : part[index]) {
        line_buffer.bytes = std::max(line_buffer.bytes, RoundUp(use.bytes.size(), alignment_));
      }
    }
    line_buffer.offset = offset;
    offset += line_buffer.bytes;
  }
  for (size_t part = 0; part < task.parts.size(); ++part) {
    task.parts[part] = WithSlides(task.parts[part], occupancies[part], task.line_buffers);
  }

  task.kernel_scratch_offset = task.least_scratch = task.useful_scratch = offset;
  for (int index = first; index <= last; ++index) {
    const Layer& layer = program_.layers[index];
    const int64_t overread = layer.overreads && offset > 0 ? kOverreadBytes : 0;
    const auto with = [&](int64_t bytes) {
      return RoundUp(offset + std::max(bytes, overread), alignment_);
    };
    task.least_scratch = std::max(task.least_scratch, with(layer.LeastScratch()));
    task.useful_scratch =
        std::max(task.useful_scratch, with(layer.UsefulScratch(most_rows[index - first])));
  }
  return task;
}

}  // namespace aotc::codegen
