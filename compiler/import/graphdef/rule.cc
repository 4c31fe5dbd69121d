#include "compiler/import/graphdef/rule.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_join.h"

namespace aotc {

DType SourceNode::Type(std::string_view name, DType fallback) {
  if (!node_.attributes.contains(name)) return fallback;
  const absl::StatusOr<DType> dtype = ToDType(Integer(name));
  return builder_.Check(dtype.status()) ? *dtype : fallback;
}

int SourceNode::Choice(std::string_view name, absl::Span<const std::string_view> choices,
                       bool required) {
  const auto text =
      Get(name, required ? std::nullopt : std::optional<std::string>(std::in_place, choices[0]));
  const auto* found = std::find(choices.begin(), choices.end(), text);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  builder_.Fail(Unsupported(name, " ", Quoted(text), " is not supported. Use one of ",
                            absl::StrJoin(choices, ", ")));
  return 0;
}

absl::Status SourceNode::CheckAllRead() const {
  for (const auto& [name, value] : node_.attributes) {
    // TensorFlow's own annotations begin with an underscore.
    if (!name.starts_with('_') && !read_.contains(name) &&
        !absl::c_linear_search(kInputTypeAttributes, name)) {
      return Unsupported("attribute ", Quoted(name), " is not supported");
    }
  }
  return absl::OkStatus();
}

}  // namespace aotc
