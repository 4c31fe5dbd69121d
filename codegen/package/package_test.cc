#include "codegen/package/package.h"

#include <string>

#include "absl/strings/match.h"
#include "codegen/kernel_table.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

Files PackageWith(const std::vector<XnnpackSource>& sources) {
  return PackageSources({.xnnpack_sources = sources}, {"net", FindTarget("scalar")}, {});
}

TEST(Includes, FollowsQuotedIncludesOnce) {
  const Files tree = {{"lib/a.h", "#include \"b.h\"\n#include <lib/unused.h>"},
                      {"lib/b.h", " #  include \"lib/a.h\"\n#include \"absent.h\""},
                      {"lib/unused.h", ""}};
  Files files = {{"main.c", "#include \"lib/a.h\"\n// #include \"lib/unused.h\""}};
  AddIncludedFiles(files, [&](const std::string& path) {
    return tree.contains(path) ? std::optional(tree.at(path)) : std::nullopt;
  });
  EXPECT_THAT(files, ElementsAre(Key("lib/a.h"), Key("lib/b.h"), Key("main.c")));
}

TEST(Package, HasNoXnnpackFileWithoutAKernel) {
  for (const auto& [path, text] : PackageWith({}))
    EXPECT_FALSE(absl::StrContains(path, "xnnpack/"));
}

TEST(Package, EveryKernelIsBundledAndWeak) {
  for (const std::string& path : AllXnnpackSourcePaths()) {
    SCOPED_TRACE(path);
    const Files files = PackageWith({{path}});
    EXPECT_TRUE(files.contains("xnnpack/LICENSE"));
    ASSERT_TRUE(files.contains("xnnpack/" + path));
    if (path.ends_with(".S")) {
      EXPECT_THAT(files.at("xnnpack/src/xnnpack/assembly.h"), HasSubstr(".weak"));
    } else {
      EXPECT_THAT(files.at("net_kernels.c"), HasSubstr("#pragma weak xnn_"));
      EXPECT_EQ(files.contains("net_kernels_tables.c"),
                absl::StrContains(files.at("xnnpack/" + path), "xnn_table_"));
    }
  }
}

TEST(Names, AnyStemGivesAValidName) {
  for (const std::string& stem :
       {std::string(), std::string("_"), std::string("9"), std::string("Math"),
        std::string("a\n*/"), std::string(300, 'x')}) {
    EXPECT_TRUE(CheckModelName(ModelNameFrom(stem)).ok()) << stem;
  }
}

}  // namespace
}  // namespace aotc
