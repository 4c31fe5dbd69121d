// How an output folder is compiled, and the same in the words of each build system.
#ifndef AOTC_CODEGEN_PACKAGE_BUILD_FILES_H_
#define AOTC_CODEGEN_PACKAGE_BUILD_FILES_H_

#include <map>
#include <string>
#include <vector>

#include "codegen/generated_model.h"
#include "codegen/package/files.h"
#include "codegen/target/target.h"

namespace aotc {

struct BuildRecipe {
  std::vector<std::string> sources;    // The .cc, .c and .S files to compile.
  std::vector<std::string> flags;      // For all of them, after the project's and the defaults.
  std::vector<std::string> cxx_flags;  // For the .cc files as well.
  // By each source of a variant: its target's flags. They come last, since the project's own are
  // for the oldest CPU.
  std::map<std::string, std::vector<std::string>> cpu_flags = {};
  std::vector<std::string> blobs = {};  // The symbols whose .S file includes a .bin file.
};

// The files to compile are those at the top of the folder.
BuildRecipe RecipeFor(const Files& folder, const std::vector<Variant>& variants = {});

// What stands for each @field@ in the template of a build file.
using TemplateFields = std::map<std::string, std::string>;
TemplateFields BuildFields(const std::string& name, const BuildRecipe& recipe,
                           const Target& target);

// CMakeLists.txt, NAME.mk, and BUILD.bazel with its aotc.bzl.
Files BuildFiles(const std::string& name, const BuildRecipe& recipe, const Target& target);

}  // namespace aotc

#endif  // AOTC_CODEGEN_PACKAGE_BUILD_FILES_H_
