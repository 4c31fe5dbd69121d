// The nearest spelling is no guide here: cortex-m35p and cortex-a35 share no instruction set.
#include "compiler/driver/target_advice.h"

#include <regex>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "codegen/target/target.h"

namespace aotc {
namespace {

struct Family {
  const char* cpus;  // A regular expression over Canonical names.
  std::string_view target;
  std::string_view condition = {};  // What some of these CPUs lack.
  std::string_view otherwise = "scalar";
};

// The first match counts.
constexpr Family kFamilies[] = {
    {"m0[+]?|m1|m23|v6m|v8m.base|rp2040|(samd21|nrf51|stm32[cfglu]0).*", "cortex-m0plus"},
    {"v7m|stm32(f1|f2|l1).*", "cortex-m3"},
    {"m4f|v7em|(stm32(f3|f4|g4|l4)|nrf52).*", "cortex-m4"},
    {"m7f|stm32[fh]7.*", "cortex-m7"},
    {"m33f|rp2350|(nrf5[34]|stm32(h5|l5|u5)).*", "cortex-m33"},
    {"m35p|v8m.main", "cortex-m33", "the DSP extension", "cortex-m3"},
    {"m52|v8.1m.main|helium|stm32n6.*", "cortex-m55", "Helium", "cortex-m33"},
    {"rv32((im|g).*)?|riscv(32)?|esp32[ch][2-6].*", "rv32imc", "the M extension"},
    {"a([5789]|1[257]|32)|v7[al]?|hf", "armv7-neon", "NEON"},
    {"a3[45]|a57|a7[23]|64|v8a?", "aarch64", "a 64-bit system"},
    {"a76(ae)?", "cortex-a76"},
    {"a65.*|a7[578](ae|c)?|x1c?|neoverse[en]1", "aarch64-dotprod"},
    {"a[357][12][05].*|x[2-4]|x925|neoverse(n[23]|v[1-3])", "aarch64-i8mm"},
    {"amd64|x64", "x86-64"},
    {"avx2|haswell|x8664v3|zen[1-5]?|znver[1-5]", "x86-64-avx2"},
    {"avx512|x8664v4", "x86-64-avx512"},
};

// "ARM Cortex-M4" becomes "m4".
std::string Canonical(std::string_view name) {
  const std::string squeezed =
      absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", ""}, {"_", ""}, {" ", ""}});
  return std::string(absl::StripPrefix(absl::StripPrefix(squeezed, "arm"), "cortex"));
}

}  // namespace

std::string TargetAdvice(std::string_view cpu) {
  constexpr size_t kLongestName = 64;  // std::regex recurses for each letter.
  const std::string name = Canonical(cpu.substr(0, kLongestName));
  if (name == "native" || name == "host") return "Did you mean \"host\"?";
  for (const Target& target : AllTargets()) {
    if (name == Canonical(target.name)) return absl::StrCat("Did you mean \"", target.name, "\"?");
  }
  for (const auto& [cpus, target, condition, otherwise] : kFamilies) {
    if (!std::regex_match(name, std::regex(cpus))) continue;
    if (condition.empty())
      return absl::StrCat("Use --target ", target, ", which runs on that CPU.");
    return absl::StrCat("Use --target ", target, " if it has ", condition, ", or else ", otherwise,
                        ".");
  }
  return "Use --target scalar, which runs on any little-endian CPU.";
}

}  // namespace aotc
