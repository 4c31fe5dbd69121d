// Ops that pick the best elements or boxes.
#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "codegen/lower/core/arguments.h"
#include "codegen/lower/ops.h"
#include "codegen/program/literals.h"
#include "compiler/ops/common/values.h"
#include "compiler/ops/detection.h"
#include "compiler/ops/reduction.h"
#include "compiler/ops/sequence.h"

namespace aotc::codegen {

absl::Status LowerArgMax(const Node& node, Lowering& lowering) {
  const ArgMax& arg_max = *node.As<ArgMax>();
  const AxisSplit split(node.input().shape(), arg_max.axis);
  const View input =
      lowering.Read(node.input(), {split.outer, split.extent * split.inner}, Layout::kDense);
  const View output = lowering.Write(node.result(), {split.outer, split.inner}, Layout::kDense);
  Layer& layer =
      lowering.AddLayer(absl::StrCat(arg_max.smallest ? "arg_min_" : "arg_max_", Name(input.dtype)),
                        "runtime/kernels/reduce/ranking.h",
                        {.function = Runtime("ArgMax", {arg_max.smallest}),
                         .params_type = Runtime("ArgMaxParams"),
                         .params = Fields({{"extent", split.extent}, {"inner", split.inner}}),
                         .operands = {Operand::Read(input, 0), Operand::Write(output, 0)},
                         .rows = split.outer});
  layer.cycles = 3 * layer.cycles + 10 * static_cast<double>(split.outer);
  return absl::OkStatus();
}

absl::Status LowerTopK(const Node& node, Lowering& lowering) {
  const int64_t k = node.As<TopK>()->k;
  const int64_t extent = node.input().shape().back();
  const int64_t rows = node.type().elements() / k;
  const View input = lowering.Read(node.input(), {rows, extent}, Layout::kDense);
  const auto result = [&](int index) {
    return Operand::Write(lowering.Write(node.result(index), {rows, k}, Layout::kDense), 0);
  };
  Layer& layer = lowering.AddLayer(
      absl::StrCat("top_k_", Name(input.dtype)), "runtime/kernels/reduce/ranking.h",
      {.function = Runtime("TopK"),
       .params_type = Runtime("TopKParams"),
       .params = Fields({{"extent", extent}, {"k", k}}),
       .operands = {Operand::Read(input, 0), result(0), result(1), Operand::Scratch()},
       .rows = rows,
       .scratch = 2 * k * std::max<int64_t>(input.element_bytes(), 4)});
  layer.cycles = static_cast<double>(rows * (extent + 200 * k));
  return absl::OkStatus();
}

absl::Status LowerDetection(const Node& node, Lowering& lowering) {
  constexpr int64_t kCornersBytes = 16;
  constexpr int64_t kCandidateBytes = 8;
  const DetectionPostProcess& op = *node.As<DetectionPostProcess>();
  const TensorType& scores = node.input(1).type();
  const int64_t boxes = scores.shape[0];
  const int64_t most_kept =
      std::min({boxes, op.max_detections, op.regular ? op.detections_per_class : boxes});
  Call call = {
      .function = Runtime("Detect", {op.regular}),
      .params_type = Runtime("DetectionParams"),
      .params =
          Fields({{"boxes", boxes},
                  {"columns", scores.shape[1]},
                  {"background", op.background},
                  {"max_detections", op.max_detections},
                  {"classes_per_detection", op.classes_per_detection},
                  {"most_kept", most_kept},
                  {"score_threshold", op.score_threshold},
                  {"iou_threshold", op.iou_threshold},
                  {"box_scales", Braces({op.y_scale, op.x_scale, op.height_scale, op.width_scale})},
                  {"score_zero_point", scores.element.zero_point()},
                  {"score_scale", scores.quantized() ? scores.element.scale() : 1.0F}}),
      .scratch = most_kept * kCornersBytes + boxes * kCandidateBytes};
  AppendDenseOperands(node, call, lowering);
  call.operands.push_back(Operand::Scratch());
  lowering
      .AddLayer(op.regular ? "detect_regular" : "detect_fast", "runtime/kernels/reduce/detection.h",
                std::move(call))
      .cycles = static_cast<double>(scores.elements() + 20 * boxes);
  return absl::OkStatus();
}

absl::Status LowerNonMaxSuppression(const Node& node, Lowering& lowering) {
  constexpr int64_t kCandidateBytes = 8;
  const NonMaxSuppression& op = *node.As<NonMaxSuppression>();
  const Shape& scores = node.input(1).shape();
  Call call = {.function = Runtime("Suppress"),
               .params_type = Runtime("SuppressionParams"),
               .params = Fields({{"rows", scores[0]},
                                 {"rows_per_set", scores[0] / node.input().shape()[0]},
                                 {"boxes", scores[1]},
                                 {"most", op.most},
                                 {"inclusive", op.inclusive}}),
               .scratch = scores[1] * kCandidateBytes};
  AppendDenseOperands(node, call, lowering);
  call.operands.push_back(Operand::Scratch());
  lowering.AddLayer("suppress", "runtime/kernels/reduce/suppression.h", std::move(call)).cycles =
      static_cast<double>(2 * ElementCount(scores) + 20 * scores[1]);
  return absl::OkStatus();
}

}  // namespace aotc::codegen
