#include "compiler/quantize/recipe.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"
#include "compiler/ir/word_lines.h"

namespace aotc {
namespace {

constexpr std::string_view kVersion = "1";

void AppendList(std::string_view name, const std::vector<float>& values, std::string& text) {
  if (values.empty()) return;
  absl::StrAppend(&text, "  ", name);
  for (const float value : values) absl::StrAppend(&text, " ", NumberText(value));
  text += '\n';
}

absl::StatusOr<TensorRecipe> ParseTensor(const WordLines& lines) {
  const std::vector<std::string_view>& words = lines.words();
  float scale = 0;
  int32_t zero_point = 0;
  if (words.size() != 5 || (words[2] != "i8" && words[2] != "i16") ||
      !absl::SimpleAtof(words[3], &scale) || !absl::SimpleAtoi(words[4], &zero_point)) {
    return lines.Error("expected a name, i8 or i16, a scale and a zero point, found ",
                       Quoted(lines.line()));
  }
  const auto type =
      ElementType::Quantized(words[2] == "i8" ? DType::kI8 : DType::kI16, scale, zero_point);
  if (const absl::Status valid = Validate({type, {}}); !valid.ok()) {
    return lines.Error(valid.message());
  }
  if (type.dtype == DType::kI16 && zero_point != 0) {
    return lines.Error("the zero point of an i16 tensor must be 0");
  }
  return TensorRecipe{std::string(words[1]), type};
}

absl::Status ParseList(const WordLines& lines, float least, float most,
                       std::vector<float>& values) {
  values.clear();
  for (size_t i = 1; i < lines.words().size(); ++i) {
    float& value = values.emplace_back();
    if (!absl::SimpleAtof(lines.words()[i], &value) || !(value >= least && value <= most)) {
      return lines.Error("expected a number from ", least, " to ", most, ", found ",
                         Quoted(lines.words()[i]));
    }
  }
  return absl::OkStatus();
}

absl::Status ParseDetail(const WordLines& lines, TensorRecipe& tensor) {
  constexpr float kLeastFactor = 1e-6F, kMostBias = 1e38F;
  const std::vector<std::string_view>& words = lines.words();
  if (words[0] == "factors") return ParseList(lines, kLeastFactor, 1, tensor.factors);
  if (words[0] == "bias") return ParseList(lines, -kMostBias, kMostBias, tensor.bias);
  if (words.size() != 2 || !absl::Base64Unescape(words[1], &tensor.parities)) {
    return lines.Error("expected one word of Base64");
  }
  return absl::OkStatus();
}

}  // namespace

std::string FormatRecipe(const Recipe& recipe) {
  std::string text = absl::StrFormat("aotc-quantization %s\nmodel %08x\nports %s\n", kVersion,
                                     recipe.model, recipe.float_ports ? "float" : "quantized");
  for (const TensorRecipe& tensor : recipe.tensors) {
    absl::StrAppend(&text, "tensor ", tensor.key, " ", Name(tensor.type.dtype), " ",
                    NumberText(tensor.type.scale()), " ", tensor.type.zero_point(), "\n");
    AppendList("factors", tensor.factors, text);
    AppendList("bias", tensor.bias, text);
    if (!tensor.parities.empty()) {
      absl::StrAppend(&text, "  parities ", absl::Base64Escape(tensor.parities), "\n");
    }
  }
  for (const std::string& key : recipe.float_tables) absl::StrAppend(&text, "float ", key, "\n");
  return text + "end\n";
}

absl::StatusOr<Recipe> ParseRecipe(std::string_view text, std::string_view path) {
  WordLines lines("quantization", path, text);
  const std::vector<std::string_view>& words = lines.words();
  AOTC_RETURN_IF_ERROR(lines.ReadHeader(kVersion, "quantize"));
  Recipe recipe;
  if (lines.Next() &&
      (words.size() != 2 || words[0] != "model" || !absl::SimpleHexAtoi(words[1], &recipe.model))) {
    return lines.Error("expected the model's checksum, found ", Quoted(lines.line()));
  }
  std::set<std::string_view> keys;
  while (lines.Next()) {
    const std::string_view first = words[0];
    if (first == "end" && words.size() == 1) {
      if (!lines.Next()) return recipe;
      return lines.Error("expected nothing after \"end\", found ", Quoted(lines.line()));
    }
    if (first == "ports" && words.size() == 2 && (words[1] == "float" || words[1] == "quantized")) {
      recipe.float_ports = words[1] == "float";
    } else if (first == "float" && words.size() == 2) {
      recipe.float_tables.emplace_back(words[1]);
    } else if (first == "tensor") {
      AOTC_ASSIGN_OR_RETURN(recipe.tensors.emplace_back(), ParseTensor(lines));
      if (!keys.insert(words[1]).second) return lines.Error(Quoted(words[1]), " comes twice");
    } else if (!keys.empty() && (first == "factors" || first == "bias" || first == "parities")) {
      AOTC_RETURN_IF_ERROR(ParseDetail(lines, recipe.tensors.back()));
    } else {
      return lines.Error("expected a tensor, found ", Quoted(lines.line()));
    }
  }
  return lines.Error("the file is cut short. Run aotc quantize again.");
}

}  // namespace aotc
