#include "compiler/ops/elementwise.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/core/loop_nest.h"
#include "codegen/lower/elementwise/channel_lines.h"
#include "codegen/lower/elementwise/formula.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ir/status.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/fusion.h"
#include "compiler/ops/int4.h"

namespace aotc::codegen {
namespace {

constexpr std::string_view kArithmeticHeader = "runtime/kernels/elementwise/arithmetic.h";
constexpr std::string_view kXnnpackHeader = "runtime/xnnpack/elementwise.h";

constexpr int64_t kFewestInCall = 128;  // Elements. On shorter runs, an inlined kernel is quicker.
constexpr int64_t kFewestForTable = 1024;  // Elements, to pay for its flash.

// Narrowing to four bits and packing them are one conversion.
Role RoleOf(const Node& node) {
  const Node* user = node.result().SoleUser();
  return node.As<Convert>() || (user && user->As<PackInt4>()) ? Role::kReformat : Role::kCompute;
}

Layer& AddMap(const LoopNest& nest, std::string name, std::string_view header,
              const MapKernel& kernel, Lowering& lowering) {
  Layer& layer = lowering.AddLayer(std::move(name), header, nest.Map(kernel));
  layer.grain = nest.grain();
  return layer;
}

Layer& AddUnary(const Node& node, const std::string& name, std::string_view header,
                const MapKernel& kernel, Lowering& lowering) {
  std::vector<View> views = {lowering.Read(node.input(), Layout::kRuns)};
  const std::optional<View> place = lowering.Offered(node.result());
  if (Layer* layer = place ? AddTransposingMap(views[0], *place, kernel, lowering) : nullptr) {
    lowering.Define(node.result(), *place);
    layer->headers.insert(header);
    return *layer;
  }
  lowering.AppendResult(node.result(), views);
  return AddMap(LoopNest(std::move(views)), name, header, kernel, lowering);
}

bool AddXnnpackUnary(const Node& node, std::string_view family, std::string_view params_type,
                     const Literal& params, Lowering& lowering) {
  const XnnpackKernel* kernel = FindXnnpackKernel(family, lowering.target());
  const std::optional<View> place = lowering.Offered(node.result());
  const bool short_runs =
      place && !place->dense() && place->run() > 1 && place->run() < kFewestInCall;
  const bool has_formula =
      node.type().dtype() != DType::kF16 && node.input().type().dtype() != DType::kF16;
  if (!kernel || (short_runs && has_formula && !lowering.options().prefer_xnnpack)) return false;
  const View input = lowering.Read(node.input(), Layout::kRuns);
  const MapKernel wrapped = {Runtime("XnnUnary", {kernel->Symbol(),
                                                  {"guarded", !lowering.MayOverread(input)},
                                                  CType(input.dtype),
                                                  CType(node.type().dtype()),
                                                  Runtime(params_type)}),
                             Braces({params})};
  Layer& layer = AddUnary(node, "", kXnnpackHeader, wrapped, lowering);
  Lowering::Uses(layer, *kernel);
  layer.cycles *= 2;
  return true;
}

// In the form that the target's kernel in runtime/kernels/elementwise/lookup.h reads.
std::string OwnTable(std::string_view entries, const Target& target) {
  std::string bytes(entries);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (target.Has(kAvx512)) {
      bytes[i] = entries[i / 2 + i % 2 * 128];
    } else if (target.Has(kAvx2) && i % 128 >= 16) {
      bytes[i] = static_cast<char>(entries[i] ^ entries[i - 16]);
    }
  }
  return bytes;
}

void AddLookup(const Node& node, std::string_view entries, Lowering& lowering) {
  const Target& target = lowering.target();
  const bool ours =
      (target.Has(kAvx2) || target.Has(kHelium)) && !lowering.options().prefer_xnnpack;
  const View input = lowering.Read(node.input(), Layout::kRuns);
  // To the loop nest, the table is an operand that never moves.
  View table = lowering.Weights(ours ? OwnTable(entries, target) : std::string(entries));
  table.shape = input.shape;
  table.strides.assign(input.rank(), 0);
  const LoopNest nest({input, table, lowering.Write(node.result(), Layout::kRuns)});
  MapKernel kernel = {{}, {}, {"uint8_t", "uint8_t", "uint8_t"}};
  if (ours) {
    const std::string_view method = target.Has(kAvx512) ? "Permute"
                                    : target.Has(kAvx2) ? "Shuffle"
                                                        : "Gather";
    kernel.type = Runtime(absl::StrCat(method, "Lookup"));
    Layer& layer = AddMap(nest, absl::StrCat("lookup_", absl::AsciiStrToLower(method)),
                          "runtime/kernels/elementwise/lookup.h", kernel, lowering);
    layer.role = RoleOf(node);
    layer.cycles *= target.Has(kAvx512) ? 2 : 3;
    return;
  }
  const XnnpackKernel& xnnpack = *FindXnnpackKernel("x8-lut", lowering.target());
  kernel.type = Runtime("XnnLookup", {xnnpack.Symbol(), {"guarded", !lowering.MayOverread(input)}});
  Layer& layer = AddMap(nest, "", kXnnpackHeader, kernel, lowering);
  Lowering::Uses(layer, xnnpack);
  layer.role = RoleOf(node);
  layer.cycles *= 4;
}

void AddInt8Convert(const Node& node, const ResultSpec& spec, Lowering& lowering) {
  const ElementType& from = node.input().type().element;
  const ElementType& to = node.type().element;
  const auto flip = [](const ElementType& type) { return type.dtype == DType::kU8 ? -128 : 0; };
  const float scale = SaturatingScale(from.scale() / to.scale());
  const bool rescales = scale != 1 || from.zero_point() + flip(from) != to.zero_point() + flip(to);
  const std::optional<View> place = lowering.Offered(node.result());
  // AArch64 and microcontrollers look bytes up in half the time that it takes to scale them.
  const bool looks_up = lowering.target().MayLackFpu()
                            ? node.type().elements() >= kFewestForTable
                            : lowering.target().Has(kAarch64) && (!place || place->run() >= 64);
  if (rescales && looks_up)
    return AddLookup(node, ResultOf(node.op(), {EveryByte(from)}).bytes(), lowering);
  AddUnary(node, rescales ? "requantize_i8" : "clamp_i8", kArithmeticHeader,
           {Runtime("Int8Convert", {{"rescales", rescales}}),
            Fields({{"input_flip", flip(from)},
                    {"output_flip", flip(to)},
                    {"input_zero_point", from.zero_point() + flip(from)},
                    {"scale", scale},
                    {"limits", Int8LimitsLiteral(spec, to)}}),
            {"int8_t", "int8_t"}},
           lowering)
      .role = RoleOf(node);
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
                      std::string_view params_type, const Literal& params, Lowering& lowering) {
  const MapKernel wrapped = {
      Runtime("XnnBinary", {kernel.Symbol(), CType(views[0].dtype), Runtime(params_type)}),
      Braces({params})};
  Lowering::Uses(AddMap(LoopNest(views), "", kXnnpackHeader, wrapped, lowering), kernel);
}

// At most one operand repeats along a run.
std::vector<View> BinaryViews(const Node& node, Lowering& lowering) {
  const Shape& shape = node.type().shape;
  std::vector<View> views = {BroadcastOperand(node.input(0), shape, lowering),
                             BroadcastOperand(node.input(1), shape, lowering)};
  if (InnerStep(views[0]) == 0 && InnerStep(views[1]) == 0) {
    for (const int i : {0, 1})
      views[i] = lowering.Read(node.input(i), Layout::kRuns).BroadcastTo(shape);
  }
  views.push_back(lowering.Write(node.result(), Layout::kRuns));
  return views;
}

absl::Status AddInt8Binary(const Node& node, Lowering& lowering) {
  if (AddChannelLines(node, lowering)) return absl::OkStatus();
  std::vector<View> views = BinaryViews(node, lowering);
  const Binary& binary = *node.As<Binary>();
  const ElementType* a = &node.input(0).type().element;
  const ElementType* b = &node.input(1).type().element;
  const ElementType& out = node.type().element;
  const bool swapped = LoopNest(views).step(0) == 0;
  if (swapped) std::swap(views[0], views[1]);
  const LoopNest nest(views);
  const bool repeated = nest.step(1) == 0;

  if (binary.kind == BinaryKind::kMul) {
    const float scale = SaturatingScale(ProductScale(a->scale(), b->scale(), out.scale()));
    if (swapped) std::swap(a, b);
    const bool biased = lowering.target().Has(kAarch64) && scale < 0.5F;
    AddMap(nest, "mul_i8", biased ? "runtime/kernels/arch/neon/biased.h" : kArithmeticHeader,
           {Runtime(biased ? "BiasedInt8Mul" : "Int8Mul", {{"repeated", repeated}}),
            Fields({{"a_zero_point", a->zero_point()},
                    {"b_zero_point", b->zero_point()},
                    {"scale", scale},
                    {"limits", Int8LimitsLiteral(binary.output, out)}})},
           lowering)
        .cycles *= 3;
    return absl::OkStatus();
  }

  AOTC_ASSIGN_OR_RETURN(AddMultipliers sum,
                        MakeAddMultipliers(*a, *b, out, binary.kind == BinaryKind::kSub));
  if (swapped) std::swap(sum.a_multiplier, sum.b_multiplier);
  // Ours narrows four vectors at once, which pays where 32-bit multiplies are quick. XNNPACK's
  // does not saturate in one instruction, as the DSP extension can.
  const Target& target = lowering.target();
  const bool prefer_xnnpack =
      lowering.options().prefer_xnnpack || !(target.Has(kAvx2) || target.Has(kArmDsp));
  if (const auto* kernel = XnnpackBinary("qs8-vadd", views, lowering); kernel && prefer_xnnpack) {
    const StoredRange limits = binary.output.Limits(out);
    AddXnnpackBinary(*kernel, views, "XnnAddParams",
                     Fields({{"a_zero_point", a->zero_point()},
                             {"b_zero_point", b->zero_point()},
                             {"bias", sum.bias},
                             {"a_multiplier", sum.a_multiplier},
                             {"b_multiplier", sum.b_multiplier},
                             {"shift", sum.shift},
                             {"zero_point", out.zero_point()},
                             {"min", limits.min},
                             {"max", limits.max}}),
                     lowering);
  } else {
    AddMap(nest, "add_i8", kArithmeticHeader,
           {Runtime("Int8Add", {{"repeated", repeated}}),
            Braces({Int8SumLiteral(sum, binary.output, out)})},
           lowering)
        .cycles *= 3;
  }
  return absl::OkStatus();
}

bool AddXnnpackFunction(const Node& node, const Unary& unary, Lowering& lowering) {
  constexpr std::pair<UnaryKind, std::string_view> kFamilies[] = {
      {UnaryKind::kAbs, "f32-vabs"},          {UnaryKind::kGelu, "f32-vgelu"},
      {UnaryKind::kHardSwish, "f32-vhswish"}, {UnaryKind::kNeg, "f32-vneg"},
      {UnaryKind::kSigmoid, "f32-vsigmoid"},  {UnaryKind::kSquare, "f32-vsqr"},
      {UnaryKind::kTanh, "f32-vtanh"},
  };
  // The kernel table has no sigmoid as wide as ours.
  if (unary.kind == UnaryKind::kSigmoid && lowering.target().Has(kAvx512) &&
      !lowering.options().prefer_xnnpack) {
    return false;
  }
  if (unary.kind == UnaryKind::kLeakyRelu) {
    return AddXnnpackUnary(node, "f32-vlrelu", "XnnLeakyReluParams",
                           Fields({{"slope", unary.alpha}}), lowering);
  }
  if (unary.kind == UnaryKind::kElu) {
    return AddXnnpackUnary(node, "f32-velu", "XnnEluParams",
                           Fields({{"prescale", 1.0F}, {"alpha", 1.0F}, {"beta", 1.0F}}), lowering);
  }
  for (const auto& [kind, family] : kFamilies) {
    if (kind == unary.kind) return AddXnnpackUnary(node, family, "XnnNoParams", {}, lowering);
  }
  return false;
}

bool AddXnnpackArithmetic(const Node& node, const Binary& binary, Lowering& lowering) {
  constexpr std::pair<BinaryKind, std::string_view> kFamilies[] = {
      {BinaryKind::kAdd, "f32-vadd"},
      {BinaryKind::kSub, "f32-vsub"},
      {BinaryKind::kMul, "f32-vmul"},
      {BinaryKind::kSquaredDifference, "f32-vsqrdiff"},
  };
  if (binary.output.clamps() || node.input(0).shape() != node.input(1).shape()) return false;
  for (const auto& [kind, family] : kFamilies) {
    if (kind != binary.kind) continue;
    const std::vector<View> views = BinaryViews(node, lowering);
    const XnnpackKernel* kernel = XnnpackBinary(family, views, lowering);
    if (kernel) AddXnnpackBinary(*kernel, views, "XnnNoParams", {}, lowering);
    return kernel != nullptr;
  }
  return false;
}

bool AddXnnpackConversion(const Node& node, Lowering& lowering) {
  const TensorType& from = node.input().type();
  const TensorType& to = node.type();
  const auto short_name = [](const TensorType& type) { return IsInt8(type) ? "qs8" : "qu8"; };
  if (IsFloat(from) && IsQuantizedByte(to) && !IsFloatFromFormula(lowering.Outer(node.input()))) {
    return AddXnnpackUnary(
        node, absl::StrCat("f32-", short_name(to), "-vcvt"), "XnnQuantizeParams",
        Fields({{"scale", 1 / to.element.scale()}, {"zero_point", to.element.zero_point()}}),
        lowering);
  }
  return IsQuantizedByte(from) && !from.element.quantization.per_channel() && IsFloat(to) &&
         AddXnnpackUnary(
             node, absl::StrCat(short_name(from), "-f32-vcvt"), "XnnDequantizeParams",
             Fields({{"zero_point", from.element.zero_point()}, {"scale", from.element.scale()}}),
             lowering);
}

bool AddXnnpackElementwise(const Node& node, Lowering& lowering) {
  if (node.As<Convert>()) return AddXnnpackConversion(node, lowering);
  if (!IsFloat(node.type())) return false;
  if (const Unary* unary = node.As<Unary>()) return AddXnnpackFunction(node, *unary, lowering);
  const Binary* binary = node.As<Binary>();
  return binary && AddXnnpackArithmetic(node, *binary, lowering);
}

absl::Status AddHalf(const Node& node, Lowering& lowering) {
  if (const Binary* add = node.As<Binary>(); add && lowering.target().Has(kFp16)) {
    AddMap(LoopNest(BinaryViews(node, lowering)), "add_f16", "runtime/kernels/arch/neon/fp16.h",
           {Runtime("Fp16Add"), Fields({{"limits", FloatLimitsLiteral(add->output)}})}, lowering);
    return absl::OkStatus();
  }
  if (!node.As<Convert>()) return NoKernelForTypes(node);
  const bool widens = IsFloat(node.type());
  if (!AddXnnpackUnary(node, widens ? "f16-f32-vcvt" : "f32-f16-vcvt", "XnnNoParams", {},
                       lowering)) {
    AddUnary(node, widens ? "f16_to_f32" : "f32_to_f16", "runtime/kernels/low_bit/half.h",
             {Runtime(widens ? "WidenHalves" : "NarrowToHalves"), {}}, lowering)
        .cycles *= 3;
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status LowerElementwise(const Node& node, Lowering& lowering) {
  if (IsFusibleElementwise(node)) {
    // XNNPACK approximates a function in another way for each target.
    const bool must_be_ours = node.As<Unary>() != nullptr && EndsAsInteger(node);
    if (must_be_ours || !AddXnnpackElementwise(node, lowering)) AddFormula(node, lowering);
    return absl::OkStatus();
  }
  if (node.type().dtype() == DType::kF16 || node.input().type().dtype() == DType::kF16)
    return AddHalf(node, lowering);
  if (const Binary* binary = node.As<Binary>()) {
    const bool arithmetic = binary->kind == BinaryKind::kAdd || binary->kind == BinaryKind::kSub ||
                            binary->kind == BinaryKind::kMul;
    if (arithmetic && IsInt8(node.input(0).type()) && IsInt8(node.input(1).type()) &&
        IsInt8(node.type())) {
      return AddInt8Binary(node, lowering);
    }
  } else if (!node.As<Unary>()) {
    const Clamp* clamp = node.As<Clamp>();
    AddInt8Convert(node, clamp ? clamp->output : ResultSpec{}, lowering);
    return absl::OkStatus();
  }
  return NoKernelForTypes(node);
}

absl::Status LowerLookup(const Node& node, Lowering& lowering) {
  AddLookup(node, node.As<Lookup>()->table.bytes(), lowering);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
