#include "compiler/driver/scratch_folder.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iterator>
#include <string>

#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP};

volatile std::sig_atomic_t deferred_signal = 0;
int live_folders = 0;
struct sigaction earlier_actions[std::size(kSignals)];

void DeferSignals() {
  struct sigaction action = {};  // Without SA_RESTART, so that a wait for a child ends.
  action.sa_handler = [](int signal) { deferred_signal = signal; };
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    sigaction(kSignals[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
  }
}

void DeliverSignals() {
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    sigaction(kSignals[i], &earlier_actions[i], nullptr);
  }
  if (deferred_signal != 0) std::raise(deferred_signal);
}

}  // namespace

ScratchFolder::ScratchFolder() {
  if (live_folders++ == 0) DeferSignals();
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  if (!path_.empty()) fs::remove_all(path_, ignored);
  if (--live_folders == 0) DeliverSignals();
}

absl::StatusOr<std::unique_ptr<ScratchFolder>> ScratchFolder::CreateIn(const fs::path& parent) {
  std::unique_ptr<ScratchFolder> folder(new ScratchFolder);
  std::error_code error;
  std::string pattern = fs::absolute(parent / ".aotc-XXXXXX", error);
  if (!error && mkdtemp(pattern.data()) == nullptr) error = LastError();
  AOTC_RETURN_IF_ERROR(FileStatus("write in", parent, error));
  folder->path_ = pattern;
  return folder;
}

absl::StatusOr<std::unique_ptr<ScratchFolder>> ScratchFolder::Create() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  AOTC_RETURN_IF_ERROR(FileStatus("use", "$TMPDIR", error));
  return CreateIn(parent);
}

absl::Status CheckNotInterrupted() {
  return deferred_signal == 0 ? absl::OkStatus() : absl::CancelledError("interrupted");
}

}  // namespace aotc
