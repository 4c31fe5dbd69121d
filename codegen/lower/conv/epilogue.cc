#include "codegen/lower/conv/epilogue.h"

#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "codegen/lower/conv/fixed_point.h"
#include "codegen/lower/core/arguments.h"
#include "compiler/ops/elementwise.h"

namespace aotc::codegen {
namespace {

const View* SideImage(const ConvProblem& problem) {
  if (problem.residual) return &problem.residual->view;
  return problem.ranges ? &*problem.ranges : nullptr;
}

bool HasLongBias(const ConvProblem& problem) { return problem.bias.view.dtype == DType::kI64; }

bool HasFixedPointScales(const ConvProblem& problem) {
  return problem.scales && problem.scales->view.dtype == DType::kI64;
}

std::vector<Array> GeneralRows(const ConvProblem& problem) {
  if (HasFixedPointScales(problem)) return FixedPointRows(problem);
  if (!HasLongBias(problem)) return {problem.bias, *problem.scales};
  View low = problem.bias.view;
  low.dtype = DType::kI32;
  low.strides[0] *= 2;
  View high = low;
  high.offset += 4;
  return {problem.bias.Viewed(low), problem.bias.Viewed(high), *problem.scales};
}

ConvProblem WithoutActivation(ConvProblem problem) {
  problem.activation.reset();
  return problem;
}

}  // namespace

Literal EpilogueType(const ConvProblem& problem) {
  CHECK(!problem.table || problem.offsets) << "only a biased epilogue has a table";
  if (problem.activation) {
    return Runtime("Activated", {EpilogueType(WithoutActivation(problem)),
                                 problem.activation->type,
                                 {"slopes", problem.scales.has_value()},
                                 {"short", IsShort(*problem.activation)}});
  }
  const Field residual = {"residual", problem.residual.has_value()};
  switch (problem.epilogue) {
    case Epilogue::kFloat:
      if (problem.omits_idle_limits) {
        const ResultSpec& spec = problem.residual ? problem.residual->spec : problem.spec;
        return Runtime("FloatEpilogue", {residual,
                                         {"has_min", spec.min != ResultSpec{}.min},
                                         {"has_max", spec.max != ResultSpec{}.max}});
      }
      return Runtime("FloatEpilogue", {residual});
    case Epilogue::kInt8:
      if (problem.offsets) {
        const StoredRange limits = problem.spec.Limits(problem.output_element);
        return Runtime("BiasedInt8Epilogue",
                       {{"odd_zero_point", problem.output_element.zero_point() % 2 != 0},
                        {"clamps", limits.max - limits.min < 255},
                        Runtime(problem.residual ? "ResidualStep"
                                : problem.table  ? "TableStep"
                                                 : "NoStep")});
      }
      return Runtime("Int8Epilogue", {residual});
    case Epilogue::kSums:
      return Runtime("SumsEpilogue");
    case Epilogue::kDynamicRange:
      return Runtime("DynamicRangeEpilogue");
    case Epilogue::kFixedPoint:
      return Runtime("FixedPointEpilogue",
                     {CType(problem.output.dtype),
                      {"rounds_twice", problem.spec.rounding != Rounding::kFloat}});
    case Epilogue::kGeneral:
      break;
  }
  if (HasFixedPointScales(problem))
    return Runtime("GeneralFixedPointEpilogue", {CType(problem.output.dtype)});
  return Runtime("GeneralEpilogue",
                 {CType(problem.output.dtype), {"fixed_point", HasLongBias(problem)}});
}

std::string_view EpilogueHeader(const ConvProblem& problem) {
  if (problem.activation) return "runtime/kernels/conv/activation.h";
  if (problem.offsets) return "runtime/kernels/arch/neon/biased.h";
  if (HasFixedPointScales(problem)) return "runtime/kernels/conv/fixed_point_epilogue.h";
  return problem.ranges ? "runtime/kernels/conv/dynamic_range.h"
                        : "runtime/kernels/conv/epilogue.h";
}

Literal EpilogueParams(const ConvProblem& problem, int32_t staging_offset) {
  if (problem.activation) {
    return Fields({{"base", EpilogueParams(WithoutActivation(problem))},
                   {"activation", problem.activation->value}});
  }
  const std::optional<Residual>& residual = problem.residual;
  switch (problem.epilogue) {
    case Epilogue::kFloat:
      return Fields({{"limits", FloatLimitsLiteral(residual ? residual->spec : problem.spec)}});
    case Epilogue::kInt8: {
      if (problem.offsets) {
        const Literal step =
            residual ? Braces({Int8SumLiteral(residual->sum, residual->spec, residual->element)})
                     : Literal();
        return Fields({{"limits", LimitsLiteral(problem)}, {"step", step}});
      }
      Literal addition;
      if (residual) {
        AddMultipliers sum = residual->sum;
        sum.bias += sum.a_multiplier * problem.output_element.zero_point();
        addition = Int8SumLiteral(sum, residual->spec, residual->element);
      }
      return Fields({{"limits", LimitsLiteral(problem)}, {"residual", addition}});
    }
    case Epilogue::kSums:
      return {};
    case Epilogue::kDynamicRange:
      return Fields({{"limits", LimitsLiteral(problem)}, {"staging_offset", staging_offset}});
    case Epilogue::kFixedPoint:
      return Fields({{"rounding", RoundingLiteral(problem.spec, problem.output_element)}});
    case Epilogue::kGeneral:
      break;
  }
  return Fields({{"rounding", RoundingLiteral(problem.spec, problem.output_element)},
                 {"side_stride", problem.bias.view.elements()}});
}

Literal LimitsLiteral(const ConvProblem& problem) {
  return problem.epilogue == Epilogue::kInt8
             ? Int8LimitsLiteral(problem.spec, problem.output_element)
             : FloatLimitsLiteral(problem.spec);
}

Operand SideOperand(const ConvProblem& problem, const IndexMap& rows, Lowering& lowering) {
  if (problem.epilogue == Epilogue::kGeneral) {
    // The last vector is read whole.
    const Array stack = StackRows(GeneralRows(problem), lowering.target().isa.simd.lanes, lowering);
    return Operand::Read(stack.InMemory(lowering));
  }
  if (problem.table) return Operand::Read(*problem.table);
  if (!SideImage(problem)) return {};
  Operand operand = Operand::Read(*SideImage(problem), kHeight, rows);
  operand.elementwise = problem.residual.has_value();
  return operand;
}

int64_t SideGroupStep(const ConvProblem& problem) {
  if (problem.epilogue == Epilogue::kGeneral) return 4 * problem.channels();
  return problem.residual ? problem.channels() * problem.output.element_bytes() : 0;
}

Literal GeometryLiteral(const ConvProblem& problem) {
  const View& input = problem.input;
  const View& output = problem.output;
  const Window2D window = problem.Reach();
  const View* side = SideImage(problem);
  return Fields({{"rows", AxisLiteral(window.rows, input.shape[kHeight], output.shape[kHeight])},
                 {"cols", AxisLiteral(window.cols, input.shape[kWidth], output.shape[kWidth])},
                 {"depth", problem.depth()},
                 {"channels", problem.channels()},
                 {"input", StridesLiteral(input)},
                 {"output", StridesLiteral(output)},
                 {"side", side ? StridesLiteral(*side, side->element_bytes()) : Literal()}});
}

void SetActivation(const Node& node, ConvProblem& problem, Lowering& lowering) {
  if (const auto* lookup = node.As<Lookup>()) {
    problem.table = lowering.Weights(lookup->table.bytes());
    return;
  }
  std::vector<Expr> inputs = {{Runtime("LayerResult"), {}, DType::kF32}};
  if (node.inputs().size() > 1) {
    const Tensor& slopes = *node.input(1).constant();
    inputs.push_back(slopes.IsSplat() ? NumberExpr(slopes)
                                      : Expr{Runtime("ChannelSlope"), {}, DType::kF32});
    if (!slopes.IsSplat())
      problem.scales = Array::Of(slopes.WithType(slopes.type().WithShape({slopes.size()})));
  }
  problem.activation = NodeExpr(node, inputs, /*may_fuse=*/true);
  problem.omits_idle_limits = true;
}

void MoveBiasToSide(ConvProblem& problem, Lowering& lowering) {
  if (problem.epilogue == Epilogue::kInt8 || problem.epilogue == Epilogue::kFixedPoint)
    problem.epilogue = Epilogue::kGeneral;
  if (problem.epilogue != Epilogue::kFloat) return;
  const int64_t channels = problem.bias.view.elements();
  const View bias =
      *StackRows({problem.bias}, 0, lowering).InMemory(lowering).Reshaped({1, 1, 1, channels});
  problem.residual = {bias.BroadcastTo(problem.output.shape), std::exchange(problem.spec, {})};
  problem.bias = Array::Zeros(DType::kF32, channels);
}

}  // namespace aotc::codegen
