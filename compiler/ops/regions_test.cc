// An element outside the region that an op states for part of its result cannot change that part.
#include <string>
#include <vector>

#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "gtest/gtest.h"

namespace aotc {
namespace {

constexpr char kOperands[] = R"(
  %x = const f32[2,9,8,4] random(1)
  %row = const f32[1,1,8,4] random(2)
  %w = const f32[4,3,2,4] random(3)
  %taps = const f32[1,3,2,4] random(4)
  %b = const f32[4] random(5)
  %y = )";

int64_t Coordinate(int64_t index, const Shape& shape, int axis) {
  return index / ElementCount(Shape(shape.begin() + axis + 1, shape.end())) % shape[axis];
}

Tensor Result(const Node& node, const Tensor& first) {
  std::vector<Tensor> in = {first};
  for (size_t i = 1; i < node.inputs().size(); ++i) in.push_back(*node.inputs()[i].constant());
  Tensor out(node.type());
  node.op().Evaluate(in, {&out, 1});
  return out;
}

class InputRegion : public testing::TestWithParam<const char*> {};

TEST_P(InputRegion, HoldsAllThatIsRead) {
  const absl::StatusOr<Graph> graph = ParseGraph(std::string(kOperands) + GetParam(), AllOps());
  ASSERT_TRUE(graph.ok()) << graph.status();
  const Node& node = graph->nodes().back();
  const Tensor& input = *node.input().constant();
  const Tensor expected = Result(node, input);
  ASSERT_TRUE(node.InputRegion(0, kHeight).has_value());
  for (int axis = 0; axis < input.type().rank(); ++axis) {
    const Region region = node.InputRegion(0, axis);
    for (int64_t at = 0; region && at < expected.shape()[axis]; ++at) {
      const Range read = (*region)({at, at + 1});
      Tensor changed(input.type());
      for (int64_t i = 0; i < input.size(); ++i) {
        const int64_t place = Coordinate(i, input.shape(), axis);
        changed.SetStored(i, place >= read.begin && place < read.end ? input.Stored(i) : 1000);
      }
      const Tensor found = Result(node, changed);
      for (int64_t i = 0; i < found.size(); ++i) {
        if (Coordinate(i, found.shape(), axis) != at) continue;
        ASSERT_EQ(found.Stored(i), expected.Stored(i)) << "axis " << axis << " at " << at;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(
    Ops, InputRegion,
    testing::Values("conv2d %x, %w, %b window=[3,2] stride=[2,3] padding=[1:2,0:1]",
                    "conv2d %x, %w, %b window=[3,2] dilation=[2,3]",
                    "depthwise_conv2d %x, %taps, %b window=[3,2] stride=[2,1] padding=[2:0,1:0]",
                    "transposed_conv2d %x, %w, %b window=[3,2] stride=[2,3] padding=[1:0,0:1]",
                    "max_pool %x window=[3,2] stride=[2,2] padding=[1:1,0:1]",
                    "average_pool %x window=[2,3] stride=[1,2]", "unary %x kind=abs",
                    "binary %x, %row kind=mul", "binary %row, %x kind=add", "clamp %x min=0",
                    "softmax %x", "resize %x height=20 width=5 method=bilinear",
                    "resize %x height=4 width=17"));

}  // namespace
}  // namespace aotc
