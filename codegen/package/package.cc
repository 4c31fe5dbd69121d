#include "codegen/package/package.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "codegen/package/blob.h"
#include "codegen/package/build_files.h"
#include "codegen/package/bundle.h"
#include "codegen/package/example.h"
#include "codegen/package/kernel_units.h"
#include "codegen/package/projects.h"
#include "codegen/symbols.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

constexpr size_t kMaxNameLength = 100;

// NAME.h would hide a header of the same name, and CMake keeps some target names for itself.
constexpr char kReservedNames[] =
    " alloca aotc arm_acle arm_mve arm_neon assert complex ctype endian errno fcntl features fenv "
    "float"
    " immintrin inttypes limits locale malloc math memory newlib pthread pthreadpool sched"
    " semaphore setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings syscall"
    " threads time unistd wchar wctype xnnpack"
    " all clean debug depend general help install optimized package preinstall ";

bool IsReserved(std::string_view name) {
  return absl::StrContains(kReservedNames, absl::StrCat(" ", absl::AsciiStrToLower(name), " "));
}

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_'; }

Files CodeFiles(GeneratedModel& model, const CodegenOptions& options) {
  Files files = KernelUnits(options, model.xnnpack_sources);
  files[options.name + ".cc"] = std::move(model.source);
  return files;
}

Files WeightFiles(std::string bytes, const std::string& name, const WeightsOptions& weights) {
  if (bytes.empty()) return {};
  const Blob blob = {WeightsSymbol(name), bytes, weights.section, SealSymbol(name, bytes)};
  if (weights.as_array) return {{blob.symbol + ".c", BlobArray(blob)}};
  Files files = {{blob.symbol + ".S", BlobAssembly(blob)}, {blob.symbol + ".b", BlobLocator()}};
  files[blob.symbol + ".bin"] = std::move(bytes);
  return files;
}

}  // namespace

Files PackageSources(GeneratedModel model, const CodegenOptions& options,
                     const WeightsOptions& weights, const Project* project) {
  const std::string example_run = project ? ExampleRun(model, options.name) : "";
  Files files = CodeFiles(model, options);
  files[options.name + ".h"] = std::move(model.header);
  for (Variant& variant : model.variants) files.merge(CodeFiles(variant.model, variant.options));
  AddIncludedFiles(files, ReadBundledSource);
  // The model does not include these, but its caller may want one for NAME_run_parallel.
  for (const char* pool : {"runtime/spin_pool.h", "runtime/pthreadpool_threads.h"}) {
    if (options.threads == 1) break;
    files[pool] = absl::StrReplaceAll(BundledSources().at(pool),
                                      {{"AOTC_VERSION_NAMESPACE", VersionIdentifier()}});
  }
  MakeIncludesRelative(files);
  files["runtime/LICENSE"] = BundledSources().at("runtime/LICENSE");
  const auto from_xnnpack = [](const auto& file) { return file.first.starts_with(kXnnpackFolder); };
  if (std::any_of(files.begin(), files.end(), from_xnnpack)) {
    const std::string license = absl::StrCat(kXnnpackFolder, "LICENSE");
    files[license] = BundledSources().at(license);
  }

  const WeightsOptions form = {weights.section,
                               weights.as_array || (project && project->builds_all_of_src)};
  files.merge(WeightFiles(std::move(model.weights), options.name, form));
  for (Variant& variant : model.variants) {
    files.merge(WeightFiles(std::move(variant.model.weights), variant.options.name, form));
  }
  if (project) return ProjectFolder(*project, std::move(files), options, example_run);
  files.merge(BuildFiles(options.name, RecipeFor(files, model.variants), *options.target));
  return files;
}

bool IsCIdentifier(std::string_view text) {
  return !text.empty() && !absl::ascii_isdigit(text[0]) &&
         std::all_of(text.begin(), text.end(), IsWordCharacter);
}

absl::Status CheckModelName(std::string_view name) {
  if (!IsCIdentifier(name) || name[0] == '_' || name.size() > kMaxNameLength) {
    return Invalid("a name starts with a letter and has at most ", kMaxNameLength,
                   " letters, digits and underscores; try ", ModelNameFrom(name));
  }
  if (IsReserved(name)) {
    return Invalid(name, " is taken by a header or by CMake; try ", ModelNameFrom(name));
  }
  return absl::OkStatus();
}

absl::Status CheckSectionName(std::string_view section) {
  const auto allowed = [](char c) { return IsWordCharacter(c) || c == '.'; };
  if (std::all_of(section.begin(), section.end(), allowed)) return absl::OkStatus();
  return Invalid("a section name has only letters, digits, underscores and dots");
}

std::string ModelNameFrom(std::string_view file_stem) {
  std::string name;
  for (const char c : file_stem) {
    if (absl::ascii_isalnum(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.empty() || absl::ascii_isdigit(name[0])) name = "model_" + name;
  name = name.substr(0, kMaxNameLength);
  if (name.back() == '_') name.pop_back();
  return IsReserved(name) ? name + "_model" : name;
}

}  // namespace aotc
