// Fourier transforms of real rows, forward and inverse, in floats and in fixed point.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ops/numerics/fourier.h"
#include "compiler/ops/sensor/spectrum.h"

namespace aotc::codegen {
namespace {

constexpr int64_t kFewestRowsForVectors = 4;
constexpr int64_t kLargestButterfly = 5;

Tensor Turns(DType dtype, int64_t size, bool odd, bool inverse) {
  std::vector<double> parts;
  const auto add = [&](double angle) {
    if (!inverse) angle = -angle;
    const std::complex<double> turn =
        dtype == DType::kF32 ? Turn(angle)
                             : FixedTurn(angle, 8 * static_cast<int>(ByteSize(dtype)) - 1);
    parts.insert(parts.end(), {turn.real(), turn.imag()});
  };
  const auto share = [size](int64_t k) {
    return static_cast<double>(k) / static_cast<double>(size);
  };
  for (int64_t k = 0; k < size; ++k) add(2 * std::numbers::pi * share(k));
  for (int64_t k = 1; !odd && k <= size / 2; ++k) add(std::numbers::pi * (share(k) + 0.5));
  return Tensor::Of({{dtype}, {std::ssize(parts)}}, parts);
}

// Each point's index with its digits reversed.
Tensor Places(int64_t size, const std::vector<int64_t>& radices) {
  Tensor places({{size <= HighestInteger(DType::kI16) ? DType::kI16 : DType::kI32}, {size}});
  for (int64_t i = 0; i < size; ++i) {
    int64_t place = 0, digits = i;
    for (const int64_t radix : radices) {
      place = place * radix + digits % radix;
      digits /= radix;
    }
    places.SetInteger(i, place);
  }
  return places;
}

Literal Arithmetic(DType dtype, bool in_lanes, bool dual) {
  if (dtype == DType::kF32) return Runtime("FloatComplex", {in_lanes ? "rt::F32" : "float"});
  return Runtime(dual ? "DspComplex" : dtype == DType::kI16 ? "Complex16" : "Complex32");
}

}  // namespace

absl::Status LowerFft(const Node& node, Lowering& lowering) {
  const bool inverse = node.type().rank() < node.input().type().rank();
  const TensorType& signal = inverse ? node.type() : node.input().type();
  const DType dtype = signal.dtype();
  const int64_t length = signal.shape.back(), rows = signal.elements() / length;
  const bool odd = length % 2 != 0;
  const int64_t size = odd ? length : length / 2;
  const std::vector<int64_t> radices = Radices(size);
  const int64_t largest = radices.empty() ? 1 : std::ranges::max(radices);
  const bool in_lanes = dtype == DType::kF32 && rows >= kFewestRowsForVectors &&
                        lowering.options().goal != Goal::kRam;
  const int64_t lanes = in_lanes ? lowering.target().isa.simd.lanes : 1;
  const bool dual = dtype == DType::kI16 && lowering.target().Has(kArmDsp);
  const int64_t scratch_points =
      (lanes > 1 || odd ? size + 1 : 0) + (largest > kLargestButterfly ? largest : 0);

  const View input =
      lowering.Read(node.input(), {rows, node.input().type().elements() / rows}, Layout::kDense);
  const View output =
      lowering.Write(node.result(), {rows, node.type().elements() / rows}, Layout::kDense);
  const bool odd_radices =
      std::ranges::any_of(radices, [](int64_t radix) { return radix % 2 != 0; });
  Layer& layer = lowering.AddLayer(
      absl::StrCat(inverse ? "inverse_" : "", "real_fft_", Name(dtype)),
      "runtime/kernels/sensor/fft.h",
      {.function = Runtime(inverse ? "InverseRealFft" : "RealFft",
                           {Arithmetic(dtype, lanes > 1, dual), {"odd_radices", odd_radices}}),
       .params_type = Runtime("FftParams"),
       .params = Fields({{"size", size},
                         {"odd", odd},
                         {"scale", 1.0F / static_cast<float>(length)},
                         {"radices", Braces({radices.rbegin(), radices.rend()})}}),
       .operands = {Operand::Read(input, 0),
                    Operand::Read(lowering.Weights(Turns(dtype, size, odd, inverse))),
                    Operand::Read(lowering.Weights(Places(size, radices))),
                    Operand::Write(output, 0), Operand::Scratch()},
       .rows = rows,
       .scratch = scratch_points * 2 * ByteSize(dtype) * lanes});
  if (dual) layer.headers.insert("runtime/kernels/arch/dsp/complex.h");
  layer.grain = lanes;
  double per_point = 20;
  for (const int64_t radix : radices) {
    per_point += static_cast<double>(radix > kLargestButterfly ? 12 * radix : 4 * radix);
  }
  layer.cycles = static_cast<double>(rows * size) *
                 (4 + per_point / static_cast<double>(lanes) / lowering.target().core->issue);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
