// Each file in testdata/ has a target, a graph, and the program or the source that it must give:
//
//   # cortex-m4
//   %x = input f32[4]
//   ...
//   === program
//
// `bazel run //codegen:golden_test` rewrites the part after "===", for you to review.
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "codegen/codegen.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

namespace fs = std::filesystem;

class Golden : public testing::TestWithParam<fs::path> {};

TEST_P(Golden, Matches) {
  const std::string text = (std::ostringstream() << std::ifstream(GetParam()).rdbuf()).str();
  const size_t rule = text.find("=== ");
  ASSERT_NE(rule, std::string::npos);
  const std::string head = text.substr(0, text.find('\n', rule) + 1);
  const std::vector<std::string> words = absl::StrSplit(text.substr(0, text.find('\n')), ' ');
  const CodegenOptions options = {.name = "m",
                                  .target = FindTarget(words.at(1)),
                                  .goal = words.back() == "ram" ? Goal::kRam : Goal::kSpeed,
                                  .print_program = true};
  ASSERT_NE(options.target, nullptr);
  const absl::StatusOr<Graph> graph = ParseGraph(text.substr(0, rule), AllOps());
  ASSERT_TRUE(graph.ok()) << graph.status();
  const absl::StatusOr<GeneratedModel> model = GenerateCode(*graph, options);
  ASSERT_TRUE(model.ok()) << model.status();

  const std::string found =
      head + (absl::EndsWith(head, "source\n") ? model->source : model->program_text);
  if (const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY")) {
    std::ofstream(workspace / GetParam()) << found;
  }
  EXPECT_EQ(found, text);
}

INSTANTIATE_TEST_SUITE_P(
    Files, Golden,
    testing::ValuesIn(std::vector<fs::path>(fs::directory_iterator("codegen/testdata"), {})),
    [](const auto& test) { return test.param.stem().string(); });

}  // namespace
}  // namespace aotc
