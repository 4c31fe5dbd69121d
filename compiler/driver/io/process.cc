#include "compiler/driver/io/process.h"

#include <algorithm>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "compiler/driver/io/interrupts.h"
#include "compiler/driver/io/os.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

absl::StatusOr<std::string> ReadLog(const fs::path& path) {
  AOTC_ASSIGN_OR_RETURN(std::string text, ReadFile(path));
  absl::StrReplaceAll({{"\r\n", "\n"}}, &text);
  return text;
}

absl::Status Failure(const Command& command, std::string_view how, std::string_view errors) {
  constexpr size_t kMaxShown = 6000;
  return Invalid(fs::path(command[0]).filename().string(), " ", how, errors.empty() ? "" : "\n",
                 absl::StripTrailingAsciiWhitespace(errors.substr(0, kMaxShown)));
}

}  // namespace

Command Words(std::string_view text) {
  return absl::StrSplit(text, absl::ByAnyChar(" \t\n"), absl::SkipEmpty());
}

bool IsInstalled(const std::string& program) { return os::FindProgram(program).has_value(); }

absl::StatusOr<std::vector<Printed>> RunAll(const std::vector<Command>& commands,
                                            const fs::path& scratch) {
  const size_t cores = std::max(1U, std::thread::hardware_concurrency());
  const auto log = [&](size_t index, std::string_view stream) {
    return scratch / absl::StrCat("command_", index, ".", stream);
  };
  std::vector<Printed> printed(commands.size());
  std::vector<os::Child> running;
  std::vector<size_t> indices;  // Of their commands.
  const absl::Cleanup stop = [&] { os::Stop(running); };
  for (size_t next = 0; next < commands.size() || !running.empty();) {
    AOTC_RETURN_IF_ERROR(CheckNotInterrupted());
    std::error_code error;
    if (next < commands.size() && running.size() < cores) {
      const os::Child child = os::Spawn(commands[next], log(next, "out"), log(next, "err"), error);
      AOTC_RETURN_IF_ERROR(FileStatus("run", commands[next][0], error));
      running.push_back(child);
      indices.push_back(next++);
      continue;
    }
    const std::optional<os::Exit> exit = os::WaitForAny(running, error);
    AOTC_RETURN_IF_ERROR(FileStatus("wait for", commands[0][0], error));
    const auto finished = exit ? std::ranges::find(running, exit->child) : running.end();
    if (finished == running.end()) continue;
    const size_t index = indices[finished - running.begin()];
    running.erase(finished);
    std::erase(indices, index);
    auto& [output, errors] = printed[index];
    AOTC_ASSIGN_OR_RETURN(errors, ReadLog(log(index, "err")));
    if (!exit->failure.empty()) return Failure(commands[index], exit->failure, errors);
    AOTC_ASSIGN_OR_RETURN(output, ReadLog(log(index, "out")));
  }
  return printed;
}

}  // namespace aotc
