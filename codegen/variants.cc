#include "codegen/variants.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "codegen/emit/api.h"
#include "codegen/emit/dispatch.h"
#include "codegen/symbols.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr Features kArchitectures = kSse2 | kAarch32 | kAarch64;

absl::Status CheckPair(const Target& a, const Target& b) {
  if (a.name == b.name) return Invalid("it names ", a.name, " twice.");
  if (a.isa.features == b.isa.features) {
    return Invalid(a.name, " and ", b.name, " use the same instructions, so a program cannot tell ",
                   "which to run. Keep one of them.");
  }
  const bool portable = a.isa.features == 0 || b.isa.features == 0;
  if (portable || (a.isa.features & b.isa.features & kArchitectures) != 0) return absl::OkStatus();
  return Invalid(a.name, " and ", b.name, " are different architectures, which no library can ",
                 "mix. Compile each into a folder of its own.");
}

absl::Status CheckChoosable(const std::vector<const Target*>& targets) {
  for (const Target* target : targets) {
    if (!target->platform.bare_metal()) continue;
    return Invalid(target->name, " has no operating system to say which CPU it is. Compile it ",
                   "alone, into a folder of its own.");
  }
  Features shared = ~Features{0};
  for (size_t i = 0; i < targets.size(); ++i) {
    shared &= targets[i]->isa.features;
    for (size_t j = 0; j < i; ++j) AOTC_RETURN_IF_ERROR(CheckPair(*targets[j], *targets[i]));
  }
  // Otherwise no NAME_CPU_FEATURES could say where the library runs.
  const auto is_fallback = [&](const Target* target) { return target->isa.features == shared; };
  if (std::ranges::any_of(targets, is_fallback)) return absl::OkStatus();
  const absl::Span<const Target> all = AllTargets();
  const auto* fallback =
      std::ranges::find_if(all, [&](const Target& target) { return is_fallback(&target); });
  CHECK(fallback != all.end());
  return Invalid("one of the targets must run wherever the others do. Add ", fallback->name, ".");
}

// Callers need only the library's header, so the variant's own goes into its source.
void AbsorbHeader(Variant& variant) {
  const std::string include = absl::StrCat("#include \"", variant.options.name, ".h\"\n");
  const std::string header = std::exchange(variant.model.header, "");
  CHECK_EQ(absl::StrReplaceAll({{include, header}}, &variant.model.source), 1);
}

void BorrowWeights(Variant& borrower, const Variant& lender) {
  const std::string &own = borrower.options.name, &other = lender.options.name;
  const std::string weights = std::exchange(borrower.model.weights, "");
  borrower.model.source.insert(
      0, absl::StrCat("// Its weights are those for ", lender.options.target->name, ".\n#define ",
                      WeightsSymbol(own), " ", WeightsSymbol(other), "\n#define ",
                      SealSymbol(own, weights), " ", SealSymbol(other, weights), "\n\n"));
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Target>> CommonTarget(
    const std::vector<const Target*>& targets) {
  AOTC_RETURN_IF_ERROR(CheckChoosable(targets));
  struct Named : Target {
    std::string names;
  };
  // Any but `scalar` has the architecture's compiler and alignment.
  const Target& model =
      **std::ranges::find_if(targets, [](auto* t) { return t->isa.features != 0; });
  const auto common = std::make_shared<Named>(Named{
      model, absl::StrJoin(targets, ",", [](std::string* out, auto* t) { *out += t->name; })});
  common->name = common->names;
  common->toolchain.flags = "";
  for (const Target* target : targets)
    common->isa.features &= target->isa.features | kArchitectures;
  return common;
}

GeneratedModel CombineVariants(std::vector<Variant> variants, const CodegenOptions& options) {
  GeneratedModel library = variants.front().model;
  library.weights = std::string();
  library.xnnpack_sources.clear();
  for (auto variant = variants.begin(); variant != variants.end(); ++variant) {
    library.arena_bytes = std::max(library.arena_bytes, variant->model.arena_bytes);
    library.state_bytes = std::max(library.state_bytes, variant->model.state_bytes);
    AbsorbHeader(*variant);
    const auto lender = std::find_if(variants.begin(), variant, [&](const Variant& earlier) {
      return earlier.model.weights == variant->model.weights;
    });
    if (lender != variant) BorrowWeights(*variant, *lender);
  }
  library.variants = std::move(variants);
  library.header = codegen::EmitHeader(library, options);
  library.source = codegen::EmitDispatch(library, options);
  return library;
}

}  // namespace aotc
