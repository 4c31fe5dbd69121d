#include "codegen/lower/conv/engines/micro/common.h"

#include <utility>

namespace aotc::codegen {

const InstructionCycles& CyclesOf(const Target& target) {
  return target.core->cycles ? *target.core->cycles : kCortexM4Cycles;
}

void AddPreferred(Variants& variants, Variant variant) {
  variants.emplace_back(std::move(variant)).cost.margin = 2;
}

Literal ClampingLiteral(const ConvProblem& problem) {
  const auto whole = [](const ResultSpec& spec, const ElementType& element) {
    const StoredRange limits = spec.Limits(element);
    return limits.min == LowestInteger(element.dtype) &&
           limits.max == HighestInteger(element.dtype);
  };
  const ElementType& element = problem.output_element;
  const std::optional<Residual>& residual = problem.residual;
  const bool requantizes =
      problem.epilogue == Epilogue::kInt8 || problem.epilogue == Epilogue::kFixedPoint;
  if (!requantizes || element.dtype == DType::kU8 || !whole(problem.spec, element) ||
      (residual && !whole(residual->spec, residual->element))) {
    return Runtime("Clamping::kAny");
  }
  const bool rectified = !residual && element.zero_point() == LowestInteger(element.dtype);
  return Runtime(rectified ? "Clamping::kRectified" : "Clamping::kWholeRange");
}

double FinishCycles(const ConvProblem& problem, const Target& target) {
  const double cycles = target.Has(kHelium) ? 4 : target.Has(kArmDsp) ? 12 : 19;
  if (problem.epilogue == Epilogue::kSums) return cycles / 3;
  if (problem.epilogue == Epilogue::kGeneral) return 4 * cycles;
  return problem.residual || problem.epilogue == Epilogue::kDynamicRange ? 1.8 * cycles : cycles;
}

}  // namespace aotc::codegen
