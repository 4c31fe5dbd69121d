#include "compiler/ir/index_map.h"

#include <algorithm>

namespace aotc {
namespace {

Range WithinImage(const IndexMap& map, int64_t first_row, int64_t last_row) {
  if (map.table) return {(*map.table)[first_row].begin, (*map.table)[last_row].end};
  return {(first_row * map.scale + map.first) / map.divisor,
          (last_row * map.scale + map.last) / map.divisor + 1};
}

}  // namespace

IndexMap IndexMap::Window(const WindowAxis& axis, int64_t outputs) {
  const Range reach = axis.InputRange({0, outputs});
  return {.scale = axis.stride * outputs, .first = reach.begin, .last = reach.end - 1};
}

Range IndexMap::operator()(Range rows) const {
  const int64_t last_row = rows.end - 1;
  if (image_rows == 0) return WithinImage(*this, rows.begin, last_row);
  const Range own = WithinImage(*this, rows.begin % image_rows, last_row % image_rows);
  return {rows.begin / image_rows * image_extent + std::clamp<int64_t>(own.begin, 0, image_extent),
          last_row / image_rows * image_extent + std::clamp<int64_t>(own.end, 0, image_extent)};
}

}  // namespace aotc
