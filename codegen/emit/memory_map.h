// Names every place that generated code reads or writes, and lists them for a reviewer.
#ifndef AOTC_CODEGEN_EMIT_MEMORY_MAP_H_
#define AOTC_CODEGEN_EMIT_MEMORY_MAP_H_

#include <string>
#include <string_view>
#include <utility>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

class MemoryMap {
 public:
  // `weights` is an expression for the start of the weights.
  MemoryMap(const Program& program, const Schedule& schedule, std::string weights)
      : program_(program), schedule_(schedule), weights_(std::move(weights)) {}

  // One enum each for the ports, the arena, the state and the weights.
  std::string Declarations() const;

  // The expression for a kernel's argument. `steps` is text to add to its offset.
  std::string Argument(const Task& task, const Operand& operand, std::string_view steps) const;
  // The start of the running thread's line buffers.
  static std::string LineBuffers(const Task& task);

  // Of a buffer's offset, or of its index if it is a port.
  static std::string NameOf(const Program& program, int buffer);

 private:
  std::string ArenaDeclarations() const;
  std::string OriginName(const Task& task, int buffer) const;

  const Program& program_;
  const Schedule& schedule_;
  std::string weights_;
};

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_EMIT_MEMORY_MAP_H_
