// Ports, refusals and bad files. tests/tensorflow checks the ops' values against TensorFlow.
#include "compiler/import/graphdef/importer.h"

#include <random>
#include <string>

#include "compiler/ir/text.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "protozero/pbf_writer.hpp"

namespace aotc {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

constexpr int kFloat = 1, kDouble = 2, kInt32 = 3, kBool = 10;

std::string Message(uint32_t field, const std::string& bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(field, bytes);
  return message;
}

std::string Number(uint32_t field, int64_t value) {
  std::string message;
  protozero::pbf_writer(message).add_int64(field, value);
  return message;
}

std::string Attribute(const std::string& name, const std::string& value) {
  return Message(5, Message(1, name) + Message(2, value));
}

std::string ShapeBytes(const Shape& shape) {
  std::string bytes;
  for (const int64_t extent : shape) bytes += Message(2, Number(1, extent));
  return bytes;
}

std::string NodeBytes(const std::string& name, const std::string& op,
                      const std::vector<std::string>& inputs, std::string fields = "") {
  for (const std::string& input : inputs) fields += Message(3, input);
  return Message(1, Message(1, name) + Message(2, op) + fields);
}

std::string Placeholder(const std::string& name, const Shape& shape) {
  return NodeBytes(
      name, "Placeholder", {},
      Attribute("dtype", Number(6, kFloat)) + Attribute("shape", Message(7, ShapeBytes(shape))));
}

std::string Const(const std::string& name, int type, const Shape& shape, const Shape& values) {
  std::string tensor = Number(1, type) + Message(2, ShapeBytes(shape));
  for (const int64_t value : values) tensor += Number(7, value);
  return NodeBytes(name, "Const", {}, Attribute("value", Message(8, tensor)));
}

std::string Chain(const Shape& shape) {
  return Placeholder("x", shape) + NodeBytes("hidden", "Neg", {"x"}) +
         NodeBytes("y", "Abs", {"hidden:0"});
}

// The graph as text, or else everything that is wrong.
std::string Import(const std::string& bytes, const ImportOptions& options = {}) {
  const absl::StatusOr<ImportedModel> model = ImportGraphDef(bytes, options);
  if (!model.ok()) return std::string(model.status().message());
  std::string text;
  for (const Refusal& refusal : model->refusals)
    text += refusal.node + ": " + refusal.reason + "\n";
  return text.empty() ? ToText(model->graph) : text;
}

TEST(GraphDefTest, FindsThePortsAndAssumesABatchOfOne) {
  const std::string bytes =
      Const("unused", kInt32, {}, {1}) + Chain({-1, 4}) + NodeBytes("init", "NoOp", {"^y"});
  EXPECT_EQ(
      Import(bytes),
      "%x = input f32[1,4]\n%hidden = unary %x kind=neg\n%y = unary %hidden kind=abs\nreturn %y\n");
  EXPECT_THAT(ImportGraphDef(bytes, {})->notes, ElementsAre(HasSubstr("unknown batch")));
}

TEST(GraphDefTest, AsksForAnOpenShape) {
  EXPECT_THAT(Import(Chain({1, -1})), HasSubstr("--input-shape"));
  EXPECT_THAT(Import(Chain({1, -1}), {.input_shapes = {{"x:0", {2, 5}}}}), HasSubstr("f32[2,5]"));
  EXPECT_THAT(Import(Chain({1, -1}), {.input_shapes = {{"x", {5}}}}), HasSubstr("rank 2"));
  EXPECT_THAT(Import(Chain({1}), {.input_shapes = {{"y", {5}}}}), HasSubstr("not an input"));
}

TEST(GraphDefTest, SuggestsShapesAtWhichTheGraphImports) {
  const std::string bytes = Placeholder("a b", {-1, -1, 4}) + Placeholder("c", {-1}) +
                            NodeBytes("y", "Add", {"a b", "c"});
  EXPECT_THAT(Import(bytes), HasSubstr("--input-shape 'a b=1,64,4'\n"));
}

TEST(GraphDefTest, ListsItsTensorsWhateverIsRefused) {
  const std::string bytes = Chain({1, -1}) + NodeBytes("last", "Novel", {"y"});
  const Listing listing = ImportGraphDef(bytes, {.list_tensors = true})->listing;
  const auto named = [](const char* name) { return Field(&ListedTensor::name, name); };
  EXPECT_THAT(listing.inputs, ElementsAre(Field(&ListedTensor::type, "f32[1,?]")));
  EXPECT_THAT(listing.computed, ElementsAre(named("hidden"), named("y"), named("last")));
  EXPECT_THAT(listing.outputs, ElementsAre(named("last")));
}

TEST(GraphDefTest, CutsAtEitherEnd) {
  EXPECT_EQ(Import(Chain({3}), {.inputs = {"hidden"}}),
            "%hidden = input f32[3]\n%y = unary %hidden kind=abs\nreturn %y\n");
  EXPECT_EQ(Import(Chain({3}), {.outputs = {"hidden"}}),
            "%x = input f32[3]\n%hidden = unary %x kind=neg\nreturn %hidden\n");
  EXPECT_THAT(Import(Chain({3}), {.outputs = {"hiden"}}), HasSubstr("Did you mean \"hidden\"?"));
  EXPECT_THAT(Import(Chain({3}), {.outputs = {"y:1"}}), HasSubstr("result 1"));
}

TEST(GraphDefTest, ListsEveryRefusal) {
  const std::string bytes = Placeholder("x", {3}) +
                            NodeBytes("a", "Abs", {"x"}, Attribute("novel", Number(3, 1))) +
                            NodeBytes("b", "QuantizeV2", {"a"}) + NodeBytes("fine", "Abs", {"b"}) +
                            NodeBytes("c", "Abs", {"fine"}, Attribute("T", Number(6, kDouble))) +
                            NodeBytes("d", "Merge", {"c", "e"}) +
                            NodeBytes("e", "NextIteration", {"d"}) + NodeBytes("y", "Abs", {"d"});
  const auto because = [](const char* reason) {
    return Field(&Refusal::reason, HasSubstr(reason));
  };
  EXPECT_THAT(ImportGraphDef(bytes, {})->refusals,
              ElementsAre(because("\"novel\""), because("legacy"), because("float64"),
                          because("while loop"), because("while loop")));
}

TEST(GraphDefTest, DecidesAssertsWhereItCan) {
  const auto guarded = [](const std::string& condition) {
    return Placeholder("x", {3}) + condition + NodeBytes("text", "StringFormat", {"x"}) +
           NodeBytes("check", "Assert", {"ok", "text"}) + NodeBytes("y", "Abs", {"x", "^check"});
  };
  EXPECT_THAT(Import(guarded(Const("ok", kBool, {}, {1}))), HasSubstr("return %y\n"));
  EXPECT_THAT(Import(guarded(Const("ok", kBool, {}, {0}))), HasSubstr("check: it fails"));
  EXPECT_THAT(ImportGraphDef(guarded(NodeBytes("ok", "IsFinite", {"x"})), {})->notes,
              ElementsAre(HasSubstr("does not check 1 Assert")));
}

TEST(GraphDefTest, RepeatsAConstantsLastValueWithinALimit) {
  const ImportOptions options = {.outputs = {"c"}};
  EXPECT_THAT(Import(Const("c", kInt32, {4}, {1, -2}), options), HasSubstr("{1,-2,-2,-2}"));
  EXPECT_THAT(Import(Const("c", kInt32, {1}, {1, 2}), options), HasSubstr("cannot hold"));
  EXPECT_THAT(Import(Const("c", kInt32, {1 << 28}, {1}), options), HasSubstr("too many"));
}

TEST(GraphDefTest, NamesWhatIsWrongWithTheFile) {
  EXPECT_THAT(Import(""), HasSubstr("no nodes"));
  EXPECT_THAT(Import(Chain({3}).substr(0, 20)), HasSubstr("truncated"));
  EXPECT_THAT(Import(Chain({3}) + Placeholder("x", {3})), HasSubstr("two nodes"));
  EXPECT_THAT(Import(NodeBytes("y", "Abs", {"x"})), HasSubstr("no node \"x\""));
  EXPECT_THAT(Import(NodeBytes("y", "Abs", {"y"}), {.outputs = {"y"}}),
              HasSubstr("depends on itself"));
}

// Gives each op random operands. Whatever it makes of them must be a refusal or a valid graph.
TEST(GraphDefTest, EveryOpChecksItsOperands) {
  std::mt19937 random(1);
  const auto numbers = [&](size_t count, Shape choices) {
    Shape values(count);
    for (int64_t& value : values) value = choices[random() % choices.size()];
    return values;
  };
  const Shape integers = {0, 1, 1, 1, 1, 2, 2, 3, -1, -2, 2147483647};
  const auto list = [&](const char* name) {
    std::string values;
    for (const int64_t value : numbers(2, integers)) values += Number(3, value);
    return Attribute(name, Message(1, Number(3, 1) + values + Number(3, 1)));
  };
  int imported = 0;
  for (const SupportedOp& op : SupportedGraphDefOps()) {
    for (int trial = 0; trial < 1000; ++trial) {
      std::string bytes, attributes;
      std::vector<std::string> inputs(random() % 6);
      for (size_t i = 0; i < inputs.size(); ++i) {
        inputs[i] = std::to_string(i);
        const Shape shape = numbers(numbers(1, {0, 1, 1, 2, 3, 4, 4})[0], {0, 1, 2, 2, 2, 4, 4});
        bytes += random() % 2
                     ? Placeholder(inputs[i], shape)
                     : Const(inputs[i], kInt32, shape, numbers(ElementCount(shape), integers));
      }
      if (random() % 2) {
        attributes = Attribute("padding", Message(2, "SAME")) + list("strides");
        if (random() % 2) attributes += list("ksize");
      } else if (random() % 2) {
        const char* names[] = {"axis", "block_size", "num_split", "num", "shrink_axis_mask"};
        attributes = Attribute(names[random() % 5], Number(3, numbers(1, integers)[0]));
      }
      bytes += NodeBytes("y", op.name, inputs, attributes) + Message(4, Number(1, 100));
      const absl::StatusOr<ImportedModel> model = ImportGraphDef(bytes, {.outputs = {"y"}});
      ASSERT_TRUE(model.ok()) << op.name << ": " << model.status();
      ASSERT_EQ(model->graph.outputs().size(), model->refusals.empty() ? 1 : 0) << op.name;
      ASSERT_TRUE(Verify(model->graph).ok()) << op.name;
      imported += model->refusals.empty();
    }
  }
  EXPECT_GT(imported, 1000);
}

}  // namespace
}  // namespace aotc
