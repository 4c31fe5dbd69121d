#include "codegen/lower/conv/engines/xnnpack.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/lower/conv/epilogue.h"
#include "codegen/xnnpack/packing.h"
#include "compiler/ir/half.h"

namespace aotc::codegen {

Kernels ExactKernels(const ConvProblem& problem, std::string_view kind, const Lowering& lowering) {
  if (problem.filter_zero_point != 0 || MaySpreadNan(problem, lowering)) return {};
  const std::string_view type = problem.ranges      ? "qd8-f32-qc8w"
                                : problem.integer() ? "qs8-qc8w"
                                                    : Name(problem.input.dtype);
  Kernels kernels = XnnpackKernels(absl::StrCat(type, "-", kind), lowering.target());
  if (problem.integer() && HasLowestWeight(problem)) {
    std::erase_if(kernels, std::mem_fn(&XnnpackKernel::AddsProductsInInt16));
  }
  return kernels;
}

const XnnpackKernel& BestTile(Kernels kernels, const XnnpackKernel& usual,
                              absl::FunctionRef<double(const XnnpackKernel&)> cycles) {
  std::erase_if(kernels, [&](const XnnpackKernel* other) {
    return other->needs.features != usual.needs.features || other->needs.core != usual.needs.core;
  });
  return *std::ranges::min(kernels, {}, [&](const XnnpackKernel* each) { return cycles(*each); });
}

Literal ParamsType(const ConvProblem& problem, const XnnpackKernel& kernel) {
  if (problem.products() == Products::kHalf) return Runtime("XnnFp16Params");
  return Runtime(problem.integer() ? kernel.params : "XnnFloatParams");
}

Literal LimitsType(const ConvProblem& problem, const XnnpackKernel& kernel) {
  if (problem.products() == Products::kHalf) return ParamsType(problem, kernel);
  return Runtime(problem.integer() ? "Int8Limits" : "FloatLimits");
}

Literal Limits(const ConvProblem& problem) {
  if (problem.products() != Products::kHalf) return LimitsLiteral(problem);
  return Fields({{"min", FloatToHalf(problem.spec.min)}, {"max", FloatToHalf(problem.spec.max)}});
}

int64_t Packing::GroupBytes(const Target& target) const {
  const int64_t terms =
      problem.depthwise ? kernel.mr : shape[0] * RoundUp(shape[1], int64_t{kernel.kr} * kernel.sr);
  return RoundUp(XnnpackPackedBytes(kernel, copies * problem.channels(), terms),
                 target.alignment());
}

std::string Packing::Pack(Lowering& lowering) const {
  lowering.instantiated().insert(kernel.Symbol());
  const int64_t channels = problem.channels();
  std::string bytes;
  for (int64_t group = 0; group < problem.groups; ++group) {
    const auto own = [&](const Array& array) {
      Tensor once = array.Sliced(0, {group * channels, (group + 1) * channels}).Values();
      if (copies == 1) return once;
      TensorType type = once.type();
      type.shape[0] *= copies;
      return Tensor(type, absl::StrJoin(std::vector(copies, once.bytes()), ""));
    };
    const Tensor filter = own(problem.filter);
    const TensorType flat = filter.type().WithShape({copies * channels, shape[0], shape[1]});
    bytes =
        std::move(bytes) + PackForXnnpack(kernel, {filter.WithType(flat), own(problem.bias),
                                                   problem.scales ? own(*problem.scales) : Tensor(),
                                                   problem.input_zero_point});
    bytes.resize((group + 1) * GroupBytes(lowering.target()));
  }
  return bytes;
}

}  // namespace aotc::codegen
