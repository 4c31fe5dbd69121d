// What --inputs, --outputs and --input-shape mean, for every format. An importer brings its own
// type of port, and the way to find one by name.
#ifndef AOTC_COMPILER_IMPORT_PORT_FLAGS_H_
#define AOTC_COMPILER_IMPORT_PORT_FLAGS_H_

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/import/import.h"
#include "compiler/ir/names.h"
#include "compiler/ir/status.h"

namespace aotc {

// The ports that a flag names. find(name) gives an absl::StatusOr<Port>.
template <typename Port, typename Find>
absl::StatusOr<std::vector<Port>> FindPorts(std::string_view flag,
                                            const std::vector<std::string>& names, Find find) {
  std::vector<Port> ports;
  for (const std::string& name : names) {
    const absl::StatusOr<Port> port = find(name);
    if (!port.ok()) return Invalid(flag, ": ", port.status().message());
    if (std::ranges::count(ports, *port) > 0)
      return Invalid(flag, " names ", Quoted(name), " twice");
    ports.push_back(*port);
  }
  return ports;
}

// names_of(input) lists what an input answers to. The first of them is the one to show.
template <typename Port, typename NamesOf>
absl::StatusOr<std::map<Port, Shape>> FindInputShapes(const ImportOptions& options,
                                                      const std::vector<Port>& inputs,
                                                      NamesOf names_of) {
  std::map<Port, Shape> shapes;
  if (options.input_shapes.empty()) return shapes;
  std::map<std::string, Port> by_name;
  std::string shown;
  for (const Port& input : inputs) {
    const std::vector<std::string> names = names_of(input);
    for (const std::string& name : names) by_name.emplace(name, input);
    absl::StrAppend(&shown, shown.empty() ? "" : ", ", Quoted(names.front()));
  }
  for (const auto& [name, shape] : options.input_shapes) {
    const auto found = by_name.find(name);
    if (found == by_name.end()) {
      return Invalid("--input-shape names ", Quoted(name), ", but the inputs are ", shown,
                     ". If a tensor is not an input, --inputs can make it one");
    }
    if (!shapes.emplace(found->second, shape).second) {
      return Invalid("--input-shape names the input ", Quoted(name), " twice");
    }
  }
  return shapes;
}

// The shape that --input-shape gives, unless the file declares another rank.
inline absl::StatusOr<Shape> GivenShape(const Shape& given, const std::optional<Shape>& declared) {
  if (!declared || declared->size() == given.size()) return given;
  return Invalid("--input-shape gives ", ToString(given), ", but it has rank ", declared->size());
}

// Sets the batch to 1 where nothing else is open, and then gives a note that says so.
inline std::optional<std::string> AssumeBatchOfOne(std::string_view input,
                                                   std::optional<Shape>& shape) {
  if (!shape || std::ranges::count(*shape, -1) != 1 || shape->front() != -1) return std::nullopt;
  shape->front() = 1;
  return absl::StrCat("input ", Quoted(input),
                      " has an unknown batch size, so aotc uses 1; --input-shape sets another");
}

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_PORT_FLAGS_H_
