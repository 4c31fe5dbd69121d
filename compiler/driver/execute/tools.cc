#include "compiler/driver/execute/tools.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "codegen/package/default_flags.h"
#include "compiler/driver/io/os.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

// Debian's compiler for RISC-V has no C library of its own.
constexpr char kPicolibc[] = "--specs=picolibc.specs";

std::string MemoryLayout(const Platform& platform) {
  if (!platform.has_board()) {
    return absl::StrCat("-Wl,--defsym=__flash=0x10000000,--defsym=__flash_size=0x1000000,",
                        "--defsym=__ram=", platform.ram, ",--defsym=__ram_size=0x1000000");
  }
  return absl::StrCat("-Wl,--section-start=.vectors=", platform.vectors,
                      ",-u,mps2_vectors,-Ttext-segment=", platform.ram);
}

bool Mentions(const Command& command, std::string_view text) {
  return std::ranges::any_of(
      command, [&](const std::string& word) { return absl::StrContains(word, text); });
}

// A launcher such as ccache may stand before the compiler.
bool ProgramNameHas(const Command& command, std::string_view text) {
  const auto flags = std::ranges::find_if(command, [](auto& word) { return word[0] == '-'; });
  return std::any_of(command.begin(), flags, [&](const std::string& word) {
    return absl::StrContains(fs::path(word).filename().string(), text);
  });
}

bool IsClang(const Command& command) { return ProgramNameHas(command, "clang"); }

// Double quotes keep spaces in a word, as they do for Make and CMake. A backslash is part of a
// Windows path, so it escapes only a quote.
Command QuotedWords(std::string_view text) {
  Command words = {""};
  bool quoted = false;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text.substr(i).starts_with("\\\"")) {
      words.back() += text[++i];
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && absl::ascii_isspace(text[i])) {
      words.emplace_back();
    } else {
      words.back() += text[i];
    }
  }
  std::erase(words, "");
  return words;
}

// The program's own path may have spaces, as under "C:\Program Files".
Command FromEnvironment(const char* variable) {
  const std::string text = os::Environment(variable);
  for (size_t end = 0; end < text.size();) {
    end = std::min(text.find(' ', end + 1), text.size());
    const std::string program = text.substr(0, end);
    if (!IsInstalled(program)) continue;
    Command command = QuotedWords(text.substr(end));
    command.insert(command.begin(), program);
    return command;
  }
  return QuotedWords(text);
}

std::string DebianCompilerPackages(const Target& target) {
  if (RunsOnHost(target)) return "g++";
  if (target.Has(kRiscV32)) return "gcc-riscv64-unknown-elf and picolibc-riscv64-unknown-elf";
  if (target.platform.bare_metal()) {
    return "gcc-arm-none-eabi, libnewlib-arm-none-eabi and libstdc++-arm-none-eabi-newlib";
  }
  return absl::StrCat("g++-", absl::StrReplaceAll(target.toolchain.triple, {{"_", "-"}}));
}

}  // namespace

absl::StatusOr<Tools> FindTools(const Target& target, bool own_startup) {
  const bool native = RunsOnHost(target);
  const std::string prefix = native ? "" : absl::StrCat(target.toolchain.triple, "-");
  Tools tools = {FromEnvironment("CC"), FromEnvironment("CXX"), {}, prefix + "size"};
  if (tools.cc.empty() && tools.cxx.empty()) {
    tools.cc = {native ? "cc" : prefix + "gcc"};
    tools.cxx = {native ? "c++" : prefix + "g++"};
  }
  if (tools.cc.empty()) tools.cc = tools.cxx;
  if (tools.cxx.empty()) tools.cxx = tools.cc;
  tools.linker = tools.cxx;
  // Clang has no libraries for these targets, and g++ for RISC-V would ask for a C++ library.
  if (target.platform.bare_metal() && !own_startup &&
      (IsClang(tools.cxx) || target.Has(kRiscV32))) {
    tools.linker = {prefix + "gcc"};
    std::ranges::copy_if(tools.cxx, std::back_inserter(tools.linker),
                         [](const std::string& word) { return word.starts_with("-m"); });
  }
  std::ranges::copy(DefaultFlagsFor(target, tools.linker), std::back_inserter(tools.linker));
  for (Command* command : {&tools.cc, &tools.cxx, &tools.linker}) {
    if (target.Has(kRiscV32) && ProgramNameHas(*command, prefix) && !Mentions(*command, "-specs"))
      command->emplace_back(kPicolibc);
  }
  for (const std::string& compiler : {tools.cxx[0], tools.cc[0], tools.linker[0]}) {
    if (IsInstalled(compiler)) continue;
    return Invalid("cannot find the compiler ", compiler, " for target ", target.name,
                   ". Install it (on Debian: ", DebianCompilerPackages(target),
                   "), or set CC and CXX to one that exists.");
  }

  tools.link_flags = {"-lm"};
  if (target.platform.bare_metal()) {
    const bool board = target.platform.has_board();
    if (board) tools.link_flags.emplace_back("--specs=rdimon.specs");  // For semihosting.
    if (own_startup) return tools;
    // Clang's objects say that they need no executable stack, and ld then warns of newlib's.
    if (IsClang(tools.cxx)) tools.link_flags.emplace_back("-Wl,-z,noexecstack");
    if (!board) tools.link_flags.emplace_back("-nostartfiles");
    tools.link_flags.push_back(MemoryLayout(target.platform));
    tools.startup = board ? "mps2_startup.c" : "riscv_startup.c";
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
  const bool board = target.platform.has_board();
  if (!IsInstalled(command[0])) {
    return Invalid("cannot find the emulator ", command[0], " for target ", target.name,
                   ". Install it (on Debian: ", board ? "qemu-system-arm" : "qemu-user", "), or ",
                   kUseRunner);
  }
  if (board) {
    const Command flags =
        Words("-display none -monitor none -serial none -nic none -semihosting -kernel");
    command.insert(command.end(), flags.begin(), flags.end());
  }
  return command;
}

}  // namespace aotc
