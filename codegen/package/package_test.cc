#include "codegen/package/package.h"

#include <string>

#include "absl/strings/match.h"
#include "codegen/symbols.h"
#include "codegen/xnnpack/kernel_table.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;

Files PackageWith(const std::vector<XnnpackSource>& sources) {
  return PackageSources({.weights = "seal", .xnnpack_sources = sources},
                        {"net", FindTarget("scalar")}, {});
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

TEST(Includes, BecomeRelativeAtAnyDepth) {
  Files files = {{"lib/a.h", "#include \"lib/x/y/b.h\"\n#include \"absent.h\""},
                 {"lib/x/y/b.h", "#include \"lib/a.h\"\n#include \"lib/z/c.h\""},
                 {"lib/z/c.h", "#include \"lib/z/c.h\""}};
  MakeIncludesRelative(files);
  EXPECT_EQ(files["lib/a.h"], "#include \"x/y/b.h\"\n#include \"absent.h\"");
  EXPECT_EQ(files["lib/x/y/b.h"], "#include \"../../a.h\"\n#include \"../../z/c.h\"");
  EXPECT_EQ(files["lib/z/c.h"], "#include \"c.h\"");
}

TEST(Package, HasNoXnnpackFileWithoutAKernel) {
  for (const auto& [path, text] : PackageWith({}))
    EXPECT_FALSE(absl::StrContains(path, "xnnpack/"));
}

TEST(Package, EveryKernelIsBundledAndRenamed) {
  for (const XnnpackKernel& kernel : AllXnnpackKernels()) {
    const std::string path = kernel.SourcePath();
    SCOPED_TRACE(path);
    const Files files = PackageWith({{path}});
    EXPECT_TRUE(files.contains("xnnpack/LICENSE"));
    // A table would need a unit of its own, and a name of ours.
    EXPECT_FALSE(absl::StrContains(files.at(BundledKernelPath(path)), "extern "));
    const std::string& unit =
        files.at(path.ends_with(".S") ? "net_kernels_asm.S" : "net_kernels.c");
    EXPECT_THAT(unit, HasSubstr("AOTC_KERNEL(" + kernel.Symbol() + ")"));
    EXPECT_THAT(unit, HasSubstr(VersionIdentifier() + "_scalar_##name"));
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
