// Optimizes seeded random graphs and compares them with the originals.
#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

#include "compiler/ir/text.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/movement.h"
#include "compiler/ops/pooling.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/resize.h"
#include "compiler/passes/framework/match.h"
#include "compiler/passes/framework/permutation.h"
#include "compiler/passes/pipeline.h"
#include "compiler/passes/test_support.h"

namespace aotc {
namespace {

// Tries random ops on recent values and keeps those that are legal. All values have rank 4. A graph
// is all f32 or all quantized, since rounding would turn a tolerable f32 error into a whole step.
class GraphMaker {
 public:
  GraphMaker(uint32_t seed, DType dtype) : random_(seed), dtype_(dtype), extreme_(seed % 2 == 1) {}

  Graph Make() && {
    values_.push_back(graph_.AddInput("x", {Element(), {1 + Below(2), 4, 3 + Below(3), 4}}));
    for (int64_t steps = 5 + Below(30); steps > 0; --steps) Grow();
    for (const Value value : values_) {
      if (!value.node->used() || Below(12) == 0) graph_.AddOutput("y", value);
    }
    return std::move(graph_);
  }

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }
  template <typename T>
  T OneOf(std::initializer_list<T> choices) {
    return choices.begin()[Below(std::ssize(choices))];
  }
  Value Recent() { return values_.rbegin()[Below(4) > 0 ? 0 : Below(std::ssize(values_))]; }

  ElementType Element() {
    if (dtype_ == DType::kF32) return {};
    const float scale = dtype_ == DType::kI16 ? 0.0004F : 0.1F;
    return ElementType::Quantized(dtype_, scale * OneOf({1.0F, 1.0F, 0.7F}),
                                  (dtype_ == DType::kU8 ? 128 : 0) + OneOf({0, 0, -9}));
  }
  Value Random(const ElementType& element, const Shape& shape) {
    Tensor tensor = RandomTensor({element, shape}, random_());
    if (extreme_ && element.dtype == DType::kF32 && Below(3) == 0) {
      const float factor = OneOf({0.0F, 2e-39F, 1e-30F, 1e-12F, 1e5F, 1e20F, 3e38F});
      for (float& value : tensor.mutable_data<float>()) value *= factor;
    }
    return graph_.AddConstant(tensor);
  }
  ResultSpec Output() {
    ResultSpec output = {Element()};
    if (Below(4) == 0) output.min = OneOf({0.0F, 0.0F, -1.0F});
    if (Below(8) == 0) output.max = 6;
    return output;
  }
  Window2D Window() {
    const auto axis = [&] {
      const int64_t size = OneOf({1, 1, 2, 3});
      return WindowAxis{size, OneOf({1, 1, 1, 2}), 1, {Below(size), Below(2) * Below(size)}};
    };
    return Below(3) == 0 ? Window2D{} : Window2D{axis(), axis()};
  }

  void Try(Op op, std::vector<Value> inputs) {
    const absl::StatusOr<Node*> node = graph_.Add(std::move(op), std::move(inputs));
    if (node.ok() && (*node)->type().elements() < 1500) values_.push_back((*node)->result());
  }

  void TryLayer(const Op& op, Value x, const Shape& filter, int64_t channels) {
    const bool real = dtype_ == DType::kF32;
    const ElementType weights =
        real ? ElementType{}
             : ElementType::Quantized(dtype_ == DType::kU8 ? dtype_ : DType::kI8,
                                      OneOf({0.002F, 0.003F}), dtype_ == DType::kU8 ? 120 : 0);
    Try(op, {x, Random(weights, filter), Random({real ? dtype_ : DType::kI32}, {channels})});
  }

  void GrowLayers(Value x) {
    const int64_t depth = x.shape().back();
    const Window2D window = Window();
    const ResultSpec output = Output();
    const int64_t rows = window.rows.size;
    const int64_t cols = window.cols.size;
    const int64_t kind = Below(6);
    for (int branch = OneOf({1, 1, 1, 3}); branch > 0; --branch) {
      const int64_t n = 1 + Below(4);
      if (kind == 0) {
        TryLayer(DepthwiseConv2D{window, output}, x, {1, rows, cols, depth * n}, depth * n);
      } else if (kind == 1) {
        TryLayer(Conv2D{window, depth, output}, x, {depth * n, rows, cols, 1}, depth * n);
      } else if (kind == 2) {
        TryLayer(TransposedConv2D{window, output}, x, {n, rows, cols, depth}, n);
      } else if (kind == 3) {
        TryLayer(Dense{output}, x, {n, depth}, n);
      } else {
        TryLayer(Conv2D{window, 1, output}, x, {n, rows, cols, depth}, n);
      }
    }
  }

  void GrowElementwise(Value x) {
    using enum BinaryKind;
    const Binary binary = {OneOf({kAdd, kAdd, kSub, kMul, kMul, kMin, kMax, kPrelu}), Output()};
    Shape shape = {1, 1, 1, 1};
    const int64_t axis = OneOf({3, 3, 3, 1, 0});
    shape[axis] = x.shape()[axis];
    switch (Below(8)) {
      case 5:  // The chains of scales and shifts that rewrites merge.
        for (int length = OneOf({2, 3}); length > 0; --length) {
          Try(Binary{OneOf({kMul, kMul, kAdd, kSub}), {Element()}}, {x, Random(Element(), shape)});
          x = values_.back();
        }
        return;
      case 0:
        return Try(
            Unary{OneOf({UnaryKind::kSigmoid, UnaryKind::kAbs, UnaryKind::kNeg}), 0, Element()},
            {x});
      case 1:
        return Try(Clamp{Output()}, {x});
      case 2:
        return Try(Convert{Element()}, {x});
      case 3:
        return Try(binary, {Random(Element(), shape), x});
      case 4:
        return Try(binary, {x, Random(Element(), shape)});
      default:
        return Try(binary, {x, values_.rbegin()[Below(std::min<int64_t>(4, std::ssize(values_)))]});
    }
  }

  void GrowMovement(Value x) {
    Shape shape = x.shape();
    const int64_t axis = Below(4);
    switch (Below(8)) {
      case 0:
        shape[(axis + 1) % 4] *= std::exchange(shape[axis], 1);
        return Try(Reshape{shape}, {x});
      case 1: {
        Slice slice = {{0, 0, 0, 0}, shape, {1, 1, 1, 1}};
        slice.begin[axis] = Below(shape[axis] + 1);
        slice.shape[axis] = Below(shape[axis] + 1);
        slice.step[axis] = OneOf({1, 1, 2, -1});
        return Try(slice, {x});
      }
      case 2:
        return Try(Concat{axis}, {x, Recent()});
      case 3: {
        Pad pad = {std::vector<Padding>(4),
                   OneOf({PadMode::kConstant, PadMode::kConstant, PadMode::kReflect})};
        pad.amounts[OneOf<int64_t>({1, 2, axis})] = {Below(2), Below(3)};
        pad.value = x.type().element.zero_point() + OneOf({0, 0, 0, 1});
        return Try(pad, {x});
      }
      default:
        return Try(Transpose{OneOf<Permutation>({{0, 3, 1, 2},
                                                 {0, 2, 3, 1},
                                                 {0, 3, 1, 2},
                                                 {0, 2, 3, 1},
                                                 {0, 2, 1, 3},
                                                 {3, 1, 0, 2}})},
                   {x});
    }
  }

  void GrowReduction(Value x) {
    switch (Below(6)) {
      case 0:
        return Try(MaxPool{Window()}, {x});
      case 1:
        return Try(AveragePool{Window()}, {x});
      case 2:
        return Try(Resize{OneOf({ResizeMethod::kNearest, ResizeMethod::kBilinear}), 2 + Below(4),
                          2 + Below(4)},
                   {x});
      case 3:
        return Try(Softmax{0.1F}, {x});
      default:
        return Try(Reduce{OneOf({ReduceKind::kMean, ReduceKind::kMax}), {Below(4)}}, {x});
    }
  }

  void Grow() {
    const Value x = Recent();
    if (x.type().elements() == 0)
      return Try(Concat{Below(4)}, {x, values_[Below(std::ssize(values_))]});
    const auto grow =
        OneOf({&GraphMaker::GrowLayers, &GraphMaker::GrowElementwise, &GraphMaker::GrowElementwise,
               &GraphMaker::GrowMovement, &GraphMaker::GrowMovement, &GraphMaker::GrowReduction});
    (this->*grow)(x);
  }

  std::mt19937 random_;
  DType dtype_;
  bool extreme_;  // Some f32 constants are huge, tiny or zero.
  Graph graph_;
  std::vector<Value> values_;
};

// What the required passes promise the code generator.
bool IsLegal(const Node& node) {
  if (const Fusion* fusion = node.As<Fusion>()) {
    return std::ranges::all_of(fusion->body->nodes(), IsLegal);
  }
  const std::vector<Value>& inputs = node.inputs();
  if (inputs.empty() || node.types().empty()) return true;
  const auto is_constant = [](Value x) { return x.constant() != nullptr; };
  if (std::all_of(inputs.begin(), inputs.end(), is_constant)) return false;
  for (const Value x : inputs) {
    if (x.type().elements() == 0) return false;
    if (x.type().dtype() == DType::kU8 &&
        !IsAnyOf<Convert, Lookup, Clamp, Bitcast, Reshape, Transpose, Slice>(&node))
      return false;
  }
  if (!node.input().type().quantized()) return true;
  if (const Binary* binary = node.As<Binary>()) {
    return IsByte(node.type()) && binary->kind <= BinaryKind::kMul &&
           std::none_of(inputs.begin(), inputs.end(),
                        [&](Value x) { return is_constant(x) && x.constant()->IsSplat(); });
  }
  return node.As<Unary>() == nullptr && (node.As<Softmax>() == nullptr || IsByte(node.type()));
}

class RandomGraphs : public testing::TestWithParam<DType> {};

TEST_P(RandomGraphs, KeepTheirValues) {
  PipelineOptions bare;
  for (const PassInfo& pass : ListPasses()) {
    if (pass.kind == PassKind::kDefault) bare.disabled.emplace(pass.name);
  }
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    const Graph original = GraphMaker(seed, GetParam()).Make();
    // Most runs use the defaults. The others show that no pass depends on another being on.
    PipelineOptions options = seed % 5 == 0 ? bare : PipelineOptions{};
    std::mt19937 random(seed);
    if (seed % 10 == 0) std::erase_if(options.disabled, [&](const auto&) { return random() % 2; });

    Graph graph = original.Clone();
    const auto story = [&] {
      return "seed " + std::to_string(seed) + "\n" + ToText(original, {.max_elements = 4}) +
             "became\n" + ToText(graph, {.max_elements = 4});
    };
    const absl::Status status = Optimize(graph, options).status();
    ASSERT_TRUE(status.ok()) << status << "\n" << story();
    ASSERT_TRUE(ComputeTheSame(original, graph)) << story();
    ASSERT_LE(CountOps(graph, Transpose::kName), CountOps(original, Transpose::kName)) << story();
    for (const Node& node : graph.nodes()) ASSERT_TRUE(IsLegal(node)) << Describe(node) << story();
  }
}

INSTANTIATE_TEST_SUITE_P(Types, RandomGraphs,
                         testing::Values(DType::kF32, DType::kI8, DType::kU8, DType::kI16),
                         [](const auto& test) { return std::string(Name(test.param)); });

}  // namespace
}  // namespace aotc
