#include "codegen/schedule/access.h"

#include <algorithm>
#include <limits>

namespace aotc::codegen {
namespace {

constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
// Each step may become a row of a table in flash, and costs time to compile.
constexpr int64_t kMostStepsInLayer = 1024;
constexpr int64_t kMostStepsInProgram = 200000;

Access& AccessFor(const Operand& operand, LayerAccess& layer) {
  const bool writes = operand.kind == Operand::Kind::kWrite;
  for (Access& access : layer.accesses) {
    if (access.buffer == operand.view.buffer && access.writes == writes) return access;
  }
  return layer.accesses.emplace_back(Access{operand.view.buffer, writes,
                                            std::vector<int64_t>(layer.steps + 1, kNever),
                                            std::vector<int64_t>(layer.steps + 1, 0)});
}

LayerAccess Tabulate(const Program& program, const Layer& layer, int64_t most_steps) {
  LayerAccess table = {.rows = layer.rows()};
  table.step_rows = RoundUp(CeilDiv(table.rows, most_steps), std::max<int64_t>(layer.grain, 1));
  table.steps = CeilDiv(table.rows, table.step_rows);
  for (const Call& call : layer.calls) {
    for (const Operand& operand : call.operands) {
      table.may_fail |= operand.kind == Operand::Kind::kMemory;
      if (!operand.has_buffer()) continue;
      const int64_t bytes = operand.Footprint({0, call.rows}).size();
      if (program.buffers[operand.view.buffer].storage == Storage::kWeights) {
        if (operand.axis == Operand::kWhole) table.weight_bytes += bytes;
        continue;
      }
      if (operand.axis != Operand::kWhole) {
        table.step_bytes = std::max(table.step_bytes, bytes / table.steps);
      }
      Access& access = AccessFor(operand, table);
      for (int64_t step = 0; step <= table.steps; ++step) {
        const int64_t row = std::min(step * table.step_rows, call.rows);
        const Range later = operand.Footprint({row, call.rows});
        if (later.size() > 0) access.from[step] = std::min(access.from[step], later.begin);
        access.upto[step] = std::max(access.upto[step], operand.Footprint({0, row}).end);
      }
    }
  }
  return table;
}

bool SameAddresses(const View& a, const View& b) {
  return a.offset == b.offset && a.shape == b.shape && a.strides == b.strides &&
         a.element_bytes() == b.element_bytes();
}

}  // namespace

const Access& LayerAccess::WriteOf(int buffer) const {
  return *std::find_if(accesses.begin(), accesses.end(), [&](const Access& access) {
    return access.writes && access.buffer == buffer;
  });
}

std::vector<BufferUse> FindUses(const Program& program) {
  std::vector<BufferUse> uses(program.buffers.size());
  std::vector<int64_t> written(uses.size());
  for (int index = 0; index < std::ssize(program.layers); ++index) {
    program.layers[index].ForEachAccess({}, [&](const Operand& operand, Range) {
      const View& view = operand.view;
      const bool writes = operand.kind == Operand::Kind::kWrite;
      BufferUse& use = uses[view.buffer];
      std::vector<int>& layers = writes ? use.writers : use.readers;
      if (layers.empty() || layers.back() != index) layers.push_back(index);
      if (use.last < 0 && !program.buffers[view.buffer].given) use.first = index;
      use.last = index;
      if (!writes) return;
      written[view.buffer] += view.elements() * view.element_bytes();
      const Buffer& buffer = program.buffers[view.buffer];
      use.rewritten = buffer.storage == Storage::kState || written[view.buffer] > buffer.bytes;
    });
  }
  for (size_t i = 0; i < uses.size(); ++i) {
    if (program.buffers[i].kept && uses[i].last >= 0)
      uses[i].last = static_cast<int>(program.layers.size());
  }
  return uses;
}

AccessTable::AccessTable(const Program& program, int64_t alignment)
    : program_(program), alignment_(alignment), uses_(FindUses(program)) {
  const int64_t most_steps = std::clamp<int64_t>(
      kMostStepsInProgram / (std::ssize(program.layers) + 1), 8, kMostStepsInLayer);
  for (const Layer& layer : program.layers) layers_.push_back(Tabulate(program, layer, most_steps));
}

int AccessTable::DyingInput(int first, int last) const {
  int best = -1;
  for (const Access& access : layers_[first].accesses) {
    const BufferUse& use = uses_[access.buffer];
    if (!access.writes && InArena(access.buffer) && use.first < first && use.last <= last &&
        (best < 0 || Bytes(access.buffer) > Bytes(best))) {
      best = access.buffer;
    }
  }
  return best;
}

int AccessTable::NewResult(int first, int last) const {
  int best = -1;
  for (const Access& access : layers_[last].accesses) {
    const BufferUse& use = uses_[access.buffer];
    if (access.writes && InArena(access.buffer) && use.first >= first && use.last > last &&
        (best < 0 || Bytes(access.buffer) > Bytes(best))) {
      best = access.buffer;
    }
  }
  return best;
}

int AccessTable::InPlaceInput(int index) const {
  const Layer& layer = program_.layers[index];
  std::vector<const View*> results;
  layer.ForEachAccess({}, [&](const Operand& operand, Range) {
    if (operand.kind == Operand::Kind::kWrite) results.push_back(&operand.view);
  });
  if (results.size() != 1) return -1;
  const View& result = *results[0];
  if (!InArena(result.buffer) || uses_[result.buffer].first != index) return -1;

  for (const Access& access : layers_[index].accesses) {
    const int buffer = access.buffer;
    if (access.writes || !InArena(buffer) || uses_[buffer].last != index ||
        uses_[buffer].first == index || Bytes(buffer) != Bytes(result.buffer)) {
      continue;
    }
    bool safe = true;
    layer.ForEachAccess({}, [&](const Operand& operand, Range) {
      safe &= operand.view.buffer != buffer ||
              (operand.elementwise && SameAddresses(operand.view, result));
    });
    if (safe) return buffer;
  }
  return -1;
}

}  // namespace aotc::codegen
