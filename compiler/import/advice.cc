#include "compiler/import/advice.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

using Shapes = std::map<std::string, Shape>;

std::string JoinExtents(const Shape& extents, std::string_view open) {
  return absl::StrJoin(extents, ",", [&](std::string* out, int64_t extent) {
    extent < 0 ? absl::StrAppend(out, open) : absl::StrAppend(out, extent);
  });
}

// A way to fill in open shapes. An open batch is 1.
struct Guess {
  int64_t size;    // For most open extents.
  int64_t depth;   // For an open last extent.
  Shape unranked;  // For an input of unknown rank.

  Shape For(const OpenInput& input) const {
    if (!input.extents) return unranked;
    Shape shape = *input.extents;
    if (shape.size() > 1 && shape.front() < 0) shape.front() = 1;
    if (shape.back() < 0) shape.back() = depth;
    for (int64_t& extent : shape) extent = extent < 0 ? size : extent;
    return shape;
  }
};

// Sizes that pooling halves evenly come first, and the small ones last.
std::vector<Guess> Guesses(const ImportedModel& model) {
  const auto is_image = [](const OpenInput& input) {
    return !input.extents || (input.extents->size() == 4 && input.extents->back() < 0);
  };
  std::vector<int64_t> depths = model.filter_depths;
  if (std::ranges::any_of(model.open_inputs, is_image)) depths.insert(depths.begin(), {3, 1});
  std::vector<Guess> guesses;
  for (const int64_t size : {64, 128, 256, 32, 16, 8, 4, 3, 2, 1}) {
    for (const int64_t depth : depths) {
      for (const Shape& shape :
           {Shape{1, depth}, {1, size, size, depth}, {1, size, depth}, {size, depth}}) {
        guesses.push_back({size, depth, shape});
      }
    }
    guesses.push_back({size, size, {1, size}});
  }
  return guesses;
}

Refusal AskForShapes(const std::vector<OpenInput>& inputs, const std::optional<Shapes>& example) {
  std::vector<std::string> open, flags;
  for (const auto& [name, extents] : inputs) {
    open.push_back(absl::StrCat("input ", Quoted(name), " has ",
                                extents ? "the open shape " + ExtentsText(*extents) : "no shape"));
    const std::optional<Shape> shape = example ? example->at(name) : extents;
    flags.push_back(
        Flag("--input-shape",
             absl::StrCat(name, "=", shape ? JoinExtents(*shape, "SIZE") : "SIZE,...")));
  }
  return {.reason = absl::StrCat(absl::StrJoin(open, ", and "), ". Give your sizes, ",
                                 example ? "for example with " : "a number for each SIZE, with ",
                                 absl::StrJoin(flags, " "))};
}

}  // namespace

bool CanBeTyped(std::string_view text) {
  // In UTF-8, these two bytes are the control characters from U+0080 to U+009F.
  const auto wide_control = [](char first, char second) {
    return first == '\xC2' && (second & 0xE0) == 0x80;
  };
  return !text.empty() && std::none_of(text.begin(), text.end(), absl::ascii_iscntrl) &&
         std::adjacent_find(text.begin(), text.end(), wide_control) == text.end();
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("%+,-./:=@_", c);
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), plain)) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", R"('\'')"}}), "'");
}

std::string Flag(std::string_view flag, std::string_view value) {
  return absl::StrCat(flag, value.starts_with('-') ? "=" : " ", ShellWord(value));
}

std::string ExtentsText(const Shape& extents) {
  return absl::StrCat("[", JoinExtents(extents, "?"), "]");
}

absl::StatusOr<ImportedModel> ImportOrAdviseShapes(
    absl::FunctionRef<absl::StatusOr<ImportedModel>(const ImportOptions&)> import,
    const ImportOptions& options) {
  AOTC_ASSIGN_OR_RETURN(ImportedModel model, import(options));
  if (model.open_inputs.empty()) return model;

  std::optional<Shapes> example;
  std::set<Shapes> tried;
  for (const Guess& guess : Guesses(model)) {
    Shapes shapes;
    for (const OpenInput& input : model.open_inputs) shapes[input.name] = guess.For(input);
    if (!tried.insert(shapes).second) continue;
    ImportOptions fixed = options;
    fixed.input_shapes.insert(shapes.begin(), shapes.end());
    absl::StatusOr<ImportedModel> trial = import(fixed);
    if (!trial.ok() || std::ranges::any_of(trial->refusals, &Refusal::invalid)) continue;
    example = shapes;
    model.refusals = std::move(trial->refusals);
    break;
  }
  model.refusals.insert(model.refusals.begin(), AskForShapes(model.open_inputs, example));
  return model;
}

}  // namespace aotc
