#include "compiler/ir/names.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace aotc {
namespace {

constexpr size_t kLongestName = 200;

// Levenshtein distance, ignoring case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replace = diagonal + (absl::ascii_tolower(letter) != absl::ascii_tolower(b[j]));
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Quoted(std::string_view name) {
  return absl::StrCat("\"", absl::CEscape(name.substr(0, kLongestName)),
                      name.size() > kLongestName ? "...\"" : "\"");
}

std::string Suggest(std::string_view name, absl::Span<const std::string> candidates) {
  name = name.substr(0, kLongestName);
  const size_t furthest = std::max<size_t>(2, name.size() / 3);
  const std::string* nearest = nullptr;
  size_t best = furthest + 1;
  for (const std::string& candidate : candidates) {
    size_t distance = EditDistance(name, std::string_view(candidate).substr(0, kLongestName));
    // People often leave out a scope or a suffix.
    if (name.size() > 2 && absl::StrContains(candidate, name)) {
      distance = std::min(distance, furthest);
    }
    if (distance < best) {
      best = distance;
      nearest = &candidate;
    }
  }
  return nearest ? absl::StrCat(" Did you mean ", Quoted(*nearest), "?") : "";
}

}  // namespace aotc
