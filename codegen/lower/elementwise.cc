#include "compiler/ops/elementwise.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/lower/walk.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

constexpr std::string_view kOwnHeader = "runtime/arithmetic.h";
constexpr std::string_view kXnnpackHeader = "runtime/xnnpack_elementwise.h";

struct Kernel {
  std::string type;
  std::string value;
  std::vector<std::string_view> pointees = {};
};

Layer& AddMap(const Walk& walk, std::string name, std::string_view header, const Kernel& kernel,
              Lowering& lowering) {
  Layer& layer = lowering.AddLayer(std::move(name), header,
                                   walk.Map(kernel.type, kernel.value, kernel.pointees));
  layer.grain = walk.grain();
  return layer;
}

Walk UnaryWalk(const Node& node, Lowering& lowering) {
  View input = lowering.Read(node.input(), Layout::kRuns);
  return Walk({std::move(input), lowering.Write(node.result(), Layout::kRuns)});
}

absl::Status AddXnnpackUnary(const Node& node, std::string_view family,
                             std::string_view params_type, const std::string& params,
                             Lowering& lowering) {
  const XnnpackKernel* kernel = FindXnnpackKernel(family, lowering.target());
  if (!kernel) return NoKernelForTypes(node, family);
  const View input = lowering.Read(node.input(), Layout::kRuns);
  const Kernel wrapped = {
      Runtime("XnnUnary", {kernel->Symbol(), !lowering.MayOverread(input), CType(input.dtype),
                           CType(node.type().dtype()), Runtime(params_type)}),
      Braces({params})};
  Layer& layer = AddMap(UnaryWalk(node, lowering), "", kXnnpackHeader, wrapped, lowering);
  Lowering::Uses(layer, *kernel);
  layer.cycles *= 2;
  return absl::OkStatus();
}

bool IsQuantizedByte(const TensorType& type) {
  return type.quantized() && ByteSize(type.dtype()) == 1;
}

void AddInt8Convert(const Node& node, const OutputStage& stage, Lowering& lowering) {
  const ElementType& from = node.input().type().element;
  const ElementType& to = node.type().element;
  const auto flip = [](const ElementType& type) { return type.dtype == DType::kU8 ? -128 : 0; };
  const float scale = SaturatingScale(from.scale() / to.scale());
  const bool rescales = scale != 1 || from.zero_point() + flip(from) != to.zero_point() + flip(to);
  AddMap(UnaryWalk(node, lowering), rescales ? "requantize_i8" : "clamp_i8", kOwnHeader,
         {Runtime("Int8Convert", {rescales}),
          Fields({{"input_flip", flip(from)},
                  {"output_flip", flip(to)},
                  {"input_zero_point", from.zero_point() + flip(from)},
                  {"scale", scale},
                  {"limits", Int8LimitsLiteral(stage, to)}}),
          {"int8_t", "int8_t"}},
         lowering);
}

// An operand that repeats from pixel to pixel makes runs as short as a pixel. Where that is a few
// vectors or less, this lays it out over a whole row first.
View BroadcastOperand(Value value, const Shape& shape, Lowering& lowering) {
  constexpr int64_t kMostRowBytes = 16384;
  constexpr int64_t kFewestRows = 8;
  View view = lowering.Read(value, Layout::kRuns);
  const int cols = view.rank() - 2;
  if (cols >= 1 && view.elements() == shape.back() && view.shape.back() > 1 &&
      lowering.may_grow()) {
    const int64_t pixel_bytes = shape.back() * view.element_bytes();
    const int64_t vector_bytes = int64_t{4} * lowering.target().simd.lanes;
    const int64_t row_bytes = pixel_bytes * shape[cols];
    if (pixel_bytes < 4 * vector_bytes && pixel_bytes % vector_bytes != 0 &&
        row_bytes <= kMostRowBytes &&
        ElementCount(shape) >= kFewestRows * shape[cols] * shape.back()) {
      Shape row_shape = view.shape;
      row_shape[cols] = shape[cols];
      const View row = lowering.Temporary(view.dtype, row_shape);
      Copy(view.BroadcastTo(row_shape), row, lowering);
      view = row;
    }
  }
  return view.BroadcastTo(shape);
}

// XNNPACK's kernels take long, plain runs of buffers that they may read past.
const XnnpackKernel* XnnpackBinary(std::string_view family, const std::vector<View>& views,
                                   const Lowering& lowering) {
  for (const View& view : views) {
    if (!view.dense()) return nullptr;
  }
  if (!lowering.MayOverread(views[0]) || !lowering.MayOverread(views[1])) return nullptr;
  return FindXnnpackKernel(family, lowering.target());
}

void AddXnnpackBinary(const XnnpackKernel& kernel, const std::vector<View>& views,
                      std::string_view params_type, const std::string& params, Lowering& lowering) {
  const Kernel wrapped = {
      Runtime("XnnBinary", {kernel.Symbol(), CType(views[0].dtype), Runtime(params_type)}),
      Braces({params})};
  Lowering::Uses(AddMap(Walk(views), "", kXnnpackHeader, wrapped, lowering), kernel);
}

struct FloatBinaryKernel {
  BinaryKind kind;
  std::string_view own;
  std::string_view family;
};

constexpr FloatBinaryKernel kFloatBinaries[] = {
    {BinaryKind::kAdd, "kAdd", "f32-vadd"},
    {BinaryKind::kSub, "kSub", "f32-vsub"},
    {BinaryKind::kMul, "kMul", "f32-vmul"},
    {BinaryKind::kDiv, "kDiv", ""},
    {BinaryKind::kMin, "kMin", ""},
    {BinaryKind::kMax, "kMax", ""},
    {BinaryKind::kSquaredDifference, "kSquaredDifference", "f32-vsqrdiff"},
    {BinaryKind::kPrelu, "kPrelu", ""},
};

void AddFloatBinary(const FloatBinaryKernel& row, const OutputStage& stage,
                    const std::vector<View>& views, Lowering& lowering) {
  if (const auto* kernel = XnnpackBinary(row.family, views, lowering); kernel && !stage.clamps()) {
    return AddXnnpackBinary(*kernel, views, "XnnNoParams", "{}", lowering);
  }
  const Walk walk(views);
  const std::string_view repeated = walk.step(0) == 0   ? "kFirst"
                                    : walk.step(1) == 0 ? "kSecond"
                                                        : "kNeither";
  AddMap(walk, absl::StrCat(Name(row.kind), "_f32"), kOwnHeader,
         {Runtime("FloatBinary", {absl::StrCat("rt::FloatOp::", row.own),
                                  absl::StrCat("rt::Repeated::", repeated)}),
          Braces({FloatLimitsLiteral(stage)})},
         lowering);
}

absl::Status AddInt8Binary(const Node& node, std::vector<View> views, Lowering& lowering) {
  const Binary& binary = *node.As<Binary>();
  const ElementType* a = &node.input(0).type().element;
  const ElementType* b = &node.input(1).type().element;
  const ElementType& out = node.type().element;
  const bool swapped = Walk(views).step(0) == 0;
  if (swapped) std::swap(views[0], views[1]);
  const Walk walk(views);
  const bool repeated = walk.step(1) == 0;

  if (binary.kind == BinaryKind::kMul) {
    const float scale = SaturatingScale(ProductScale(a->scale(), b->scale(), out.scale()));
    if (swapped) std::swap(a, b);
    AddMap(walk, "mul_i8", kOwnHeader,
           {Runtime("Int8Mul", {repeated}), Braces({a->zero_point(), b->zero_point(), scale,
                                                    Int8LimitsLiteral(binary.output, out)})},
           lowering)
        .cycles *= 3;
    return absl::OkStatus();
  }

  AOTC_ASSIGN_OR_RETURN(AddMultipliers sum,
                        MakeAddMultipliers(*a, *b, out, binary.kind == BinaryKind::kSub));
  if (swapped) std::swap(sum.a_multiplier, sum.b_multiplier);
  // Ours narrows four vectors at once, which pays where 32-bit multiplies are quick.
  const bool prefer_xnnpack = lowering.options().prefer_xnnpack || !lowering.target().Has(kAvx2);
  if (const auto* kernel = XnnpackBinary("qs8-vadd", views, lowering); kernel && prefer_xnnpack) {
    const StoredRange limits = binary.output.Limits(out);
    AddXnnpackBinary(
        *kernel, views, "XnnAddParams",
        Braces({a->zero_point(), b->zero_point(), sum.bias, sum.a_multiplier, sum.b_multiplier,
                sum.shift, out.zero_point(), limits.min, limits.max}),
        lowering);
  } else {
    AddMap(walk, "add_i8", kOwnHeader,
           {Runtime("Int8Add", {repeated}), Braces({Int8SumLiteral(sum, binary.output, out)})},
           lowering)
        .cycles *= 3;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LowerUnary(const Node& node, Lowering& lowering) {
  constexpr std::pair<UnaryKind, std::string_view> kFamilies[] = {
      {UnaryKind::kAbs, "f32-vabs"},          {UnaryKind::kGelu, "f32-vgelu"},
      {UnaryKind::kHardSwish, "f32-vhswish"}, {UnaryKind::kNeg, "f32-vneg"},
      {UnaryKind::kSigmoid, "f32-vsigmoid"},  {UnaryKind::kSquare, "f32-vsqr"},
      {UnaryKind::kTanh, "f32-vtanh"},
  };
  const Unary& unary = *node.As<Unary>();
  if (!IsFloat(node.input().type()) || !IsFloat(node.type())) {
    return NoKernelForTypes(node, Name(unary.kind));
  }
  if (unary.kind == UnaryKind::kLeakyRelu) {
    return AddXnnpackUnary(node, "f32-vlrelu", "XnnLeakyReluParams", Braces({unary.alpha}),
                           lowering);
  }
  if (unary.kind == UnaryKind::kElu) {
    return AddXnnpackUnary(node, "f32-velu", "XnnEluParams", Braces({1.0F, 1.0F, 1.0F}), lowering);
  }
  for (const auto& [kind, family] : kFamilies) {
    if (kind == unary.kind) return AddXnnpackUnary(node, family, "XnnNoParams", "{}", lowering);
  }
  return NoKernelForTypes(node, Name(unary.kind));
}

absl::Status LowerClamp(const Node& node, Lowering& lowering) {
  const OutputStage& stage = node.As<Clamp>()->output;
  if (IsFloat(node.input().type()) && IsFloat(node.type())) {
    AddMap(UnaryWalk(node, lowering), "clamp_f32", kOwnHeader,
           {Runtime("FloatClamp"), Braces({FloatLimitsLiteral(stage)})}, lowering);
  } else if (IsQuantizedByte(node.input().type()) && IsQuantizedByte(node.type())) {
    AddInt8Convert(node, stage, lowering);
  } else {
    return NoKernelForTypes(node);
  }
  return absl::OkStatus();
}

absl::Status LowerConvert(const Node& node, Lowering& lowering) {
  const TensorType& from = node.input().type();
  const TensorType& to = node.type();
  const auto short_name = [](const TensorType& type) { return IsInt8(type) ? "qs8" : "qu8"; };
  if (from.element.quantization.per_channel() || to.element.quantization.per_channel()) {
    return NoKernelForTypes(node, "per-channel");
  }
  if (IsQuantizedByte(from) && IsQuantizedByte(to)) {
    AddInt8Convert(node, {}, lowering);
    return absl::OkStatus();
  }
  if (IsFloat(from) && IsQuantizedByte(to)) {
    return AddXnnpackUnary(node, absl::StrCat("f32-", short_name(to), "-vcvt"), "XnnQuantizeParams",
                           Braces({1 / to.element.scale(), to.element.zero_point()}), lowering);
  }
  if (IsQuantizedByte(from) && IsFloat(to)) {
    return AddXnnpackUnary(node, absl::StrCat(short_name(from), "-f32-vcvt"), "XnnDequantizeParams",
                           Braces({from.element.zero_point(), from.element.scale()}), lowering);
  }
  return NoKernelForTypes(node);
}

absl::Status LowerLookup(const Node& node, Lowering& lowering) {
  const XnnpackKernel& kernel = *FindXnnpackKernel("x8-lut", lowering.target());
  const View input = lowering.Read(node.input(), Layout::kRuns);
  // To the walk, the table is an operand that never moves.
  View table = lowering.Weights(node.As<Lookup>()->table.bytes());
  table.shape = input.shape;
  table.strides.assign(input.rank(), 0);
  const Walk walk({input, table, lowering.Write(node.result(), Layout::kRuns)});
  Layer& layer = AddMap(walk, "", kXnnpackHeader,
                        {Runtime("XnnLookup", {kernel.Symbol(), !lowering.MayOverread(input)}),
                         "{}",
                         {"uint8_t", "uint8_t", "uint8_t"}},
                        lowering);
  Lowering::Uses(layer, kernel);
  layer.cycles *= 4;
  return absl::OkStatus();
}

absl::Status LowerBinary(const Node& node, Lowering& lowering) {
  const Binary& binary = *node.As<Binary>();
  const auto all = [&](bool (*test)(const TensorType&)) {
    return test(node.input(0).type()) && test(node.input(1).type()) && test(node.type());
  };
  const auto views = [&] {
    return std::vector<View>{BroadcastOperand(node.input(0), node.type().shape, lowering),
                             BroadcastOperand(node.input(1), node.type().shape, lowering),
                             lowering.Write(node.result(), Layout::kRuns)};
  };
  if (all(IsInt8) && (binary.kind == BinaryKind::kAdd || binary.kind == BinaryKind::kSub ||
                      binary.kind == BinaryKind::kMul)) {
    return AddInt8Binary(node, views(), lowering);
  }
  for (const FloatBinaryKernel& row : kFloatBinaries) {
    if (row.kind == binary.kind && all(IsFloat)) {
      AddFloatBinary(row, binary.output, views(), lowering);
      return absl::OkStatus();
    }
  }
  return NoKernelForTypes(node, Name(binary.kind));
}

}  // namespace aotc::codegen
