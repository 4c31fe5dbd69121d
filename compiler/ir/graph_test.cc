// The graph and its text form, on an op made for the purpose.
#include "compiler/ir/graph.h"

#include "compiler/ir/boundary.h"
#include "compiler/ir/text.h"
#include "compiler/ir/window.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

using ::testing::HasSubstr;

// Gives one result for each input.
struct Pass {
  static constexpr std::string_view kName = "pass";
  Window2D window;
  float gain = 1;
  std::shared_ptr<const Graph> body;

  void Fields(FieldVisitor& visit) {
    window.Fields(visit);
    visit("body", &body);
    visit("gain", &gain);
  }
  absl::StatusOr<std::vector<TensorType>> Infer(InputTypes in) const {
    return std::vector<TensorType>(in.begin(), in.end());
  }
};

absl::StatusOr<Graph> Parse(std::string_view text) {
  return ParseGraph(text, {Input{}, Constant{}, ReadState{}, WriteState{}, Pass{}});
}

TEST(TextTest, RoundTrips) {
  constexpr std::string_view kText = R"(%x = input i8(0.1,-3)[1,8]
%0 = input f32[] as "a \"b\"\n"
%w = const i8([0.5,0.25]@1,0)[1,2] {-1,2}
%1 = const f32[3] {1e-07,-inf,nan}
%big = const i64[9] {9007199254740993}
%y, %y:1 = pass %x, %w stride=[2,1] padding=[0:1,2:0] body={
  %x = input bool[0]
  %z = pass %x gain=-0
  return %z
} gain=2
write_state %y:1 variable="v"
return %y, %y:1 as "second"
)";
  const absl::StatusOr<Graph> graph = Parse(kText);
  ASSERT_TRUE(graph.ok()) << graph.status();
  EXPECT_EQ(ToText(*graph), kText);
  EXPECT_EQ(ToText(graph->Clone()), kText);
  EXPECT_EQ(graph->inputs()[1]->name(), "a \"b\"\n");
}

TEST(TextTest, AbbreviatesAndDescribes) {
  const Graph graph = *Parse("%c = const i32[3] {1,2,3}  # Three.\n%d = pass %c gain=3\nreturn %d");
  EXPECT_EQ(ToText(graph, {.max_elements = 2, .names = false}),
            "%0 = const i32[3] {1,2,...}\n%1 = pass %0 gain=3\nreturn %1\n");
  EXPECT_EQ(Describe(*graph.outputs()[0]->input().node), "pass gain=3: i32[3] -> i32[3]");
}

TEST(TextTest, ErrorsNameTheLineAndTheCause) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"\n%x = inptu f32[]", "line 2: unknown word \"inptu\". Did you mean \"input\"?"},
      {"%y = pass %x", "%x is not defined"},
      {"%x = input f32[]\n%x = input f32[]", "defined twice"},
      {"%x = input f32[] gain=1", "no attribute \"gain\""},
      {"%x = input i8(0,0)[1]", "scale 0"},
      {"%x = input f32[0,65536,65536]", "limit"},
      {"%c = const i8[1] {200}", "fits its type"},
      {"%c = const f32[3] {1,2}", "needs 3 values"},
      {"%c = const f32[3] {1,", "expected"},
      {"pass body={", "expected \"}\""},
      {"%a = read_state\n%b = read_state", "read twice"}};
  for (const auto& [text, error] : cases)
    EXPECT_THAT(Parse(text).status().message(), HasSubstr(error));
}

TEST(TextTest, LimitsNesting) {
  std::string text;
  for (int i = 0; i < 10000; ++i) text += "pass body={\n";
  EXPECT_THAT(Parse(text).status().message(), HasSubstr("too deeply"));
}

TEST(OpTest, ComparesAndHashesAttributes) {
  const Pass odd = {.gain = std::numeric_limits<float>::quiet_NaN()};
  EXPECT_EQ(Op(odd), Op(odd));
  EXPECT_EQ(Hash(odd), Hash(odd));
  EXPECT_NE(Op(Pass{.gain = 0.0f}), Op(Pass{.gain = -0.0f}));
  EXPECT_NE(Hash(Constant{Tensor::Of({}, {1})}), Hash(Constant{Tensor::Of({}, {2})}));
}

TEST(GraphTest, TracksUsesOfEachResult) {
  Graph graph;
  const Value x = graph.AddInput("x", {});
  Node* pair = *graph.Add(Pass{}, {x, x});
  graph.AddOutput("a", pair->result(0));
  graph.AddOutput("b", pair->result(1));
  EXPECT_EQ(x.SoleUser(), nullptr);
  EXPECT_EQ(pair->result(1).SoleUser(), graph.outputs()[1]);

  graph.ReplaceUses(pair->result(0), x);
  EXPECT_EQ(x.users().size(), 3);
  EXPECT_EQ(graph.outputs()[1]->input(), pair->result(1));
  graph.Erase(graph.outputs()[1]);
  graph.RemoveDeadNodes();
  EXPECT_TRUE(Verify(graph).ok());
  EXPECT_EQ(ToText(graph), "%x = input f32[]\nreturn %x as \"a\"\n");
}

TEST(GraphTest, SortPullsOnlyLateProducersForward) {
  Graph graph = *Parse("%x = input f32[]\n%a = pass %x\n%b = pass %x\n%c = pass %x\nreturn %a, %c");
  graph.SetInput(graph.outputs()[0]->input().node, 0, graph.outputs()[1]->input());
  EXPECT_THAT(Verify(graph).message(), HasSubstr("no earlier node"));
  graph.SortTopologically();
  EXPECT_TRUE(Verify(graph).ok());
  EXPECT_THAT(ToText(graph), HasSubstr("%c = pass %x\n%a = pass %c\n%b = pass %x\n"));
}

TEST(GraphTest, HandlesAChainTooLongForRecursion) {
  Graph graph;
  Value last = graph.AddInput("x", {});
  for (int i = 0; i < 200000; ++i) last = (*graph.Add(Pass{}, {last}, "", last.node))->result();
  graph.SortTopologically();
  EXPECT_TRUE(Verify(graph).ok());
  graph.RemoveDeadNodes();
  EXPECT_EQ(graph.nodes().size(), 1);
}

TEST(TensorTest, CopiesOnWrite) {
  const Tensor original = Tensor::Of({{DType::kI8}, {2}}, {5});
  Tensor copy = original;
  copy.SetStored(1, 999);
  EXPECT_TRUE(original.IsSplat());
  EXPECT_THAT(copy.Integers(), testing::ElementsAre(5, 127));
}

TEST(WindowTest, SamePaddingIsNeverNegative) {
  EXPECT_EQ((WindowAxis{.size = 3, .stride = 2}).SamePadding(8), (Padding{0, 1}));
  EXPECT_EQ((WindowAxis{.size = 3, .dilation = 3}).SamePadding(5), (Padding{3, 3}));
  EXPECT_EQ((WindowAxis{.size = 1, .stride = 4}).SamePadding(8), Padding{});
}

}  // namespace
}  // namespace aotc
