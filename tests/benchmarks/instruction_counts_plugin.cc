// A QEMU plugin that watches the first call of counted_run(). It writes the instructions executed
// in each function, and the bytes of stack written, to the file that its one argument names:
//
//   -plugin THIS.so,report=FILE
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <string>

// Debian ships no header for QEMU's plugin interface, so these are the parts of version 1 in use.
extern "C" {
struct QemuBlock;
struct QemuInstruction;
using BlockCallback = void(unsigned cpu, void* data);
using MemoryCallback = void(unsigned cpu, uint32_t info, uint64_t address, void* data);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, QemuBlock*));
void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock*, BlockCallback*, int flags, void* data);
void qemu_plugin_register_vcpu_mem_cb(QemuInstruction*, MemoryCallback*, int flags, int accesses,
                                      void* data);
size_t qemu_plugin_tb_n_insns(const QemuBlock*);
QemuInstruction* qemu_plugin_tb_get_insn(const QemuBlock*, size_t index);
const char* qemu_plugin_insn_symbol(const QemuInstruction*);
bool qemu_plugin_mem_is_store(uint32_t info);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
}

namespace {

constexpr int kLoadsAndStores = 3;
// The first store is to the stack, and so is any that is this near it.
constexpr uint64_t kStackBelow = 64 << 10;
constexpr uint64_t kStackAbove = 256;

struct Block {
  uint64_t* counter;  // One for each function.
  size_t instructions;
};

std::string report_path;
std::map<std::string, uint64_t> counts;
std::deque<Block> blocks;
const uint64_t* const kEntry = &counts["counted_run"];
const uint64_t* caller = nullptr;
enum { kWaiting, kCounting, kDone } phase = kWaiting;
uint64_t first_store = 0;
uint64_t stack_low = 0;
uint64_t stack_high = 0;

void WriteReport() {
  std::ofstream report(report_path);
  report << stack_high - stack_low << "\n";
  for (const auto& [symbol, count] : counts) {
    if (count > 0) report << count << " " << symbol << "\n";
  }
}

void OnBlock(unsigned /*cpu*/, void* data) {
  const Block& block = *static_cast<const Block*>(data);
  if (phase == kWaiting && block.counter == kEntry) phase = kCounting;
  if (phase == kWaiting) caller = block.counter;
  if (phase != kCounting) return;
  if (block.counter == caller) {
    phase = kDone;
    return WriteReport();
  }
  *block.counter += block.instructions;
}

void OnAccess(unsigned /*cpu*/, uint32_t info, uint64_t address, void* /*data*/) {
  if (phase != kCounting || !qemu_plugin_mem_is_store(info)) return;
  if (first_store == 0) first_store = stack_low = address;
  if (address + kStackBelow < first_store || address > first_store + kStackAbove) return;
  stack_low = std::min(stack_low, address);
  stack_high = std::max(stack_high, address + (1U << qemu_plugin_mem_size_shift(info)));
}

void OnTranslation(uint64_t /*id*/, QemuBlock* block) {
  const size_t instructions = qemu_plugin_tb_n_insns(block);
  const char* symbol = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(block, 0));
  blocks.push_back({&counts[symbol != nullptr ? symbol : "?"], instructions});
  qemu_plugin_register_vcpu_tb_exec_cb(block, OnBlock, 0, &blocks.back());
  for (size_t i = 0; i < instructions; ++i) {
    qemu_plugin_register_vcpu_mem_cb(qemu_plugin_tb_get_insn(block, i), OnAccess, 0,
                                     kLoadsAndStores, nullptr);
  }
}

}  // namespace

extern "C" {

int qemu_plugin_version = 1;

int qemu_plugin_install(uint64_t id, const void* /*info*/, int argc, char** argv) {
  if (argc != 1) return 1;
  report_path = argv[0] + std::strlen("report=");
  qemu_plugin_register_vcpu_tb_trans_cb(id, OnTranslation);
  return 0;
}
}
