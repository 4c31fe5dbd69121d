#include "compiler/driver/execute/tools.h"

#include <cstdlib>

#include "absl/strings/str_replace.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

std::string BoardLayout(const Platform& board) {
  return absl::StrCat("-Wl,--section-start=.vectors=", board.vectors,
                      ",-u,mps2_vectors,-Ttext-segment=", board.ram);
}

Command FromEnvironment(const char* variable) {
  const char* value = std::getenv(variable);
  return Words(value != nullptr ? value : "");
}

std::string DebianCompilerPackages(const Target& target) {
  if (RunsOnHost(target)) return "g++";
  if (target.platform.bare_metal()) {
    return "gcc-arm-none-eabi, libnewlib-arm-none-eabi and libstdc++-arm-none-eabi-newlib";
  }
  return absl::StrCat("g++-", absl::StrReplaceAll(target.toolchain.triple, {{"_", "-"}}));
}

}  // namespace

absl::StatusOr<Tools> FindTools(const Target& target, bool own_startup) {
  const bool native = RunsOnHost(target);
  const std::string prefix = native ? "" : absl::StrCat(target.toolchain.triple, "-");
  Tools tools = {FromEnvironment("CC"), FromEnvironment("CXX"), prefix + "size"};
  if (tools.cc.empty() && tools.cxx.empty()) {
    tools.cc = {native ? "cc" : prefix + "gcc"};
    tools.cxx = {native ? "c++" : prefix + "g++"};
  }
  if (tools.cc.empty()) tools.cc = tools.cxx;
  if (tools.cxx.empty()) tools.cxx = tools.cc;
  for (const std::string& compiler : {tools.cxx[0], tools.cc[0]}) {
    if (IsInstalled(compiler)) continue;
    return Invalid("cannot find the compiler ", compiler, " for target ", target.name,
                   ". Install it (on Debian: ", DebianCompilerPackages(target),
                   "), or set CC and CXX to one that exists.");
  }

  tools.link_flags = {"-Wl,--gc-sections", "-lm"};
  if (target.platform.bare_metal()) {
    tools.link_flags.emplace_back("--specs=rdimon.specs");  // Input and output by semihosting.
    if (!own_startup) tools.link_flags.push_back(BoardLayout(target.platform));
  } else {
    tools.link_flags.emplace_back("-pthread");
    if (!native) tools.link_flags.emplace_back("-static");  // It then needs no sysroot to run.
  }
  return tools;
}

absl::StatusOr<Command> FindLauncher(const Target& target, std::string_view runner) {
  if (Command command = Words(runner); !command.empty()) {
    if (IsInstalled(command[0])) return command;
    return Invalid("cannot find the runner ", command[0]);
  }
  if (RunsOnHost(target)) return Command{};

  constexpr char kUseRunner[] = "pass --runner with a command that runs a program on the device.";
  Command command = Words(target.platform.emulator);
  if (command.empty()) {
    return Invalid("neither this CPU nor QEMU runs ", target.name,
                   " code. Choose another target, or ", kUseRunner);
  }
  const bool bare_metal = target.platform.bare_metal();
  if (!IsInstalled(command[0])) {
    return Invalid("cannot find the emulator ", command[0], " for target ", target.name,
                   ". Install it (on Debian: ", bare_metal ? "qemu-system-arm" : "qemu-user",
                   "), or ", kUseRunner);
  }
  if (bare_metal) {
    const Command flags =
        Words("-display none -monitor none -serial none -nic none -semihosting -kernel");
    command.insert(command.end(), flags.begin(), flags.end());
  }
  return command;
}

}  // namespace aotc
