// Sets of files held in memory, and the #include lines that connect them.
#ifndef AOTC_CODEGEN_PACKAGE_FILES_H_
#define AOTC_CODEGEN_PACKAGE_FILES_H_

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace aotc {

// Contents by relative path.
using Files = std::map<std::string, std::string>;
// Files compiled into the program.
using EmbeddedFiles = std::map<std::string_view, std::string_view>;
using FileReader = std::function<std::optional<std::string>(const std::string& path)>;

// Where XNNPACK's tree sits in an output folder.
inline constexpr char kXnnpackFolder[] = "xnnpack/";

// Where a file of kernels sits. It is named like a header, so that no IDE compiles it alone.
std::string BundledKernelPath(std::string_view path_in_xnnpack);

// The operands of the #include "..." lines in `text`, whatever conditions surround them.
std::vector<std::string> QuotedIncludes(std::string_view text);

// Adds all that `files` include, directly or not. What `read` cannot find is left to the system.
void AddIncludedFiles(Files& files, const FileReader& read);

// Has each file name the others by their paths from itself, so that none needs an include path.
void MakeIncludesRelative(Files& files);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_FILES_H_
