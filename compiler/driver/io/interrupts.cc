#include "compiler/driver/io/interrupts.h"

#include <csignal>
#include <iterator>

namespace aotc {
namespace {

constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP};

volatile std::sig_atomic_t deferred_signal = 0;
int depth = 0;
struct sigaction earlier_actions[std::size(kSignals)];

}  // namespace

DeferredInterrupts::DeferredInterrupts() {
  if (depth++ > 0) return;
  struct sigaction action = {};  // Without SA_RESTART, so that a wait for a child ends.
  action.sa_handler = [](int signal) { deferred_signal = signal; };
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    sigaction(kSignals[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
  }
}

DeferredInterrupts::~DeferredInterrupts() {
  if (--depth > 0) return;
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    sigaction(kSignals[i], &earlier_actions[i], nullptr);
  }
  if (deferred_signal != 0) std::raise(deferred_signal);
}

absl::Status CheckNotInterrupted() {
  return deferred_signal == 0 ? absl::OkStatus() : absl::CancelledError("interrupted");
}

}  // namespace aotc
