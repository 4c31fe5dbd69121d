#include <fstream>
#include <sstream>
#include <string>

#include "absl/strings/match.h"
#include "codegen/xnnpack/kernel_table.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

TEST(KernelTable, EveryRowRunsInSomeKernelTest) {
  std::stringstream file;
  file << std::ifstream("tests/device/declared_kernels.txt").rdbuf();
  const std::string declared = file.str();
  for (const XnnpackKernel& kernel : AllXnnpackKernels()) {
    EXPECT_TRUE(absl::StrContains(declared, kernel.Symbol() + ";"))
        << kernel.Symbol() << " is never chosen: add a layer to make_models.py, or drop the row";
  }
}

}  // namespace
}  // namespace aotc
