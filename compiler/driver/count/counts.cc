#include "compiler/driver/count/counts.h"

#include <sstream>
#include <string>
#include <string_view>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/package/files.h"
#include "compiler/driver/count/cycles.h"

namespace aotc {

const EmbeddedFiles& QemuPluginFiles();  // The build generates it.

namespace {

constexpr size_t kFirstLayer = 2;  // Among the parts of harness/count.cc.

template <typename T>
T Read(std::string_view bytes, size_t offset) {
  T value = {};
  if (offset < bytes.size()) bytes.copy(reinterpret_cast<char*>(&value), sizeof value, offset);
  return value;
}

// What a 32-bit ELF file loads, from this address on.
std::string_view CodeAt(std::string_view elf, uint64_t address) {
  struct Segment {
    uint32_t type, offset, address, load_address, bytes;
  };
  constexpr uint32_t kLoaded = 1;
  constexpr size_t kTableAt = 28, kEntryBytesAt = 42, kEntriesAt = 44;  // In the file's header.
  for (size_t i = 0; i < Read<uint16_t>(elf, kEntriesAt); ++i) {
    const auto segment =
        Read<Segment>(elf, Read<uint32_t>(elf, kTableAt) + i * Read<uint16_t>(elf, kEntryBytesAt));
    const uint64_t offset = address - segment.address;
    if (segment.type == kLoaded && offset < segment.bytes) {
      return absl::ClippedSubstr(elf, segment.offset + offset);
    }
  }
  return {};
}

}  // namespace

absl::StatusOr<Counts> CountInstructions(const Program& program, Command emulator,
                                         const Target& target, size_t profiled_layers) {
  const std::string_view plugin_bytes = QemuPluginFiles().begin()->second;
  if (plugin_bytes.empty()) {
    return Invalid("only aotc for Linux counts instructions under QEMU. Time the model on a board ",
                   "with --runner, or measure its size alone with --save-program.");
  }
  const fs::path plugin = program.path().parent_path() / "count.so";
  AOTC_RETURN_IF_ERROR(WriteFile(plugin, plugin_bytes));
  const std::string option = absl::StrReplaceAll(plugin.string(), {{",", ",,"}});
  emulator.insert(emulator.begin() + 1, {"-plugin", "file=" + option});
  const absl::StatusOr<std::string> printed = program.Run(emulator);
  if (!printed.ok() && absl::StrContains(printed.status().message(), "plugin")) {
    return Invalid("this ", emulator[0], " cannot count instructions. Install one that was built ",
                   "with plugins, as Debian's qemu-user and qemu-system-arm are.\n",
                   printed.status().message());
  }
  AOTC_RETURN_IF_ERROR(printed.status());
  AOTC_ASSIGN_OR_RETURN(const std::string elf, ReadFile(program.path()));

  Counts counts = {.layers = std::vector<Count>(profiled_layers)};
  for (std::string_view line : absl::StrSplit(*printed, '\n')) {
    if (!absl::ConsumePrefix(&line, "aotc-block ")) continue;
    size_t part = 0;
    uint64_t address = 0;
    int64_t instructions = 0, runs = 0, jumps = 0;
    std::istringstream(std::string(line)) >> part >> address >> instructions >> runs >> jumps;
    const BlockCycles each = EstimateCycles(
        target, target.core->cycles ? CodeAt(elf, address) : std::string_view(), instructions);
    const auto add = [&](Count& count) {
      count.instructions += runs * instructions;
      count.cycles += static_cast<double>(runs) * each.run + static_cast<double>(jumps) * each.jump;
    };
    add(counts.total);
    if (part >= kFirstLayer && part - kFirstLayer < profiled_layers)
      add(counts.layers[part - kFirstLayer]);
  }
  if (counts.total.instructions > 0) return counts;
  return Invalid(
      "QEMU counted no instructions. It needs the program's symbols, so do not strip it.");
}

}  // namespace aotc
