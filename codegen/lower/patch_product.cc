#include "codegen/lower/patch_product.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/arguments.h"
#include "codegen/lower/walk.h"
#include "codegen/program/literals.h"
#include "compiler/ops/int16_math.h"
#include "runtime/pack_filter.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kMostInt16Terms = (int64_t{1} << 17) - 1;
constexpr int64_t kMostRuns = 8;  // Each needs an address register.

void ChooseQuantizedStage(const Node& node, const OutputStage& stage, Numerics& numerics) {
  const ElementType& input = node.input(0).type().element;
  const Quantization& filter = node.input(1).type().element.quantization;
  const ElementType& output = node.type().element;
  const bool fixed_point = node.inputs().size() > 2 && node.input(2).type().dtype() == DType::kI64;
  const bool wraps = input.dtype == DType::kI8 && node.input(1).type().dtype() == DType::kI8;
  numerics.stage_type = fixed_point ? Runtime("FixedPointResult", {CType(output.dtype)})
                                    : Runtime("RequantizedResult",
                                              {wraps ? "int32_t" : "int64_t", CType(output.dtype)});
  numerics.stage = Braces({RoundingLiteral(stage, output)});
  for (int64_t channel = 0; channel < node.type().shape.back(); ++channel) {
    if (fixed_point) {
      const auto scale = WideSumScale::Of(input.scale(), filter.scale(channel), output.scale());
      AppendBytes(numerics.scales, int32_t{scale.multiplier * 64 + scale.shift});
    } else {
      AppendBytes(numerics.scales,
                  ProductScale(input.scale(), filter.scale(channel), output.scale()));
    }
  }
}

int RowAxis(const View& image) { return image.rank() - 3; }

// The rows of the input that a window reads, whichever way it is dilated.
RowMap PatchRows(const WindowAxis& axis) {
  return [axis](Range rows) {
    const int64_t reach = (axis.size - 1) * axis.dilation;
    return Range{axis.InputIndex(rows.begin, 0) + std::min<int64_t>(reach, 0),
                 axis.InputIndex(rows.end - 1, 0) + std::max<int64_t>(reach, 0) + 1};
  };
}

bool HasRows(const View& view) {
  return view.shape[view.rank() - 2] > 1 && view.strides[view.rank() - 2] != 0;
}

Call StartCall(const PatchProduct& product, const Numerics& numerics) {
  const int leading = RowAxis(product.output);
  const auto beside_images = [leading](std::optional<View> view) {
    if (!view) return Operand{};
    view->shape.insert(view->shape.begin(), leading + 2 - view->rank(), 1);
    view->strides.insert(view->strides.begin(), view->shape.size() - view->strides.size(), 0);
    return Operand::Read(*view, HasRows(*view) ? leading : Operand::kWhole);
  };
  Call call = {.params_type = Runtime("PatchParams", {numerics.stage_type}),
               .params = Fixed(Braces({product.ShapeLiteral(numerics), numerics.stage})),
               .operands = {Operand::Read(product.input, leading, PatchRows(product.window.rows)),
                            beside_images(product.ranges), beside_images(product.filter),
                            beside_images(product.bias), beside_images(product.scales),
                            Operand::Write(product.output, leading)},
               .rows = product.output.shape[leading]};
  for (int axis = 0; axis < leading; ++axis) {
    if (product.output.shape[axis] == 1) continue;
    Repeat& repeat = call.repeats.emplace_back(Repeat{product.output.shape[axis], {}});
    for (const Operand& operand : call.operands) {
      const View& view = operand.view;
      const bool moves = operand.has_buffer() && view.shape[axis] > 1;
      repeat.byte_steps.push_back(moves ? view.strides[axis] * view.element_bytes() : 0);
    }
  }
  if (HasRows(product.filter)) {
    const int64_t width = product.output.shape[leading + 1];
    call.rows *= width;
    for (Operand& operand : call.operands) SubdivideRows(operand, width);
  }
  return call;
}

}  // namespace

Numerics Numerics::OfInt8(const SimdShape& simd) {
  return {.name = "i8",
          .products = Runtime("Int8Products"),
          .planes = 1,
          .step = simd.dot_depth,
          .input = DType::kI8};
}

Numerics Numerics::Of(const Node& node, const OutputStage& stage, int64_t terms,
                      const SimdShape& simd) {
  const ElementType& input = node.input(0).type().element;
  const ElementType& filter = node.input(1).type().element;
  if (filter.dtype == DType::kF32) {
    return {.name = "f32",
            .products = Runtime("FloatProducts"),
            .stage_type = Runtime("FloatResult"),
            .stage = Braces({FloatLimitsLiteral(stage)}),
            .input = DType::kF32};
  }
  Numerics numerics = OfInt8(simd);
  numerics.input_zero_point = input.zero_point();
  numerics.filter_zero_point = filter.zero_point();
  if (input.dtype == DType::kF32) {
    numerics.name = "dynamic_range";
    numerics.stage_type = Runtime("DynamicRangeResult");
    numerics.stage = Braces({FloatLimitsLiteral(stage)});
    for (int64_t channel = 0; channel < node.type().shape.back(); ++channel) {
      AppendBytes(numerics.scales, filter.quantization.scale(channel));
    }
    return numerics;
  }
  numerics.input = input.dtype;
  if (filter.dtype != DType::kI8 || (input.dtype != DType::kI8 && terms > kMostInt16Terms)) {
    numerics.name = "i64";
    numerics.products = Runtime("LongProducts", {CType(input.dtype), CType(filter.dtype)});
    numerics.planes = 0;
    numerics.step = 1;
    numerics.in_registers = false;
  } else if (input.dtype == DType::kI16) {
    numerics.name = "i16";
    numerics.products = Runtime("Int16Products");
    numerics.planes = 2;
  }
  ChooseQuantizedStage(node, stage, numerics);
  return numerics;
}

// For a core that does two multiplications and two loads in a cycle, with a latency of four.
PatchTile PatchTile::Choose(const Numerics& numerics, int64_t pixels, int64_t channels,
                            const Lowering& lowering) {
  if (numerics.xnnpack) return {.pixels = numerics.xnnpack->mr};
  if (!numerics.in_registers) return {};
  const SimdShape& simd = lowering.target().simd;
  const int64_t planes = std::max<int64_t>(numerics.planes, 1);
  const int64_t registers = simd.lanes > 1 ? simd.registers - 2 : 8;
  const int64_t most_pixels = lowering.options().goal == Goal::kRam ? 2 : kMostRuns / planes;
  PatchTile best;
  int64_t least = std::numeric_limits<int64_t>::max();
  for (int64_t vectors = 1; vectors <= 8; ++vectors) {
    for (int64_t count = 1; count <= most_pixels; ++count) {
      const int64_t runs = count * planes;
      if ((runs + 1) * vectors > registers) continue;
      const int64_t step = 10 * std::max<int64_t>({runs * vectors, runs + 2 * vectors, 8}) +
                           2 * (runs + 2 * vectors) + 5;
      const int64_t cost = CeilDiv(pixels, count) * CeilDiv(channels, vectors * simd.lanes) * step;
      if (cost < least) {
        least = cost;
        best = {count, vectors};
      }
    }
  }
  return best;
}

int64_t PatchTile::Scratch(const Numerics& numerics, int64_t terms, bool copies,
                           const SimdShape& simd) const {
  const int64_t plane = RoundUp(terms, int64_t{4} * simd.lanes) * (simd.dot_depth == 2 ? 2 : 1);
  return pixels * (numerics.planes * plane + (copies ? terms * ByteSize(numerics.input) : 0));
}

View FilterView(Value filter, const Shape& shape, Lowering& lowering) {
  return filter.constant() ? View::Dense(-1, filter.type().dtype(), shape)
                           : lowering.Read(filter, shape, Layout::kAny);
}

PackedFilter PackedFilter::Of(Value filter, const View& view, const Numerics& numerics,
                              const PatchTile& tile, Lowering& lowering) {
  const int64_t width = tile.vectors * lowering.target().simd.lanes;
  const int64_t header = view.dtype == DType::kF32 ? 0 : 4 * width;
  const int64_t terms = RoundUp(view.shape[2] * view.shape[3] * view.shape[4], numerics.step);
  const int64_t panel_bytes = RoundUp(header + terms * width * view.element_bytes(), 4);
  const Shape shape = {view.shape[0], 1, CeilDiv(view.shape[1], width) * panel_bytes};
  if (const Tensor* constant = filter.constant()) {
    rt::PackParams params = {
        .panel = {static_cast<int32_t>(width), static_cast<int32_t>(numerics.step),
                  static_cast<int32_t>(header), static_cast<int32_t>(panel_bytes)}};
    std::copy(view.shape.begin(), view.shape.end(), params.shape);
    std::copy(view.strides.begin(), view.strides.end(), params.strides);
    std::string packed(ElementCount(shape), '\0');
    WithStorageType(view.dtype, [&]<typename T>(T) {
      rt::PackFilter(params, constant->data<T>().data() + view.offset / sizeof(T),
                     reinterpret_cast<uint8_t*>(packed.data()), 0, params.shape[0]);
    });
    return {*lowering.Weights(packed).Reshaped(shape), panel_bytes};
  }
  const View packed = lowering.Temporary(DType::kU8, shape);
  lowering
      .AddLayer("pack_filter", "runtime/pack_filter.h",
                {.function = Runtime("PackFilter"),
                 .params_type = Runtime("PackParams"),
                 .params = Fixed(
                     Fields({{"shape", Braces({view.shape.begin(), view.shape.end()})},
                             {"strides", Braces({view.strides.begin(), view.strides.end()})},
                             {"panel", Braces({width, numerics.step, header, panel_bytes})}})),
                 .operands = {Operand::Read(view, 0), Operand::Write(packed, 0)},
                 .rows = shape[0]})
      .cycles = static_cast<double>(view.elements());
  return {packed, panel_bytes};
}

std::string PatchProduct::ShapeLiteral(const Numerics& numerics) const {
  const int rows = RowAxis(output);
  return Fields({{"rows", AxisLiteral(window.rows, input.shape[rows], output.shape[rows])},
                 {"cols", AxisLiteral(window.cols, input.shape[rows + 1], output.shape[rows + 1])},
                 {"depth", input.shape.back()},
                 {"channels", output.shape.back()},
                 {"input", Braces({input.strides[rows], input.strides[rows + 1]})},
                 {"output", Braces({output.strides[rows], output.strides[rows + 1]})},
                 {"input_zero_point", numerics.input_zero_point},
                 {"filter_zero_point", numerics.filter_zero_point},
                 {"panel_bytes", panel_bytes},
                 {"filter_bytes_per_row", HasRows(filter) ? filter.strides[filter.rank() - 2] : 0},
                 {"ranges_per_row", ranges && HasRows(*ranges) ? 1 : 0}});
}

void AddPatchGemm(const PatchProduct& product, const Numerics& numerics, const PatchTile& tile,
                  Lowering& lowering) {
  const SimdShape& simd = lowering.target().simd;
  const int64_t terms = product.window.taps() * product.input.shape.back();
  Call call = StartCall(product, numerics);
  call.operands.push_back(Operand::Scratch());
  for (Repeat& repeat : call.repeats) repeat.byte_steps.push_back(0);
  const XnnpackKernel* xnnpack = numerics.xnnpack;
  if (xnnpack) {
    const bool in_place = product.window.pointwise();
    call.function =
        Runtime("XnnDynamicRange", {xnnpack->Symbol(), xnnpack->mr, xnnpack->nr, in_place});
    call.least_scratch = in_place ? 0 : tile.pixels * terms + kOverreadBytes;
  } else {
    call.function = Runtime("PatchGemm", {numerics.products, tile.pixels, tile.vectors});
    call.least_scratch =
        tile.Scratch(numerics, terms, product.window.taps() > 1 || product.window.padded(), simd);
  }
  Layer& layer = lowering.AddLayer(
      absl::StrCat("patch_gemm_", numerics.name, "_", tile.pixels, "x", tile.vectors * simd.lanes),
      xnnpack ? "runtime/xnnpack_dynamic_range.h" : "runtime/patch_gemm.h", std::move(call));
  if (xnnpack) Lowering::Uses(layer, *xnnpack);
  if (HasRows(product.filter) || product.output.shape[RowAxis(product.output) + 1] == 1) {
    layer.grain = tile.pixels;
  }
  const int64_t steps = CeilDiv(terms, numerics.step) * std::max<int64_t>(numerics.planes, 1);
  const int64_t vector_cycles = steps / 2 + 4;
  layer.cycles += static_cast<double>(CeilDiv(product.output.elements(), simd.lanes)) *
                  static_cast<double>(vector_cycles);
}

void AddPatchDepthwise(const PatchProduct& product, const Numerics& numerics, Lowering& lowering) {
  Call call = StartCall(product, numerics);
  call.function = Runtime("PatchDepthwise");
  lowering
      .AddLayer(absl::StrCat("patch_depthwise_", numerics.name), "runtime/patch_depthwise.h",
                std::move(call))
      .cycles += static_cast<double>(
      CeilDiv(product.output.elements(), lowering.target().simd.lanes) * 4 * product.window.taps());
}

}  // namespace aotc::codegen
