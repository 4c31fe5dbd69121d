#include "compiler/passes/pipeline.h"

#include <algorithm>
#include <utility>

#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/passes/framework/driver.h"
#include "compiler/passes/framework/nested.h"
#include "compiler/passes/passes.h"
#include "compiler/passes/stream/stream.h"

namespace aotc {
namespace {

// By then, padding and dilation are in the windows, and there are no fusion nodes or splits.
constexpr std::string_view kStageAfterStreaming = "combine";
constexpr std::string_view kStageAfterFusion = "prune";

// A stage that also keeps the graph in canonical form, so that its own rules know one spelling.
Stage Canonical(std::string_view name, const std::vector<const Pass*>& own) {
  std::vector<const Pass*> passes = {&kRemoveEmptyTensors, &kFoldConstants,      &kBuildLookups,
                                     &kComputeInFloat,     &kMergeConverts,      &kSimplifyReshapes,
                                     &kSimplifyTransposes, &kSimplifySlices,     &kSimplifyConcats,
                                     &kSimplifyPads,       &kSimplifyBroadcasts, &kSinkReshapes,
                                     &kRemoveIdentities,   &kSimplifyArithmetic, &kMinMaxToClamp,
                                     &kMergeReductions,    &kMergeDuplicates};
  passes.insert(passes.end(), own.begin(), own.end());
  return {name, Stage::kUntilStable, std::move(passes)};
}

std::vector<Stage> Stages() {
  return {
      {"interface", Stage::kOnce, {&kNhwcInputs, &kNhwcOutputs}},
      // Before the canonical forms, which respell these patterns.
      {"relax", Stage::kUntilStable, {&kRemoveFakeQuant, &kRemoveQuantDequant}},
      // Before constants are folded, which would make floats of the weights.
      {"qdq", Stage::kUntilStable, {&kFuseQdq, &kFuseFakeQuant}},
      {"sign", Stage::kOnce, {&kMakeSigned}},
      // Before layout, which would take the pattern's transposes apart.
      Canonical("canonicalize", {&kRecognizeDilation, &kRecognizeFrames}),
      // Before layout, which cancels the transposes that it adds.
      {"turn", Stage::kOnce, {&kTurnWideImages}},
      Canonical("layout", {&kFindShuffles, &kMoveTransposes}),
      // After layout, since transposes hide patterns; before fusion, which takes their constants.
      Canonical("recognize",
                {&kRecognizeGates, &kRecognizePrelu, &kRecognizeSoftmax, &kSimplifyNormalization}),
      // What is left may cancel on the far side of a reshape. These two would undo each other.
      Canonical("layout-down", {&kSinkTransposes, &kMoveTransposes}),
      Canonical("layout-up", {&kSpellShuffles, &kHoistTransposes, &kMoveTransposes}),
      // Output side first: it folds a shift whatever the padding.
      Canonical("fuse", {&kFoldOutputAffine, &kFuseClamp, &kFoldPad, &kRespellMatMuls}),
      Canonical("fuse-inputs", {&kFoldOutputAffine, &kFuseClamp, &kMakeGammaPositive,
                                &kFoldInputAffine, &kRespellConvolutions, &kRecognizeFilterBanks}),
      // Each layer now has its final filter, bias and limits.
      {kStageAfterFusion, Stage::kOnce, {&kRemoveDeadChannels}},
      // After the folds: branches must be in their final form to be compared.
      Canonical(kStageAfterStreaming, {&kHoistConverts, &kMulAddToDepthwise, &kCombineParallel}),
      // After that, since a concatenation that several branches read then has one reader.
      Canonical("resize", {&kConvolveBeforeResize, &kPoolFirst, &kRespellConvolutions}),
      {"split", Stage::kOnce, {&kSplitBottleneck, &kProjectInLoops}},
      {"narrow", Stage::kOnce, {&kNarrowTables, &kComputeInIntegers}},
      // No earlier rule knows f16, or looks inside a fusion.
      {"precision", Stage::kOnce, {&kComputeInFp16}},
      {"fuse-epilogues", Stage::kOnce, {&kFuseResidual, &kFusePool}},
      {"fuse-loops", Stage::kOnce, {&kFuseElementwise}},
      // Last, so that it takes only those which would have a loop to themselves.
      {"fuse-activations", Stage::kOnce, {&kFuseActivation}},
  };
}

bool IsOn(const Pass& pass, const PipelineOptions& options) {
  const std::string name(pass.name);
  return pass.kind == PassKind::kOptIn ? options.enabled.contains(name)
                                       : !options.disabled.contains(name);
}

PipelineOptions ForNestedGraphs(PipelineOptions options) {
  options.dump = nullptr;
  options.stream.reset();
  // The op that holds a nested graph fixes the types of its ports.
  options.enabled.erase(std::string(kNhwcInputs.name));
  options.enabled.erase(std::string(kNhwcOutputs.name));
  return options;
}

absl::Status RunPipeline(Graph& graph, const PipelineOptions& options, std::vector<Stage> stages,
                         FiredCounts& fired) {
  AOTC_RETURN_IF_ERROR(EditNestedGraphs(graph, [&](Graph& nested) {
    return RunPipeline(nested, ForNestedGraphs(options), stages, fired);
  }));
  for (Stage& stage : stages) {
    if (options.stream && stage.name == kStageAfterStreaming) {
      AOTC_ASSIGN_OR_RETURN(graph, Streamed(graph, *options.stream));
      if (options.dump) options.dump("stream", graph);
    }
    std::erase_if(stage.passes, [&](const Pass* pass) { return !IsOn(*pass, options); });
    if (stage.passes.empty()) continue;
    AOTC_RETURN_IF_ERROR(RunStage(stage, graph, options, fired));
    if (options.dump) options.dump(stage.name, graph);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPassNames(const PipelineOptions& options) {
  std::map<std::string_view, PassKind> kinds;
  std::vector<std::string> known;
  for (const PassInfo& pass : ListPasses()) {
    kinds[pass.name] = pass.kind;
    known.emplace_back(pass.name);
  }
  for (const std::set<std::string>* names : {&options.disabled, &options.enabled}) {
    for (const std::string& name : *names) {
      if (kinds.contains(name)) continue;
      return Invalid("there is no pass ", Quoted(name), "; `aotc list passes` shows them all.",
                     Suggest(name, known));
    }
  }
  for (const std::string& name : options.disabled) {
    if (kinds[name] == PassKind::kRequired) {
      return Invalid("pass ", name, " cannot be disabled: the code generator relies on it");
    }
    if (options.enabled.contains(name)) {
      return Invalid("pass ", name, " is both enabled and disabled");
    }
  }
  return absl::OkStatus();
}

std::string_view Name(PassKind kind) {
  static constexpr std::string_view kNames[] = {"required", "default", "opt-in"};
  return kNames[static_cast<int>(kind)];
}

absl::StatusOr<std::map<std::string, int64_t>> Optimize(Graph& graph,
                                                        const PipelineOptions& options) {
  AOTC_RETURN_IF_ERROR(CheckPassNames(options));
  FiredCounts fired;
  AOTC_RETURN_IF_ERROR(RunPipeline(graph, options, Stages(), fired));
  return fired;
}

absl::Status FuseQdq(Graph& graph) {
  FiredCounts fired;
  return RunPipeline(graph, {.enabled = {kFuseQdqName}},
                     {{"qdq", Stage::kUntilStable, {&kFuseQdq}}}, fired);
}

absl::Status FuseFloatLayers(Graph& graph) {
  std::vector<Stage> stages = Stages();
  stages.erase(std::ranges::find(stages, kStageAfterFusion, &Stage::name), stages.end());
  stages.push_back(Canonical("batch-norms", {&kMulAddToDepthwise}));
  FiredCounts fired;
  return RunPipeline(graph, {.fast_math = true}, stages, fired);
}

std::vector<PassInfo> ListPasses() {
  std::vector<PassInfo> list;
  std::set<const Pass*> seen;
  for (const Stage& stage : Stages()) {
    for (const Pass* pass : stage.passes) {
      if (!seen.insert(pass).second) continue;
      list.push_back({pass->name, stage.name, pass->summary, pass->kind});
    }
  }
  list.push_back({kReorderLayers, kScheduleStage,
                  "Runs layers in the order that keeps the fewest bytes live", PassKind::kDefault});
  list.push_back({kFoldOutputLayout, kScheduleStage,
                  "Changes the layout and type of a convolution's result stripe by stripe",
                  PassKind::kDefault});
  return list;
}

const Pass* FindPass(std::string_view name) {
  for (const Stage& stage : Stages()) {
    const auto found = std::find_if(stage.passes.begin(), stage.passes.end(),
                                    [&](const Pass* pass) { return pass->name == name; });
    if (found != stage.passes.end()) return *found;
  }
  return nullptr;
}

}  // namespace aotc
