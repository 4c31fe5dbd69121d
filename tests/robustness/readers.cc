#include "tests/robustness/readers.h"

#include <numeric>

#include "absl/log/check.h"
#include "codegen/codegen.h"
#include "codegen/tuning.h"
#include "compiler/driver/io/npy.h"
#include "compiler/eval/evaluator.h"
#include "compiler/import/graphdef/importer.h"
#include "compiler/import/onnx/importer.h"
#include "compiler/import/tflite/tflite_importer.h"
#include "compiler/ir/status.h"
#include "compiler/ir/text.h"
#include "compiler/ops/all_ops.h"
#include "compiler/ops/control_flow.h"
#include "compiler/passes/pipeline.h"
#include "compiler/quantize/apply.h"
#include "compiler/quantize/prepare.h"

namespace aotc {
namespace {

// The file picks the options, so that it alone reproduces a finding.
CodegenOptions OptionsFor(std::string_view bytes) {
  const size_t sum = std::accumulate(bytes.begin(), bytes.end(), size_t{0});
  const size_t rest = sum / AllTargets().size();
  const Target& target = AllTargets()[sum % AllTargets().size()];
  const Target* fp16 = WithFp16Arithmetic(target);
  return {.name = "model",
          .target = fp16 != nullptr && rest % 7 < 3 ? fp16 : &target,
          .goal = static_cast<Goal>(rest % 3),
          .ram_limit = rest % 11 == 0 ? std::optional<int64_t>(sum % 4096) : std::nullopt,
          .threads = rest % 4 == 0 ? 3 : 1,
          .prefer_xnnpack = rest % 5 == 0};
}

// As the command line chooses them.
PipelineOptions PassesFor(const CodegenOptions& options) {
  const Target& target = *options.target;
  return {.minimize_ram = options.goal == Goal::kRam,
          .small_weights = options.goal == Goal::kSize || target.core->scarce_flash,
          .fp16 = target.Has(kFp16),
          .float_lanes = static_cast<int>(target.isa.simd.lanes),
          .may_lack_fpu = target.MayLackFpu()};
}

bool QuickToEvaluate(const Graph& graph) {
  constexpr int64_t kMostWork = 1 << 16;
  int64_t work = std::min(graph.Macs(), kMostWork);
  for (const Node& node : graph.nodes()) {
    if (node.As<Loop>() || node.As<If>()) return false;
    for (const TensorType& type : node.types()) work += type.elements();
  }
  return work < kMostWork;
}

absl::Status Compile(Graph& graph, std::string_view bytes) {
  CHECK_OK(Verify(graph));
  if (QuickToEvaluate(graph)) {
    std::vector<Tensor> inputs;
    for (const Node* input : graph.inputs()) inputs.push_back(RandomTensor(input->type(), 1));
    Evaluate(graph, inputs).IgnoreError();  // A custom op has no reference.
  }
  const CodegenOptions options = OptionsFor(bytes);
  const absl::Status optimized = Optimize(graph, PassesFor(options)).status();
  CHECK(!absl::IsInternal(optimized)) << optimized;
  AOTC_RETURN_IF_ERROR(optimized);
  return GenerateCode(graph, options).status();
}

absl::Status ImportAndCompile(decltype(ImportTflite) import, std::string_view bytes) {
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, import(bytes, {}));
  if (!model.refusals.empty()) return Unsupported(model.refusals[0].reason);
  return Compile(model.graph, bytes);
}

// The file is its own external data.
absl::StatusOr<ImportedModel> ImportAndFuseOnnx(std::string_view bytes,
                                                const ImportOptions& options) {
  const auto read = [&](std::string_view /*location*/) { return std::string(bytes); };
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, ImportOnnx(bytes, options, read));
  if (model.refusals.empty()) CHECK_OK(FuseQdq(model.graph));
  return model;
}

absl::Status ParseAndCompile(std::string_view text) {
  AOTC_ASSIGN_OR_RETURN(Graph graph, ParseGraph(text, AllOps()));
  if (QuickToEvaluate(graph)) CHECK_OK(ParseGraph(ToText(graph), AllOps()));
  return Compile(graph, text);
}

absl::Status ReadNpy(std::string_view bytes) {
  AOTC_ASSIGN_OR_RETURN(const NpyArray array, ParseNpy(bytes));
  if (!array.data.empty()) array.Real(ElementCount(array.shape) - 1);
  const absl::StatusOr<NpyArray> again = ParseNpy(SerializeNpy(array));
  CHECK(again.ok() && again->shape == array.shape && again->data == array.data);
  return absl::OkStatus();
}

absl::Status ReadTuning(std::string_view text) {
  const Target& target = *FindTarget("x86-64-avx2");
  AOTC_ASSIGN_OR_RETURN(const Tuning tuning, ParseTuning(text, "file", target));
  CHECK(*ParseTuning(FormatTuning(tuning, target), "file", target) == tuning);
  Graph graph = *ParseGraph(R"(
    %x = input f32[1,8,8,16]
    %w = const f32[16,3,3,16] random(1)
    %b = const f32[16] random(2)
    %y = conv2d %x, %w, %b window=[3,3] padding=[1:1,1:1]
    return %y)",
                            AllOps());
  CHECK_OK(GenerateCode(graph, {.name = "model", .target = &target, .tuning = tuning}));
  return absl::OkStatus();
}

absl::Status ReadQuantization(std::string_view text) {
  AOTC_ASSIGN_OR_RETURN(const Recipe recipe, ParseRecipe(text, "file"));
  CHECK(*ParseRecipe(FormatRecipe(recipe), "file") == recipe);
  Graph graph = *ParseGraph(R"(
    %x = input f32[1,4,4,2] as "x"
    %w = const f32[2,3,3,2] random(1)
    %b = const f32[2] random(2)
    %y = conv2d %x, %w, %b window=[3,3] padding=[1:1,1:1] min=0 as "y"
    %z = binary %x, %y kind=add as "z"
    return %z)",
                            AllOps());
  CHECK_OK(PrepareToQuantize(graph));
  AOTC_ASSIGN_OR_RETURN(graph, ApplyRecipe(graph, recipe));
  return Compile(graph, text);
}

}  // namespace

absl::Status ReadAndCompile(std::string_view format, std::string_view bytes) {
  if (format == "tflite") return ImportAndCompile(ImportTflite, bytes);
  if (format == "graphdef") return ImportAndCompile(ImportGraphDef, bytes);
  if (format == "onnx") return ImportAndCompile(ImportAndFuseOnnx, bytes);
  if (format == "ir") return ParseAndCompile(bytes);
  if (format == "tuning") return ReadTuning(bytes);
  if (format == "quantization") return ReadQuantization(bytes);
  CHECK(format == "npy") << "unknown format " << format;
  return ReadNpy(bytes);
}

}  // namespace aotc
