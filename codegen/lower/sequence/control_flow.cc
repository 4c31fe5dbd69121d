#include "compiler/ops/control_flow.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/core/copy.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "codegen/schedule/schedule.h"
#include "compiler/ir/status.h"

namespace aotc::codegen {
namespace {

constexpr std::string_view kHeader = "runtime/core/control_flow.h";

absl::StatusOr<Routine> Compile(const Graph& graph, size_t carried, const Lowering& outer) {
  CodegenOptions options = outer.options();
  options.threads = 1;
  options.split_ratio.clear();
  options.forced_splits.clear();
  if (options.ram_limit) options.goal = Goal::kRam;  // The limit is on the whole.
  options.ram_limit = std::nullopt;
  AOTC_ASSIGN_OR_RETURN(Program program, Lowering(graph, options).RunAsRoutine(carried));
  Schedule schedule = MakeSchedule(program, options, /*peak_live_bytes=*/0);
  return Routine{std::make_shared<const Program>(std::move(program)),
                 std::make_shared<const Schedule>(std::move(schedule))};
}

// `call` has the operands that go ahead of the routine's ports. `ports` lacks the weights.
Layer RoutineLayer(std::string_view function, const Routine& routine, Call call,
                   const std::vector<Operand>& ports, Lowering& lowering) {
  const auto trips = static_cast<double>(call.rows);
  call.function = Runtime(function, {lowering.AddRoutine(routine)});
  call.operands.insert(call.operands.begin(), {Operand::Memory(), Operand::Scratch()});
  call.operands.push_back(Operand::Read(lowering.Weights(routine.program->weights)));
  call.operands.insert(call.operands.end(), ports.begin(), ports.end());
  call.scratch = routine.schedule->arena_bytes;
  Layer layer = lowering.MakeLayer(absl::AsciiStrToLower(function), kHeader, std::move(call));
  layer.in_order = true;
  for (const Layer& inner : routine.program->layers) {
    layer.headers.insert(inner.headers.begin(), inner.headers.end());
    layer.external_kernels.insert(layer.external_kernels.end(), inner.external_kernels.begin(),
                                  inner.external_kernels.end());
  }
  layer.cycles += trips * routine.schedule->cycles;
  return layer;
}

Literal TensorLiteral(const TensorType& type) {
  return Fields({{"data", "nullptr"},
                 {"dtype", absl::StrCat("AOTC_", absl::AsciiStrToUpper(Name(type.dtype())))},
                 {"rank", type.rank()},
                 {"shape", Braces({type.shape.begin(), type.shape.end()})},
                 {"elements", type.elements()},
                 {"scale", type.quantized() ? type.element.scale() : 0.0F},
                 {"zero_point", type.element.zero_point()}});
}

}  // namespace

// The carried values live in one buffer, which is the body's state.
absl::Status LowerLoop(const Node& node, Lowering& lowering) {
  const Loop& loop = *node.As<Loop>();
  const int count = static_cast<int>(node.types().size());
  AOTC_ASSIGN_OR_RETURN(const Routine body, Compile(*loop.body, count, lowering));
  const Program& program = *body.program;
  const View state = lowering.Temporary(DType::kU8, {program.state_bytes});
  for (int i = 0; i < count; ++i) {
    View carried = View::Dense(state.buffer, node.types()[i].dtype(), node.types()[i].shape);
    carried.offset = program.buffers[program.variables[i].buffer].position;
    Copy(lowering.Read(node.input(i)), carried, lowering);
    lowering.Define(node.result(i), carried);
  }
  if (loop.trips == 0) return absl::OkStatus();

  std::vector<Operand> ports;
  for (int i = count; i < std::ssize(node.inputs()); ++i) {
    ports.push_back(Operand::Read(lowering.Read(node.input(i), Layout::kDense)));
  }
  lowering.Append(RoutineLayer("Loop", body,
                               {.params_type = Runtime("LoopParams"),
                                .params = Fields({{"while_true", loop.trips == Loop::kWhileTrue}}),
                                .operands = {Operand::Write(state), Operand::Read(state)},
                                .rows = std::max<int64_t>(loop.trips, 1)},
                               ports, lowering));
  return absl::OkStatus();
}

absl::Status LowerIf(const Node& node, Lowering& lowering) {
  const If& op = *node.As<If>();
  AOTC_ASSIGN_OR_RETURN(const Routine then_branch, Compile(*op.then_branch, 0, lowering));
  AOTC_ASSIGN_OR_RETURN(const Routine else_branch, Compile(*op.else_branch, 0, lowering));
  Call all;
  AppendDenseOperands(node, all, lowering);
  const auto branch = [&](bool wanted, const Routine& routine) {
    return RoutineLayer("Branch", routine,
                        {.params_type = "bool", .params = wanted, .operands = {all.operands[0]}},
                        {all.operands.begin() + 1, all.operands.end()}, lowering);
  };
  lowering.Append(branch(true, then_branch)).Join(branch(false, else_branch));
  return absl::OkStatus();
}

absl::Status LowerRequire(const Node& node, Lowering& lowering) {
  Call call = {.function = Runtime("Require"),
               .params_type = "bool",
               .params = true,
               .operands = {Operand::Memory(), Operand::Read(lowering.Read(node.input(0)))}};
  lowering.AddLayer("require", kHeader, std::move(call)).in_order = true;
  return absl::OkStatus();
}

absl::Status LowerExternalCall(const Node& node, Lowering& lowering) {
  const ExternalCall& op = *node.As<ExternalCall>();
  std::vector<TensorType> types = node.InputTypeList();
  types.insert(types.end(), op.results.begin(), op.results.end());
  std::vector<Literal> tensors;
  for (const TensorType& type : types) {
    if (type.element.quantization.per_channel()) {
      return Unsupported("a custom op cannot take a tensor that has a scale for each channel");
    }
    tensors.emplace_back(TensorLiteral(type));
  }
  Call call = {.function = Runtime("CallCustom", {absl::StrCat("::", op.function)}),
               .params_type = Runtime("CustomParams", {types.size()}),
               .params = Fields({{"tensors", Braces(tensors)},
                                 {"inputs", node.inputs().size()},
                                 {"options_bytes", op.options.size()}}),
               .operands = {Operand::Memory(), Operand::Read(lowering.Weights(op.options))}};
  AppendDenseOperands(node, call, lowering);
  lowering.AddCustomFunction(op.function);
  // In order, so that one thread calls it, and once.
  lowering.AddLayer(op.function, kHeader, std::move(call)).in_order = true;
  return absl::OkStatus();
}

}  // namespace aotc::codegen
