// For tests: runs a program on tags instead of bytes. Each byte that a layer writes gets a hash of
// all that its row read, so a result is right only if every read on the way saw the right write.
#ifndef AOTC_CODEGEN_SCHEDULE_REPLAY_H_
#define AOTC_CODEGEN_SCHEDULE_REPLAY_H_

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/program/program.h"
#include "codegen/schedule/schedule.h"

namespace aotc::codegen {

struct Replay {
  std::vector<uint32_t> results;  // The outputs and the state.
  std::string fault;              // The first access out of bounds or race, if any.
};

// Layer by layer, with every buffer whole and apart.
Replay ReplayWhole(const Program& program);

Replay ReplaySchedule(const Program& program, const Schedule& schedule);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_SCHEDULE_REPLAY_H_
