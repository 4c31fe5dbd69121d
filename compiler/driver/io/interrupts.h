// Holds back the signals that would end aotc until it has cleaned up.
#ifndef AOTC_COMPILER_DRIVER_IO_INTERRUPTS_H_
#define AOTC_COMPILER_DRIVER_IO_INTERRUPTS_H_

#include "absl/status/status.h"

namespace aotc {

// While one exists, Ctrl-C and other requests to end only make CheckNotInterrupted fail. They take
// effect once the last is gone.
class DeferredInterrupts {
 public:
  DeferredInterrupts();
  ~DeferredInterrupts();
  DeferredInterrupts(const DeferredInterrupts&) = delete;
  DeferredInterrupts& operator=(const DeferredInterrupts&) = delete;
};

absl::Status CheckNotInterrupted();

}  // namespace aotc

#endif  // AOTC_COMPILER_DRIVER_IO_INTERRUPTS_H_
