#include "compiler/driver/io/interrupts.h"

#include "compiler/driver/io/os.h"

namespace aotc {
namespace {

int depth = 0;

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  if (depth++ == 0) os::HoldInterrupts();
}

DeferredInterrupts::~DeferredInterrupts() {
  if (--depth == 0) os::ReleaseInterrupts();
}

absl::Status CheckNotInterrupted() {
  return os::Interrupted() ? absl::CancelledError("interrupted") : absl::OkStatus();
}

}  // namespace aotc
