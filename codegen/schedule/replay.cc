#include "codegen/schedule/replay.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace aotc::codegen {
namespace {

constexpr uint32_t kGarbage = 0;
constexpr int kNobody = -1;
constexpr int kSeveral = -2;

uint32_t Mix(uint32_t hash, int64_t value) {
  hash = (hash ^ static_cast<uint32_t>(value)) * 0x9E3779B1U;
  return (hash ^ hash >> 15) + 1;
}

// Calls visit(offset in the buffer) for the bytes of one row.
template <typename Visit>
void ForEachByte(const Operand& operand, int64_t row, Visit visit) {
  View view = operand.view;
  if (operand.axis != Operand::kWhole) {
    const Range own = {row, row + 1};
    const Range indices = operand.map(own).Within(view.shape[operand.axis]);
    view = view.Sliced(operand.axis, indices.begin, indices.size());
  }
  for (int64_t i = 0; i < view.shape[0]; ++i) {
    for (int64_t j = 0; j < view.shape[1]; ++j) {
      for (int64_t k = 0; k < view.shape[2]; ++k) {
        visit(view.offset + i * view.strides[0] + j * view.strides[1] + k * view.strides[2]);
      }
    }
  }
}

class Machine {
 public:
  // The arena comes first in memory, and then a place for each buffer.
  Machine(const Program& program, int64_t arena_bytes)
      : program_(program), arena_bytes_(arena_bytes), cells_(arena_bytes) {
    for (const Buffer& buffer : program.buffers) {
      homes_.push_back(std::ssize(cells_));
      const bool given = buffer.storage == Storage::kInput || buffer.storage == Storage::kState;
      for (int64_t i = 0; i < buffer.bytes; ++i) {
        cells_.push_back({given ? Mix(static_cast<uint32_t>(homes_.size()) << 16, i) : kGarbage});
      }
    }
    origins_ = homes_;
  }

  void RunWhole() {
    for (const Layer& layer : program_.layers) Run(layer, {0, layer.rows()});
  }

  void RunSchedule(const Schedule& schedule) {
    for (const Task& task : schedule.tasks) {
      for (Cell& cell : cells_) cell.reader = cell.writer = kNobody;
      for (part_ = 0; part_ < std::ssize(task.parts); ++part_) RunPart(schedule, task);
    }
  }

  Replay Finish() && {
    for (size_t i = 0; const Buffer& buffer : program_.buffers) {
      const int64_t home = homes_[i++];
      if (buffer.storage == Storage::kArena) continue;
      for (int64_t j = 0; j < buffer.bytes; ++j) replay_.results.push_back(cells_[home + j].tag);
    }
    return std::move(replay_);
  }

 private:
  struct Cell {
    uint32_t tag = kGarbage;
    int reader = kNobody;  // The parts of this task.
    int writer = kNobody;
  };

  void Require(bool holds, const char* fault) {
    if (!holds && replay_.fault.empty()) replay_.fault = fault;
  }

  Cell& Touch(int64_t address, bool in_arena, bool writes) {
    const bool inside = address >= 0 && address < (in_arena ? arena_bytes_ : std::ssize(cells_));
    Require(inside, "an access is out of bounds");
    Cell& cell = inside ? cells_[address] : stray_;
    const auto mine = [&](int part) { return part == kNobody || part == part_; };
    Require(mine(cell.writer) && (!writes || mine(cell.reader)), "two parts race");
    int& user = writes ? cell.writer : cell.reader;
    user = mine(user) ? part_ : kSeveral;
    return cell;
  }

  void Spoil(int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) Touch(i, true, true).tag = kGarbage;
  }

  void RunPart(const Schedule& schedule, const Task& task) {
    scheduled_ = true;
    for (size_t buffer = 0; buffer < origins_.size(); ++buffer) {
      if (program_.buffers[buffer].storage != Storage::kArena) continue;
      const int64_t offset = schedule.placements[buffer].offset;
      origins_[buffer] = offset < 0 ? -kMaxTensorBytes : offset;
    }
    for (const int buffer : task.line_buffers) origins_[buffer] = -kMaxTensorBytes;
    const int64_t scratch = task.scratch_offset + part_ * task.scratch_bytes;
    for (const WorkItem& item : task.parts[part_]) {
      if (item.layer != WorkItem::kLineMove) {
        const Layer& layer = program_.layers[item.layer];
        Require(task.scratch_bytes - task.kernel_scratch_offset >= layer.LeastScratch(),
                "a kernel lacks scratch");
        Spoil(scratch + task.kernel_scratch_offset, scratch + task.scratch_bytes);
        Run(layer, item.range);
        continue;
      }
      for (int64_t i = item.range.begin; i < item.range.end; ++i) {
        RunLineMove(task, task.line_moves[i], scratch);
      }
    }
  }

  void RunLineMove(const Task& task, const LineMove& line_move, int64_t scratch) {
    std::vector<uint32_t> moved;
    for (int64_t i = 0; i < line_move.bytes.size(); ++i) {
      moved.push_back(Touch(scratch + line_move.from + i, true, false).tag);
    }
    for (int64_t i = scratch + line_move.to; const uint32_t tag : moved) {
      Touch(i++, true, true).tag = tag;
    }
    if (line_move.line_buffer == LineMove::kNone) return;
    origins_[task.line_buffers[line_move.line_buffer]] =
        scratch + line_move.to - line_move.bytes.begin;
    // Whatever else is where the origins are kept is lost.
    Spoil(scratch + task.origins_offset, scratch + task.kernel_scratch_offset);
  }

  // Calls visit(tag) for the bytes that a row touches through the operands that `selects`.
  template <typename Selects, typename Visit>
  void ForEachTag(const Layer& layer, int64_t row, Selects selects, Visit visit) {
    for (const Call& call : layer.calls) {
      for (const Operand& operand : call.operands) {
        if (row >= call.rows || !selects(operand)) continue;
        const int buffer = operand.view.buffer;
        const bool in_arena = scheduled_ && program_.buffers[buffer].storage == Storage::kArena;
        ForEachByte(operand, row, [&](int64_t offset) {
          const int64_t address = origins_[buffer] + offset;
          Require(!in_arena || !layer.overreads || address + kOverreadBytes < arena_bytes_,
                  "a kernel may read past the arena");
          visit(Touch(address, in_arena, operand.kind == Operand::Kind::kWrite).tag);
        });
      }
    }
  }

  // A kernel may write any of its rows before it has read the rest, except element by element.
  void Run(const Layer& layer, Range rows) {
    const auto writes = [](const Operand& operand) {
      return operand.kind == Operand::Kind::kWrite;
    };
    std::vector<uint32_t> hashes(rows.size(), std::hash<std::string>()(layer.name));
    for (const bool elementwise : {true, false}) {
      for (int64_t row = rows.begin; row < rows.end; ++row) {
        uint32_t& hash = hashes[row - rows.begin];
        ForEachTag(
            layer, row,
            [&](const Operand& operand) {
              return !writes(operand) && operand.elementwise == elementwise;
            },
            [&](uint32_t tag) { hash = Mix(hash, tag); });
      }
      for (int64_t row = rows.begin; elementwise && !layer.in_order && row < rows.end; ++row) {
        ForEachTag(layer, row, writes, [](uint32_t& tag) { tag = kGarbage; });
      }
    }
    for (int64_t row = rows.begin; row < rows.end; ++row) {
      uint32_t hash = hashes[row - rows.begin];
      ForEachTag(layer, row, writes, [&](uint32_t& tag) {
        tag = hash = Mix(hash, layer.in_order && row > 0 ? tag : row);
      });
    }
  }

  const Program& program_;
  int64_t arena_bytes_;
  std::vector<Cell> cells_;
  Cell stray_;
  std::vector<int64_t> homes_;
  std::vector<int64_t> origins_;  // By buffer: where byte 0 is now.
  bool scheduled_ = false;
  int part_ = 0;
  Replay replay_;
};

}  // namespace

Replay ReplayWhole(const Program& program) {
  Machine machine(program, 0);
  machine.RunWhole();
  return std::move(machine).Finish();
}

Replay ReplaySchedule(const Program& program, const Schedule& schedule) {
  Machine machine(program, schedule.arena_bytes);
  machine.RunSchedule(schedule);
  return std::move(machine).Finish();
}

}  // namespace aotc::codegen
