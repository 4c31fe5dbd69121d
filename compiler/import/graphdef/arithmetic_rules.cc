// Elementwise ops, reductions and matrix products.
#include "compiler/import/common/arithmetic.h"
#include "compiler/import/common/audio.h"
#include "compiler/import/common/operands.h"
#include "compiler/import/graphdef/rule.h"

namespace aotc {
namespace {

template <UnaryKind kKind>
NodeResults ImportUnary(GraphBuilder& b, SourceNode& node) {
  return b.Unary(kKind, node.input());
}

NodeResults ImportRelu(GraphBuilder& b, SourceNode& node) {
  return b.Clamp(node.input(), {.min = 0});
}

NodeResults ImportRelu6(GraphBuilder& b, SourceNode& node) {
  return b.Clamp(node.input(), {.min = 0, .max = 6});
}

NodeResults ImportLeakyRelu(GraphBuilder& b, SourceNode& node) {
  return b.Add(Unary{UnaryKind::kLeakyRelu, node.Get<float>("alpha", 0.2f)}, {node.input()});
}

NodeResults ImportReciprocal(GraphBuilder& b, SourceNode& node) {
  return b.Binary(BinaryKind::kDiv, b.Scalar(1), node.input());
}

NodeResults ImportClip(GraphBuilder& b, SourceNode& node) {
  const Value capped = b.Binary(BinaryKind::kMin, node.input(), node.input(2));
  return b.Binary(BinaryKind::kMax, capped, node.input(1));
}

NodeResults ImportCast(GraphBuilder& b, SourceNode& node) {
  node.Ignore("Truncate");  // Only for a narrower float.
  node.Integer("DstT");
  return CastTo(b, node.input(), node.Type("DstT", DType::kF32));
}

template <BinaryKind kKind, bool kSwapped = false>
NodeResults ImportBinary(GraphBuilder& b, SourceNode& node) {
  if (kKind == BinaryKind::kMul && IsComplex(node.input().type())) {
    return ComplexProduct(b, node.input(), node.input(1));
  }
  return b.Binary(kKind, node.input(kSwapped ? 1 : 0), node.input(kSwapped ? 0 : 1));
}

NodeResults ImportShift(GraphBuilder& b, SourceNode& node) {
  return RightShift(b, node.input(0), node.input(1));
}

template <BinaryKind kKind>
NodeResults ImportEquality(GraphBuilder& b, SourceNode& node) {
  node.Ignore("incompatible_shape_error");  // Such shapes are refused either way.
  return ImportBinary<kKind>(b, node);
}

NodeResults ImportAddN(GraphBuilder& b, SourceNode& node) {
  node.Ignore("N");
  Value sum = node.input();
  for (int i = 1; i < std::ssize(node.inputs()); ++i) {
    sum = b.Binary(BinaryKind::kAdd, sum, node.input(i));
  }
  return sum;
}

NodeResults ImportSelectV2(GraphBuilder& b, SourceNode& node) {
  return b.Select(node.input(0), node.input(1), node.input(2));
}

// Here a vector of conditions chooses along the first axis, where broadcasting would use the last.
NodeResults ImportSelect(GraphBuilder& b, SourceNode& node) {
  Shape shape = node.input().shape();
  if (shape.size() == 1 && node.input(1).type().rank() > 1) {
    shape.resize(node.input(1).shape().size(), 1);
  }
  return b.Select(b.Reshape(node.input(), shape), node.input(1), node.input(2));
}

template <ReduceKind kKind>
NodeResults ImportReduce(GraphBuilder& b, SourceNode& node) {
  return ReduceAxes(b, kKind, node.input(), ConstantIntegers(b, node.input(1), "the axes"),
                    node.Flag("keep_dims"));
}

template <bool kSmallest>
NodeResults ImportArgMax(GraphBuilder& b, SourceNode& node) {
  return ArgMaxAlong(b, node.input(), ConstantInteger(b, node.input(1), "the axis"), kSmallest,
                     node.Type("output_type", DType::kI64));
}

NodeResults ImportSoftmax(GraphBuilder& b, SourceNode& node) {
  return b.Add(Softmax{}, {node.input()});
}

NodeResults ImportLogSoftmax(GraphBuilder& b, SourceNode& node) {
  return LogSoftmax(b, node.input());
}

NodeResults ImportMatMul(GraphBuilder& b, SourceNode& node) {
  node.Ignore("grad_a");  // Both only mark a gradient's product.
  node.Ignore("grad_b");
  return MatMul(b, node.input(0), node.input(1), node.Flag("transpose_a"),
                node.Flag("transpose_b"));
}

NodeResults ImportBatchMatMul(GraphBuilder& b, SourceNode& node) {
  node.Ignore("grad_x");
  node.Ignore("grad_y");
  if (node.Type("Tout", DType::kF32) != DType::kF32) b.Fail(Unsupported("Tout must be float32"));
  return MatMul(b, node.input(0), node.input(1), node.Flag("adj_x"), node.Flag("adj_y"));
}

Value FakeQuantizeInput(GraphBuilder& b, SourceNode& node, absl::Span<const float> min,
                        absl::Span<const float> max, StepCounting counting) {
  return FakeQuantize(b, node.input(), min, max, node.Integer("num_bits", 8),
                      node.Flag("narrow_range"), counting);
}

NodeResults ImportFakeQuantArgs(GraphBuilder& b, SourceNode& node) {
  return FakeQuantizeInput(b, node, {node.Get<float>("min", -6)}, {node.Get<float>("max", 6)},
                           StepCounting::kByInverse);
}

template <StepCounting kCounting>
NodeResults ImportFakeQuantVars(GraphBuilder& b, SourceNode& node) {
  for (const Value limit : {node.input(1), node.input(2)}) {
    if (!limit.constant() || limit.type().dtype() != DType::kF32) {
      return b.Fail(Unsupported("min and max must be float32 constants. Freeze the graph"));
    }
  }
  return FakeQuantizeInput(b, node, node.input(1).constant()->data<float>(),
                           node.input(2).constant()->data<float>(), kCounting);
}

using U = UnaryKind;
using B = BinaryKind;
constexpr std::string_view kConstantAxes = "constant axes";

constexpr NodeRule kRules[] = {
    {"Abs", 1, ImportUnary<U::kAbs>},
    {"Ceil", 1, ImportUnary<U::kCeil>},
    {"Cos", 1, ImportUnary<U::kCos>},
    {"Elu", 1, ImportUnary<U::kElu>},
    {"Erf", 1, ImportUnary<U::kErf>},
    {"Erfc", 1, ImportUnary<U::kErfc>},
    {"Exp", 1, ImportUnary<U::kExp>},
    {"Floor", 1, ImportUnary<U::kFloor>},
    {"Log", 1, ImportUnary<U::kLog>},
    {"LogicalNot", 1, ImportUnary<U::kLogicalNot>},
    {"Neg", 1, ImportUnary<U::kNeg>},
    {"Rint", 1, ImportUnary<U::kRound>},
    {"Round", 1, ImportUnary<U::kRound>, "float32"},
    {"Rsqrt", 1, ImportUnary<U::kRsqrt>},
    {"Sigmoid", 1, ImportUnary<U::kSigmoid>},
    {"Sign", 1, ImportUnary<U::kSign>},
    {"Sin", 1, ImportUnary<U::kSin>},
    {"Sqrt", 1, ImportUnary<U::kSqrt>},
    {"Square", 1, ImportUnary<U::kSquare>},
    {"Tanh", 1, ImportUnary<U::kTanh>},
    {"Relu", 1, ImportRelu},
    {"Relu6", 1, ImportRelu6},
    {"LeakyRelu", 1, ImportLeakyRelu},
    {"Reciprocal", 1, ImportReciprocal, "float32"},
    {"ClipByValue", 3, ImportClip},
    {"Cast", 1, ImportCast},

    {"Add", 2, ImportBinary<B::kAdd>},
    {"AddV2", 2, ImportBinary<B::kAdd>},
    {"AddN", kOneOrMore, ImportAddN},
    {"Sub", 2, ImportBinary<B::kSub>},
    {"Mul", 2, ImportBinary<B::kMul>},
    {"Div", 2, ImportBinary<B::kDiv>},
    {"RealDiv", 2, ImportBinary<B::kDiv>},
    {"FloorDiv", 2, ImportBinary<B::kFloorDiv>},
    {"FloorMod", 2, ImportBinary<B::kFloorMod>},
    {"Minimum", 2, ImportBinary<B::kMin>},
    {"Maximum", 2, ImportBinary<B::kMax>},
    {"SquaredDifference", 2, ImportBinary<B::kSquaredDifference>},
    {"Pow", 2, ImportBinary<B::kPow>},
    {"Atan2", 2, ImportBinary<B::kAtan2>},
    {"BitwiseXor", 2, ImportBinary<B::kBitwiseXor>},
    {"RightShift", 2, ImportShift},
    {"Equal", 2, ImportEquality<B::kEqual>},
    {"NotEqual", 2, ImportEquality<B::kNotEqual>},
    {"Less", 2, ImportBinary<B::kLess>},
    {"LessEqual", 2, ImportBinary<B::kLessEqual>},
    {"Greater", 2, ImportBinary<B::kLess, true>},
    {"GreaterEqual", 2, ImportBinary<B::kLessEqual, true>},
    {"LogicalAnd", 2, ImportBinary<B::kLogicalAnd>},
    {"LogicalOr", 2, ImportBinary<B::kLogicalOr>},
    {"Select", 3, ImportSelect},
    {"SelectV2", 3, ImportSelectV2},

    {"Sum", 2, ImportReduce<ReduceKind::kSum>, kConstantAxes},
    {"Mean", 2, ImportReduce<ReduceKind::kMean>, kConstantAxes},
    {"Prod", 2, ImportReduce<ReduceKind::kProduct>, kConstantAxes},
    {"Max", 2, ImportReduce<ReduceKind::kMax>, kConstantAxes},
    {"Min", 2, ImportReduce<ReduceKind::kMin>, kConstantAxes},
    {"Any", 2, ImportReduce<ReduceKind::kMax>, kConstantAxes},
    {"All", 2, ImportReduce<ReduceKind::kMin>, kConstantAxes},
    {"ArgMax", 2, ImportArgMax<false>, kConstantAxes},
    {"ArgMin", 2, ImportArgMax<true>, kConstantAxes},
    {"Softmax", 1, ImportSoftmax},
    {"LogSoftmax", 1, ImportLogSoftmax},

    {"MatMul", 2, ImportMatMul, "float32"},
    {"BatchMatMul", 2, ImportBatchMatMul, "float32"},
    {"BatchMatMulV2", 2, ImportBatchMatMul, "float32"},
    {"BatchMatMulV3", 2, ImportBatchMatMul, "float32"},

    {"FakeQuantWithMinMaxArgs", 1, ImportFakeQuantArgs},
    {"FakeQuantWithMinMaxVars", 3, ImportFakeQuantVars<StepCounting::kByDivision>,
     "constant range"},
    {"FakeQuantWithMinMaxVarsPerChannel", 3, ImportFakeQuantVars<StepCounting::kByInverse>,
     "constant ranges"},
};

}  // namespace

absl::Span<const NodeRule> ArithmeticRules() { return kRules; }

}  // namespace aotc
