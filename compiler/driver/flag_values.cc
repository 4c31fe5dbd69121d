#include "compiler/driver/flag_values.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "codegen/tuning.h"
#include "codegen/variants.h"
#include "compiler/driver/io/file_io.h"
#include "compiler/driver/target_advice.h"
#include "compiler/ir/names.h"

namespace aotc {
namespace {

absl::Status ResolveTarget(const std::string& name, CodegenOptions& codegen) {
  codegen.target = FindTarget(name);
  if (codegen.target) return absl::OkStatus();
  return WrongCall("unknown target ", Quoted(name), ". ", TargetAdvice(name),
                   " aotc list targets shows them all.");
}

absl::Status ResolvePrecision(const std::string& precision, CodegenOptions& codegen) {
  AOTC_RETURN_IF_ERROR(CheckChoice("--precision", precision, {"fp32", "fp16"}));
  if (precision == "fp32") return absl::OkStatus();
  if (const Target* target = WithFp16Arithmetic(*codegen.target)) {
    codegen.target = target;
    return absl::OkStatus();
  }
  std::vector<std::string_view> names;
  for (const Target& target : AllTargets()) {
    if (WithFp16Arithmetic(target)) names.push_back(target.name);
  }
  return WrongCall("--precision fp16: the target ", codegen.target->name,
                   " has no fp16 arithmetic. These have: ", absl::StrJoin(names, ", "), ".");
}

// 4096, 96K, 1.5M or 1G, in powers of 1024.
absl::StatusOr<int64_t> ParseByteSize(std::string_view flag, std::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(text);
  std::string_view digits = upper;
  if (!absl::ConsumeSuffix(&digits, "IB")) absl::ConsumeSuffix(&digits, "B");
  const int shift = absl::ConsumeSuffix(&digits, "K")   ? 10
                    : absl::ConsumeSuffix(&digits, "M") ? 20
                    : absl::ConsumeSuffix(&digits, "G") ? 30
                                                        : 0;
  double number = 0;
  if (!absl::SimpleAtod(digits, &number) || !(number >= 0 && std::ldexp(number, shift) < 0x1p60)) {
    return WrongCall(flag, ": expected a size such as 4096, 96K or 1.5M, found ", Quoted(text));
  }
  return static_cast<int64_t>(std::ldexp(number, shift));
}

absl::Status ResolvePasses(const ModelFlags& flags, PipelineOptions& pipeline) {
  pipeline.disabled = {flags.disabled_passes.begin(), flags.disabled_passes.end()};
  pipeline.enabled = {flags.enabled_passes.begin(), flags.enabled_passes.end()};
  const absl::Status status = CheckPassNames(pipeline);
  return status.ok() ? status : WrongCall(status.message());
}

// Names from a model may hold "=", so the last one divides.
absl::StatusOr<std::pair<std::string, std::string>> SplitAssignment(std::string_view form,
                                                                    const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0) {
    return WrongCall("expected ", form, ", found ", Quoted(text));
  }
  return std::pair(text.substr(0, equals), text.substr(equals + 1));
}

absl::StatusOr<std::map<std::string, Shape>> ParseShapes(std::string_view flag,
                                                         const std::vector<std::string>& texts) {
  const std::string form = absl::StrCat(flag, " NAME=1,96,96,3");
  std::map<std::string, Shape> shapes;
  for (const std::string& text : texts) {
    AOTC_ASSIGN_OR_RETURN(const auto entry, SplitAssignment(form, text));
    Shape shape;
    for (std::string_view extent : absl::StrSplit(entry.second, ',', absl::SkipEmpty())) {
      if (!absl::SimpleAtoi(extent, &shape.emplace_back()) || shape.back() < 1) {
        return WrongCall("expected ", form, " with extents from 1, found ", Quoted(text));
      }
    }
    if (!shapes.emplace(entry.first, shape).second) {
      return WrongCall(flag, " names ", Quoted(entry.first), " twice");
    }
  }
  return shapes;
}

absl::Status ResolveImport(const ModelFlags& flags, ImportOptions& import) {
  AOTC_ASSIGN_OR_RETURN(import.input_shapes, ParseShapes("--input-shape", flags.input_shapes));
  AOTC_ASSIGN_OR_RETURN(import.result_shapes, ParseShapes("--result-shape", flags.result_shapes));
  for (const std::string& text : flags.state_pairs) {
    AOTC_ASSIGN_OR_RETURN(const auto pair, SplitAssignment("--state INPUT=OUTPUT", text));
    if (!import.state_pairs.insert(pair).second) {
      return WrongCall("--state names ", Quoted(pair.first), " twice");
    }
  }
  for (const std::string& text : flags.custom_ops) {
    AOTC_ASSIGN_OR_RETURN(const auto entry, SplitAssignment("--custom-op OP=FUNCTION", text));
    if (!IsCIdentifier(entry.second)) {
      return WrongCall("--custom-op: ", Quoted(entry.second), " is not the name of a C function");
    }
    import.custom_ops[entry.first] = entry.second;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> ParseRatios(std::string_view flag, std::string_view text) {
  constexpr int64_t kLargestRatio = 1000;
  std::vector<int64_t> ratios;
  bool valid = true;
  for (std::string_view number : absl::StrSplit(text, ',')) {
    int64_t& ratio = ratios.emplace_back();
    valid &= absl::SimpleAtoi(number, &ratio) && ratio >= 1 && ratio <= kLargestRatio;
  }
  if (valid && ratios.size() >= 2 && ratios.size() <= kMaxThreads) return ratios;
  return WrongCall(flag, ": expected 2 to ", kMaxThreads, " whole numbers from 1 to ",
                   kLargestRatio, ", such as 3,1, found ", Quoted(text));
}

absl::Status ResolveSplits(const ModelFlags& flags, CodegenOptions& codegen) {
  if (!flags.split_ratio.empty()) {
    AOTC_ASSIGN_OR_RETURN(codegen.split_ratio, ParseRatios("--split-ratio", flags.split_ratio));
    const auto threads = static_cast<int>(codegen.split_ratio.size());
    if (codegen.threads != 1 && codegen.threads != threads) {
      return WrongCall("--split-ratio has ", threads, " numbers, but --threads is ",
                       codegen.threads);
    }
    codegen.threads = threads;
  }
  // In the order of SplitAxis.
  const std::vector<std::string> axes = {"batch", "height", "output-channels", "input-channels"};
  for (const std::string& text : flags.splits) {
    AOTC_ASSIGN_OR_RETURN(const auto entry, SplitAssignment("--split LAYER=AXIS:3,1", text));
    const std::pair<std::string, std::string> how =
        absl::StrSplit(entry.second, absl::MaxSplits(':', 1));
    AOTC_RETURN_IF_ERROR(CheckChoice("--split axis", how.first, axes));
    ForcedSplit split = {
        static_cast<SplitAxis>(std::find(axes.begin(), axes.end(), how.first) - axes.begin())};
    AOTC_ASSIGN_OR_RETURN(split.ratios, ParseRatios("--split", how.second));
    if (!codegen.forced_splits.emplace(entry.first, split).second) {
      return WrongCall("--split names ", Quoted(entry.first), " twice");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<float>> ParseNumbers(std::string_view flag, const std::string& text) {
  std::vector<float> numbers;
  if (text.empty()) return numbers;
  for (std::string_view number : absl::StrSplit(text, ',')) {
    if (!absl::SimpleAtof(number, &numbers.emplace_back()) || !std::isfinite(numbers.back())) {
      return WrongCall(flag, ": expected a number, or one for each channel, found ", Quoted(text));
    }
  }
  return numbers;
}

absl::Status ResolvePixels(const ModelFlags& flags, PixelOptions& pixels) {
  for (const std::string& text : flags.input_formats) {
    const size_t equals = text.rfind('=');
    const std::string format = text.substr(equals + 1);
    AOTC_RETURN_IF_ERROR(CheckChoice("--input-format", format, {"uint8", "rgb565"}));
    pixels.formats[equals == std::string::npos ? "" : text.substr(0, equals)] =
        format == "uint8" ? PixelFormat::kUint8 : PixelFormat::kRgb565;
  }
  AOTC_ASSIGN_OR_RETURN(pixels.mean, ParseNumbers("--input-mean", flags.input_mean));
  AOTC_ASSIGN_OR_RETURN(pixels.deviation, ParseNumbers("--input-std", flags.input_std));
  if (std::ranges::count(pixels.deviation, 0.0F) > 0) return WrongCall("--input-std cannot be 0");
  if (pixels.formats.empty() && (!pixels.mean.empty() || !pixels.deviation.empty())) {
    return WrongCall("--input-mean and --input-std need --input-format NAME=uint8 or NAME=rgb565");
  }
  return absl::OkStatus();
}

absl::Status ResolvePorts(const ModelFlags& flags, ModelOptions& options) {
  AOTC_RETURN_IF_ERROR(CheckChoice("--ports choice", flags.ports, {"caller", "arena"}));
  options.codegen.ports_in_arena = flags.ports == "arena";
  if (flags.hop && !flags.stream) return WrongCall("--hop needs --stream AXIS");
  if (flags.stream) options.pipeline.stream = StreamOptions{*flags.stream, flags.hop};
  return ResolvePixels(flags, options.pixels);
}

absl::Status AsWrongCall(std::string_view flag, const absl::Status& status) {
  return status.ok() ? status : WrongCall(flag, ": ", status.message());
}

absl::StatusOr<ModelOptions> ResolveForOneTarget(const ModelFlags& flags) {
  ModelOptions options = flags.options;
  CodegenOptions& codegen = options.codegen;
  if (codegen.name.empty()) {
    codegen.name = ModelNameFrom(std::filesystem::path(options.path).stem().string());
  }
  AOTC_RETURN_IF_ERROR(AsWrongCall("--name", CheckModelName(codegen.name)));
  AOTC_RETURN_IF_ERROR(AsWrongCall("--weights-section", CheckSectionName(options.weights.section)));
  AOTC_RETURN_IF_ERROR(ResolveTarget(flags.target, codegen));
  AOTC_RETURN_IF_ERROR(ResolvePrecision(flags.precision, codegen));

  AOTC_RETURN_IF_ERROR(CheckChoice("--optimize goal", flags.optimize, {"speed", "ram", "size"}));
  if (flags.optimize != "speed") codegen.goal = flags.optimize == "ram" ? Goal::kRam : Goal::kSize;
  AOTC_RETURN_IF_ERROR(CheckChoice("--kernels choice", flags.kernels, {"auto", "xnnpack"}));
  codegen.prefer_xnnpack = flags.kernels == "xnnpack";
  AOTC_RETURN_IF_ERROR(CheckChoice("--rounding", flags.rounding, {"float", "tflite-micro"}));
  options.import.tflite_micro_rounding = flags.rounding == "tflite-micro";
  options.pipeline.fast_math = codegen.fast_math;
  options.pipeline.small_weights =
      codegen.goal == Goal::kSize || codegen.target->core->scarce_flash;
  if (!flags.tuning.empty()) {
    AOTC_ASSIGN_OR_RETURN(const std::string text, ReadFile(flags.tuning));
    AOTC_ASSIGN_OR_RETURN(codegen.tuning, ParseTuning(text, flags.tuning, *codegen.target));
  }
  if (!options.recipe_path.empty()) {
    AOTC_ASSIGN_OR_RETURN(const std::string text, ReadFile(options.recipe_path));
    AOTC_ASSIGN_OR_RETURN(options.recipe, ParseRecipe(text, options.recipe_path));
    if (options.import.tflite_micro_rounding) {
      return WrongCall(
          "--rounding tflite-micro is for models that tflite-micro runs. Leave it out with "
          "--quantization.");
    }
  }
  if (!flags.ram_limit.empty()) {
    AOTC_ASSIGN_OR_RETURN(codegen.ram_limit, ParseByteSize("--ram-limit", flags.ram_limit));
  }
  if (!flags.flash_limit.empty()) {
    AOTC_ASSIGN_OR_RETURN(options.flash_limit, ParseByteSize("--flash-limit", flags.flash_limit));
  }
  AOTC_RETURN_IF_ERROR(ResolvePasses(flags, options.pipeline));
  codegen.reorder_layers = !options.pipeline.disabled.contains(kReorderLayers);
  codegen.fold_output_layout = !options.pipeline.disabled.contains(kFoldOutputLayout);
  AOTC_RETURN_IF_ERROR(ResolveSplits(flags, codegen));
  options.pipeline.fp16 = codegen.target->Has(kFp16);
  for (const auto& [layer, split] : codegen.forced_splits) {
    if (split.axis == SplitAxis::kInputChannels) options.pipeline.fp32_layers.insert(layer);
  }
  options.import.fuse_qdq = !options.pipeline.disabled.contains(kFuseQdqName);
  options.pipeline.float_lanes = static_cast<int>(codegen.target->isa.simd.lanes);
  options.pipeline.may_lack_fpu = codegen.target->MayLackFpu();
  AOTC_RETURN_IF_ERROR(ResolvePorts(flags, options));
  AOTC_RETURN_IF_ERROR(ResolveImport(flags, options.import));
  return options;
}

// A tuning file serves the target that it names.
absl::Status ResolveTuning(const std::string& path, std::vector<ModelOptions>& variants) {
  AOTC_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  const auto named = std::ranges::find(variants, TunedTarget(text),
                                       [](const auto& each) { return each.codegen.target->name; });
  CodegenOptions& codegen = (named != variants.end() ? *named : variants.front()).codegen;
  AOTC_ASSIGN_OR_RETURN(codegen.tuning, ParseTuning(text, path, *codegen.target));
  return absl::OkStatus();
}

absl::Status CheckFlagsForSeveralTargets(const ModelOptions& options) {
  if (options.codegen.ports_in_arena) {
    return WrongCall("--ports arena takes one target, because each puts the ports elsewhere. ",
                     "Leave it out, or compile for one target.");
  }
  if (options.flash_limit) {
    return WrongCall("--flash-limit takes one target. Leave it out, or compile for one target.");
  }
  return absl::OkStatus();
}

absl::StatusOr<ModelOptions> ResolveForSeveralTargets(const ModelFlags& flags) {
  std::vector<ModelOptions> variants;
  std::vector<const Target*> targets;
  ModelFlags one = flags;
  one.tuning.clear();
  for (const std::string_view name : absl::StrSplit(flags.target, ',')) {
    one.target = name;
    AOTC_ASSIGN_OR_RETURN(variants.emplace_back(), ResolveForOneTarget(one));
  }
  // The table has the faster targets later.
  std::ranges::stable_sort(
      variants, {}, [](const ModelOptions& each) { return FindTarget(each.codegen.target->name); });
  ModelOptions options = variants.front();
  for (ModelOptions& variant : variants) {
    const std::string_view target = targets.emplace_back(variant.codegen.target)->name;
    absl::StrAppend(&variant.codegen.name, "_", absl::StrReplaceAll(target, {{"-", "_"}}));
    if (!variant.dump_folder.empty()) absl::StrAppend(&variant.dump_folder, "/", target);
  }
  const auto common = CommonTarget(targets);
  AOTC_RETURN_IF_ERROR(AsWrongCall("--target", common.status()));
  AOTC_RETURN_IF_ERROR(CheckFlagsForSeveralTargets(options));
  if (!flags.tuning.empty()) AOTC_RETURN_IF_ERROR(ResolveTuning(flags.tuning, variants));
  options.common_target = *common;
  options.codegen.target = common->get();
  options.variants.assign(variants.rbegin(), variants.rend());
  return options;
}

}  // namespace

absl::StatusOr<ModelOptions> ResolveFlags(const ModelFlags& flags) {
  return absl::StrContains(flags.target, ',') ? ResolveForSeveralTargets(flags)
                                              : ResolveForOneTarget(flags);
}

absl::Status CheckChoice(std::string_view what, const std::string& given,
                         const std::vector<std::string>& choices) {
  if (std::find(choices.begin(), choices.end(), given) != choices.end()) return absl::OkStatus();
  return WrongCall("unknown ", what, " ", Quoted(given), ".", Suggest(given, choices),
                   " The choices are ", absl::StrJoin(choices, ", "), ".");
}

}  // namespace aotc
