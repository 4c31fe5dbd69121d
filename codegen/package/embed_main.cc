// Build tool: writes a C++ file that holds other files.
//
//   embed OUTPUT FUNCTION [--xnnpack LICENSE] PATH_IN_BUNDLE=FILE...
//
// With --xnnpack it adds, from the tree round LICENSE, all that generated code can need.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/package/files.h"
#include "codegen/xnnpack/kernel_table.h"

namespace aotc {
namespace {

namespace fs = std::filesystem;

std::string Contents(const fs::path& path) {
  std::ifstream in(path, std::ios::binary);
  CHECK(in) << "cannot read " << path;
  return {std::istreambuf_iterator<char>(in), {}};
}

void AddXnnpack(const fs::path& root, Files& files) {
  files[absl::StrCat(kXnnpackFolder, "LICENSE")] = Contents(root / "LICENSE");
  for (const std::string& path : AllXnnpackSourcePaths()) {
    // A project's warnings are not for XNNPACK, or for the headers that it includes.
    const char* const quiet = path.ends_with(".c") ? "#pragma GCC system_header\n" : "";
    files[BundledKernelPath(path)] = quiet + Contents(root / path);
  }
  AddIncludedFiles(files, [&](std::string_view path) -> std::optional<std::string> {
    if (!absl::ConsumePrefix(&path, kXnnpackFolder) || !fs::is_regular_file(root / path)) return {};
    // This type is all that the headers need of pthreadpool.
    return absl::StrReplaceAll(
        Contents(root / path),
        {{"#include \"pthreadpool.h\"", "typedef struct pthreadpool* pthreadpool_t;"}});
  });
}

void Embed(const std::vector<std::string>& arguments) {
  CHECK_GE(arguments.size(), 2U);
  Files files;
  fs::path xnnpack;
  for (size_t i = 2; i < arguments.size(); ++i) {
    if (arguments[i] == "--xnnpack") {
      xnnpack = fs::path(arguments.at(++i)).parent_path();
    } else {
      const std::pair<std::string, std::string> entry = absl::StrSplit(arguments[i], '=');
      files[entry.first] = Contents(entry.second);
    }
  }
  if (!xnnpack.empty()) AddXnnpack(xnnpack, files);

  std::ofstream out(arguments[0]);
  out << "#include \"codegen/package/files.h\"\nnamespace aotc {\n"
      << "const EmbeddedFiles& " << arguments[1] << "() {\n"
      << "  static constexpr EmbeddedFiles::value_type kFiles[] = {\n";
  for (const auto& [path, text] : files) {
    out << "{\"" << path << "\", {\"" << absl::CEscape(text) << "\", " << text.size() << "}},\n";
  }
  out << "  };\n  static const EmbeddedFiles files(std::begin(kFiles), std::end(kFiles));\n"
      << "  return files;\n}\n}\n";
  CHECK(out.flush()) << "cannot write " << arguments[0];
}

}  // namespace
}  // namespace aotc

int main(int argc, char** argv) { aotc::Embed({argv + 1, argv + argc}); }
