#include "compiler/driver/io/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/io/interrupts.h"
#include "compiler/ir/status.h"

extern char** environ;  // NOLINT(readability-redundant-declaration): only glibc declares it.

namespace aotc {
namespace {

fs::path LogPath(const fs::path& scratch, size_t command, int stream) {
  return scratch / absl::StrCat("command_", command, ".", stream);
}

absl::StatusOr<pid_t> Start(Command command, const fs::path& scratch, size_t index) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream, LogPath(scratch, index, stream).c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  }
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  AOTC_RETURN_IF_ERROR(FileStatus("run", command[0], {error, std::generic_category()}));
  return child;
}

absl::Status Failure(const Command& command, int status, std::string_view errors) {
  constexpr size_t kMaxShown = 6000;
  return Invalid(fs::path(command[0]).filename().string(),
                 WIFSIGNALED(status) ? absl::StrCat(" was killed: ", strsignal(WTERMSIG(status)))
                                     : absl::StrCat(" exited with ", WEXITSTATUS(status)),
                 errors.empty() ? "" : "\n",
                 absl::StripTrailingAsciiWhitespace(errors.substr(0, kMaxShown)));
}

// Children by process id, with their commands' indices. Those still running at the end are stopped.
struct Children {
  std::map<pid_t, size_t> running;

  ~Children() {
    for (const auto& [child, index] : running) kill(child, SIGTERM);
    for (const auto& [child, index] : running) waitpid(child, nullptr, 0);
  }
};

}  // namespace

Command Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

bool IsInstalled(const std::string& program) {
  if (absl::StrContains(program, '/')) return access(program.c_str(), X_OK) == 0;
  const char* path = std::getenv("PATH");
  for (std::string_view folder : absl::StrSplit(path != nullptr ? path : "/usr/bin:/bin", ':')) {
    if (access((fs::path(folder) / program).c_str(), X_OK) == 0) return true;
  }
  return false;
}

absl::StatusOr<std::vector<Printed>> RunAll(const std::vector<Command>& commands,
                                            const fs::path& scratch) {
  const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  std::vector<Printed> printed(commands.size());
  Children children;
  for (size_t next = 0; next < commands.size() || !children.running.empty();) {
    AOTC_RETURN_IF_ERROR(CheckNotInterrupted());
    if (next < commands.size() && children.running.size() < cores) {
      AOTC_ASSIGN_OR_RETURN(const pid_t child, Start(commands[next], scratch, next));
      children.running[child] = next++;
      continue;
    }
    int status = 0;
    const pid_t child = wait(&status);
    if (child < 0 && errno != EINTR) return FileStatus("wait for", commands[0][0], LastError());
    const auto finished = children.running.extract(child);
    if (!finished) continue;
    const size_t index = finished.mapped();
    auto& [output, errors] = printed[index];
    AOTC_ASSIGN_OR_RETURN(errors, ReadFile(LogPath(scratch, index, STDERR_FILENO)));
    if (status != 0) return Failure(commands[index], status, errors);
    AOTC_ASSIGN_OR_RETURN(output, ReadFile(LogPath(scratch, index, STDOUT_FILENO)));
  }
  return printed;
}

}  // namespace aotc
