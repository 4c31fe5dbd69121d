// The text form of a graph, for tests and dumps. One node to a line; `#` starts a comment.
//
//   %x = input f32[1,8,8,3]
//   %w = const f32[4,3,3,3] random(1)         or {1,2,3}, or {0} for every element
//   %b = const f32[4] {0}
//   %y = conv2d %x, %w, %b window=[3,3] stride=[2,2] padding=[0:1,2:1] min=0
//   %values, %indices = some_op %y body={     a nested graph has its own labels
//     %v = input f32[1,4,5,4]
//     return %v
//   }
//   write_state %y variable="last"
//   return %y, %values as "serving:0"
//
// Attributes at their default are left out. A node is named after its first label, unless that is a
// number or `as "name"` follows; an output is named after its value in the same way.
#ifndef AOTC_COMPILER_IR_TEXT_H_
#define AOTC_COMPILER_IR_TEXT_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "compiler/ir/graph.h"

namespace aotc {

struct TextOptions {
  // Longer constants and lists of scales end in "...", which does not parse.
  size_t max_elements = std::numeric_limits<size_t>::max();
  // False numbers the values in order, so that graphs that differ only in names read the same.
  bool names = true;
};

std::string ToText(const Graph& graph, const TextOptions& options = {});

// The op, its attributes and its types on one line:
//   conv2d window=[3,3] min=0: f32[1,8,8,3], f32[4,3,3,3], f32[4] -> f32[1,6,6,4]
std::string Describe(const Node& node);

// `ops` holds one default-constructed op of each kind: see AllOps().
absl::StatusOr<Graph> ParseGraph(std::string_view text, absl::Span<const Op> ops);

// Whether the character may appear in a label, after the %.
bool IsLabelCharacter(char c);

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_TEXT_H_
