// For Linux and macOS.
#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iterator>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/io/os.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it.

namespace aotc::os {
namespace {

constexpr int kSignals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};

volatile std::sig_atomic_t held_signal = 0;
struct sigaction earlier_actions[std::size(kSignals)];

}  // namespace

std::vector<std::string> Initialize(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file size limit then fails a write, as a full disk does.
  std::signal(SIGCHLD, SIG_DFL);  // If the parent ignored it, no child could be waited for.
  return {argv + 1, argv + argc};
}

std::string Environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool ErrorsGoToTerminal() { return isatty(STDERR_FILENO) != 0; }

void HoldInterrupts() {
  struct sigaction action = {};  // Without SA_RESTART, so that a wait for a child ends.
  action.sa_handler = [](int signal) { held_signal = signal; };
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    sigaction(kSignals[i], nullptr, &earlier_actions[i]);
    if (earlier_actions[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
  }
}

void ReleaseInterrupts() {
  for (size_t i = 0; i < std::size(kSignals); ++i) {
    sigaction(kSignals[i], &earlier_actions[i], nullptr);
  }
  if (held_signal != 0) std::raise(held_signal);
}

bool Interrupted() { return held_signal != 0; }

std::FILE* OpenToRead(const fs::path& path) { return std::fopen(path.c_str(), "rb"); }

std::FILE* OpenToWrite(const fs::path& path) { return std::fopen(path.c_str(), "wb"); }

fs::path RealPath(const fs::path& path, std::error_code& error) {
  return fs::canonical(path, error);
}

std::error_code CheckWritable(const fs::path& folder) {
  return access((folder / ".").c_str(), W_OK) == 0 ? std::error_code() : LastError();
}

fs::path MakeNewFolder(const fs::path& prefix, std::error_code& error) {
  std::string pattern = prefix.string() + "XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) error = LastError();
  return pattern;
}

FolderLock::~FolderLock() {
  if (handle_) close(static_cast<int>(*handle_));
}

bool FolderLock::TryToTake(const fs::path& folder) {
  if (!handle_) {
    const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) return true;
    handle_ = descriptor;
  }
  return flock(static_cast<int>(*handle_), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

std::optional<fs::path> FindProgram(const std::string& program) {
  const char* path = absl::StrContains(program, '/') ? "" : std::getenv("PATH");
  for (std::string_view folder : absl::StrSplit(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    fs::path file = fs::path(folder) / program;
    std::error_code absent;
    if (access(file.c_str(), X_OK) == 0 && !fs::is_directory(file, absent)) return file;
  }
  return std::nullopt;
}

Child Spawn(const std::vector<std::string>& command, const fs::path& output, const fs::path& errors,
            std::error_code& error) {
  constexpr int kWrite = O_WRONLY | O_CREAT | O_TRUNC, kOwner = S_IRUSR | S_IWUSR;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), kWrite, kOwner);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.c_str(), kWrite, kOwner);
  std::vector<char*> arguments;
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  pid_t child = 0;
  error = {posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ),
           std::generic_category()};
  posix_spawn_file_actions_destroy(&actions);
  return child;
}

std::optional<Exit> WaitForAny(const std::vector<Child>& /*children*/, std::error_code& error) {
  int status = 0;
  const pid_t child = wait(&status);
  if (child < 0) {
    if (errno != EINTR) error = LastError();
    return std::nullopt;
  }
  if (WIFSIGNALED(status)) {
    return Exit{child, absl::StrCat("was killed: ", strsignal(WTERMSIG(status)))};
  }
  return Exit{child, status == 0 ? "" : absl::StrCat("exited with ", WEXITSTATUS(status))};
}

void Stop(const std::vector<Child>& children) {
  for (const Child child : children) kill(static_cast<pid_t>(child), SIGTERM);
  for (const Child child : children) waitpid(static_cast<pid_t>(child), nullptr, 0);
}

}  // namespace aotc::os
