// A QEMU plugin that watches the first call of counted_run():
//
//   -plugin THIS.so,report=FILE[,stack=on]
//
// It writes the bytes of stack written, which take much longer to find. Then comes a line for each
// block of code: how often it ran, its instructions, its address, its function and its bytes in
// hex.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <deque>
#include <fstream>
#include <iomanip>
#include <string>
#include <string_view>
#include <vector>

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
uint64_t qemu_plugin_tb_vaddr(const QemuBlock*);
size_t qemu_plugin_tb_n_insns(const QemuBlock*);
QemuInstruction* qemu_plugin_tb_get_insn(const QemuBlock*, size_t index);
const char* qemu_plugin_insn_symbol(const QemuInstruction*);
const uint8_t* qemu_plugin_insn_data(const QemuInstruction*);
size_t qemu_plugin_insn_size(const QemuInstruction*);
bool qemu_plugin_mem_is_store(uint32_t info);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
}

namespace {

constexpr int kLoadsAndStores = 3;
// The first store is to the stack, and so is any that is this near it.
constexpr uint64_t kStackBelow = 64 << 10;
constexpr uint64_t kStackAbove = 256;

struct Block {
  const char* function;  // One pointer for all of a function's blocks.
  size_t instructions;
  uint64_t address;
  std::vector<uint8_t> code = {};
  uint64_t runs = 0;
};

std::string report_path;
bool watches_stack = false;
std::deque<Block> blocks;
const char* caller = nullptr;
enum { kWaiting, kCounting, kDone } phase = kWaiting;
uint64_t first_store = 0;
uint64_t stack_low = 0;
uint64_t stack_high = 0;

void WriteReport() {
  std::ofstream report(report_path);
  report << stack_high - stack_low << "\n" << std::setfill('0');
  for (const Block& block : blocks) {
    if (block.runs == 0) continue;
    report << std::dec << block.runs << " " << block.instructions << " " << block.address << " "
           << block.function << " ";
    for (const int byte : block.code) report << std::hex << std::setw(2) << byte;
    report << "\n";
  }
}

void OnBlock(unsigned /*cpu*/, void* data) {
  Block& block = *static_cast<Block*>(data);
  if (phase == kWaiting && block.function == std::string_view("counted_run")) phase = kCounting;
  if (phase == kWaiting) caller = block.function;
  if (phase != kCounting) return;
  if (block.function == caller) {
    phase = kDone;
    return WriteReport();
  }
  ++block.runs;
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
  Block& record = blocks.emplace_back(
      Block{symbol != nullptr ? symbol : "?", instructions, qemu_plugin_tb_vaddr(block)});
  qemu_plugin_register_vcpu_tb_exec_cb(block, OnBlock, 0, &record);
  for (size_t i = 0; i < instructions; ++i) {
    QemuInstruction* instruction = qemu_plugin_tb_get_insn(block, i);
    const uint8_t* code = qemu_plugin_insn_data(instruction);
    record.code.insert(record.code.end(), code, code + qemu_plugin_insn_size(instruction));
    if (watches_stack)
      qemu_plugin_register_vcpu_mem_cb(instruction, OnAccess, 0, kLoadsAndStores, nullptr);
  }
}

}  // namespace

extern "C" {

int qemu_plugin_version = 1;

int qemu_plugin_install(uint64_t id, const void* /*info*/, int argc, char** argv) {
  if (argc < 1) return 1;
  watches_stack = argc > 1;
  report_path = argv[0] + std::strlen("report=");
  qemu_plugin_register_vcpu_tb_trans_cb(id, OnTranslation);
  return 0;
}
}
