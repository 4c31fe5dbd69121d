#include "compiler/driver/refusals.h"

#include <map>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "compiler/driver/io/console.h"
#include "compiler/ir/names.h"

namespace aotc {
namespace {

using Group = std::vector<const Refusal*>;

// Reasons that differ only in the names that they quote are the same reason.
std::string WithoutNames(std::string_view reason) {
  std::string rest;
  bool quoted = false;
  for (size_t i = 0; i < reason.size(); ++i) {
    if (reason[i] == '"') quoted = !quoted;
    if (!quoted) rest += reason[i];
    if (quoted && reason[i] == '\\') ++i;
  }
  return rest;
}

std::string NodeName(const Refusal& refusal) {
  return absl::StrCat(Quoted(refusal.node), " (", Printable(refusal.op), ")");
}

// Names the first few nodes, and one of each op.
std::string DescribeGroup(const Group& group) {
  constexpr size_t kFew = 3;
  const Refusal& first = *group.front();
  std::string text = absl::StrCat("  node ", NodeName(first), ": ", Printable(first.reason));
  if (group.size() == 1) return text;

  std::set<std::string_view> ops = {first.op};
  std::vector<std::string> others;
  for (size_t i = 1; i < group.size(); ++i) {
    if (ops.insert(group[i]->op).second || i <= kFew) others.push_back(NodeName(*group[i]));
  }
  if (others.size() < group.size() - 1) others.emplace_back("...");
  return absl::StrCat(text, "\n    and ", WithCommas(std::ssize(group) - 1),
                      " more like it: ", absl::StrJoin(others, ", "));
}

}  // namespace

std::string DescribeRefusals(const std::vector<Refusal>& refusals) {
  std::vector<std::string> lines;
  std::vector<Group> groups;
  std::map<std::string, size_t> group_of;
  for (const Refusal& refusal : refusals) {
    if (refusal.op.empty()) {
      lines.push_back(Printable(refusal.reason));
      continue;
    }
    const auto [entry, is_new] = group_of.emplace(WithoutNames(refusal.reason), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&refusal);
  }
  if (const int64_t nodes = std::ssize(refusals) - std::ssize(lines); nodes > 0) {
    lines.push_back(
        absl::StrCat("cannot compile ", WithCommas(nodes), nodes == 1 ? " node:" : " nodes:"));
  }
  for (const Group& group : groups) lines.push_back(DescribeGroup(group));
  return absl::StrJoin(lines, "\n");
}

}  // namespace aotc
