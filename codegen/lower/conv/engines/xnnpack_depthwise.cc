// runtime/xnnpack/depthwise.h.
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "codegen/lower/conv/engines/engines.h"
#include "codegen/lower/conv/engines/micro/common.h"
#include "codegen/lower/conv/engines/tile_cost.h"
#include "codegen/lower/conv/engines/xnnpack.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"

namespace aotc::codegen {
namespace {

// The outputs whose columns are all inside the input.
Range InnerCols(const ConvProblem& problem) {
  const auto inside = [&](int64_t x) {
    const Range reach = problem.window.cols.InputRange({x, x + 1});
    return reach.begin >= 0 && reach.end <= problem.input.shape[kWidth];
  };
  Range inner = {0, problem.output.shape[kWidth]};
  while (inner.size() > 0 && !inside(inner.begin)) ++inner.begin;
  while (inner.size() > 0 && !inside(inner.end - 1)) --inner.end;
  return inner;
}

// A depthwise kernel reads its pointers for each pixel, so neighbouring pixels with few channels go
// as one with more.
int64_t DepthwiseJoin(const ConvProblem& problem, const XnnpackKernel& kernel,
                      const Lowering& lowering) {
  constexpr int64_t kMostChannels = 192;
  const int64_t channels = problem.channels();
  if (!lowering.may_grow() || problem.window.cols.stride > 1 ||
      problem.input.strides[kWidth] != channels || problem.output.strides[kWidth] != channels)
    return 1;
  const int64_t most = std::min(kMostChannels / channels, InnerCols(problem).size());
  for (int64_t join = most; join > 1; --join) {
    if (join * channels % kernel.nr == 0) return join;
  }
  return std::max<int64_t>(most, 1);
}

// Every product takes two loads, and each pixel a pointer for each tap. Unlike our int8 kernels it
// has no dot product. The figures are on the scale of theirs.
double DepthwiseCycles(const ConvProblem& problem, const XnnpackKernel& kernel, int64_t join,
                       const Target& target) {
  const double per_vector = OverheadCycles(
      problem.integer() ? (target.Has(kSse2) ? 2 : 0.8) * kernel.mr + 3 : 0.8 * kernel.mr + 1,
      *target.core);
  const int64_t vectors = CeilDiv(RoundUp(join * problem.channels(), kernel.nr),
                                  IsMicro(target) ? 1 : target.isa.simd.lanes);
  const double per_call =
      static_cast<double>(vectors) *
          (per_vector + (IsMicro(target) && problem.integer() ? ScalarFinishCycles(problem) : 0)) +
      OverheadCycles(kernel.mr, *target.core);
  const int64_t width = problem.output.shape[kWidth], inner = InnerCols(problem).size();
  // Each outer output has a table of its own, and so has each stripe's first.
  const double per_row =
      static_cast<double>(CeilDiv(width, join)) * per_call +
      static_cast<double>(width - inner + 4) * OverheadCycles(4.0 * kernel.mr + 10, *target.core);
  const int64_t rows = problem.pixels() / width;
  return static_cast<double>(rows) * per_row * OnePipeFactor(problem, target);
}

Layer BuildDepthwise(ConvProblem problem, const Packing& packing, Lowering& lowering) {
  const XnnpackKernel& kernel = packing.kernel;
  if (!lowering.MayOverread(problem.input)) {
    const View copy = lowering.Temporary(problem.input.dtype, problem.input.shape);
    Copy(std::exchange(problem.input, copy), copy, lowering);
  }
  std::string weights = packing.Pack(lowering);
  const int64_t padding_offset = std::ssize(weights);
  weights.append(
      packing.copies * problem.channels() * problem.input.element_bytes() + kOverreadBytes,
      static_cast<char>(problem.input_zero_point));
  const int64_t most_pointers = IsMicro(lowering.target()) ? 50 : 200;  // They are on the stack.
  const Range inner = InnerCols(problem);
  Call call = {
      .function =
          Runtime("XnnDepthwise", {kernel.Symbol(),
                                   {"taps", kernel.mr},
                                   {"pixels", std::min<int64_t>(most_pointers / kernel.mr, 8)},
                                   {"join", packing.copies},
                                   ParamsType(problem, kernel)}),
      .params_type = Runtime("XnnDepthwiseParams", {LimitsType(problem, kernel)}),
      .params = Fields({{"geometry", GeometryLiteral(problem)},
                        {"padding_offset", padding_offset},
                        {"first_inner", inner.begin},
                        {"stop_inner", inner.end},
                        {"limits", Limits(problem)}}),
      .operands = {Operand::Read(problem.input, kHeight, IndexMap::Window(problem.window.rows)),
                   Operand::Read(lowering.Weights(weights)).As("void"),
                   Operand::Write(problem.output, kHeight)},
      .rows = problem.output.shape[kHeight]};
  CutSequenceAlongCols(call, problem.output, problem.window.cols);
  RepeatOverBatch(call);
  Layer layer = lowering.MakeLayer("", "runtime/xnnpack/depthwise.h", std::move(call));
  Lowering::Uses(layer, kernel);
  layer.cycles += DepthwiseCycles(problem, kernel, packing.copies, lowering.target());
  return layer;
}

}  // namespace

void ListXnnpackDepthwise(const ConvProblem& problem, Lowering& lowering, Variants& variants) {
  const Target& target = lowering.target();
  const Window2D& window = problem.window;
  const Kernels kernels = ExactKernels(problem, "dwconv", lowering);
  const auto found = std::ranges::find_if(
      kernels, [&](const XnnpackKernel* kernel) { return kernel->mr >= window.taps(); });
  if (found == kernels.end()) return;

  const auto cycles = [&](const XnnpackKernel& each) {
    return each.mr != (*found)->mr || each.AddsProductsInInt16() != (*found)->AddsProductsInInt16()
               ? INFINITY
               : DepthwiseCycles(problem, each, DepthwiseJoin(problem, each, lowering), target);
  };
  const XnnpackKernel& kernel = BestTile(kernels, **found, cycles);
  const Packing packing = {problem,
                           kernel,
                           {window.rows.size, window.cols.size},
                           DepthwiseJoin(problem, kernel, lowering)};
  // A copy keeps the kernel from reading past the caller's buffer.
  const int64_t copied_row =
      lowering.MayOverread(problem.input)
          ? 0
          : problem.input.shape[kWidth] * problem.channels() * problem.input.element_bytes();
  const double copying = static_cast<double>(copied_row * problem.input.shape[kHeight]) /
                         target.isa.simd.lanes / target.core->issue;
  variants.push_back(
      {"xnnpack",
       {cycles(kernel) + copying, copied_row * window.rows.InputRange({0, 1}).size(),
        packing.GroupBytes(target)},
       [packing, &lowering] { return BuildDepthwise(packing.problem, packing, lowering); }});
}

}  // namespace aotc::codegen
