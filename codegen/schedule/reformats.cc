#include "codegen/schedule/reformats.h"

#include <set>

#include "codegen/schedule/access.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kSmallestTensorBytes = 1024;  // Stripes of less would save nothing.

// Whether the first half of a layer's rows leaves some of the buffer alone.
bool Streams(const Layer& layer, int buffer, int64_t bytes) {
  bool streams = layer.rows() > layer.grain;
  layer.ForEachAccess({0, layer.rows() / 2}, [&](const Operand& operand, Range footprint) {
    streams &= operand.view.buffer != buffer || footprint.size() <= bytes * 2 / 3;
  });
  return streams;
}

}  // namespace

std::vector<int> ReformatReaders(const Program& program) {
  const std::vector<BufferUse> uses = FindUses(program);
  std::vector<int> readers(program.layers.size(), -1);
  std::vector<bool> follows_convolution(program.layers.size());
  for (int index = 0; index < std::ssize(program.layers); ++index) {
    const Layer& layer = program.layers[index];
    if (layer.macs == 0 && !follows_convolution[index]) continue;
    std::set<int> results;
    layer.ForEachAccess({}, [&](const Operand& operand, Range) {
      if (operand.kind == Operand::Kind::kWrite) results.insert(operand.view.buffer);
    });
    if (results.size() != 1) continue;
    const int result = *results.begin();
    const Buffer& buffer = program.buffers[result];
    const BufferUse& use = uses[result];
    if (buffer.storage != Storage::kArena || buffer.bytes < kSmallestTensorBytes ||
        use.writers.size() != 1 || use.readers.size() != 1) {
      continue;
    }
    const Layer& reader = program.layers[use.readers[0]];
    if (reader.role == Role::kReformat && Streams(layer, result, buffer.bytes) &&
        Streams(reader, result, buffer.bytes)) {
      readers[index] = use.readers[0];
      follows_convolution[use.readers[0]] = true;
    }
  }
  return readers;
}

std::vector<bool> FindReformats(const Program& program) {
  std::vector<bool> next;
  for (const int reader : ReformatReaders(program)) next.push_back(reader == std::ssize(next) + 1);
  return next;
}

int64_t CountFolded(const Program& program, const std::vector<Task>& tasks) {
  const std::vector<bool> feeds_reformat = FindReformats(program);
  int64_t count = std::count_if(program.layers.begin(), program.layers.end(),
                                [](const Layer& layer) { return layer.writes_final_layout; });
  for (const Task& task : tasks) {
    for (int layer = task.first_layer; layer < task.last_layer; ++layer) {
      count += feeds_reformat[layer] && program.layers[layer].macs > 0 ? 1 : 0;
    }
  }
  return count;
}

}  // namespace aotc::codegen
