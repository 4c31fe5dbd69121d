// Which indices along one axis of an operand some rows of a result need. Stripes and threads follow
// from these maps.
#ifndef AOTC_COMPILER_IR_INDEX_MAP_H_
#define AOTC_COMPILER_IR_INDEX_MAP_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "compiler/ir/window.h"

namespace aotc {

// Row r touches the indices from (r * scale + first) / divisor to (r * scale + last) / divisor, or
// those in its entry of a table. They never decrease. By default each row has its own index.
struct IndexMap {
  int64_t scale = 1;
  int64_t first = 0;
  int64_t last = 0;
  int64_t divisor = 1;
  std::shared_ptr<const std::vector<Range>> table = nullptr;
  // If not 0, the rows of a batch count on from image to image, and so do the indices.
  int64_t image_rows = 0;
  int64_t image_extent = 0;

  // What a window reads, when each row stands for `outputs` of its outputs.
  static IndexMap Window(const WindowAxis& axis, int64_t outputs = 1);
  static IndexMap Blocks(int64_t indices) { return Window({}, indices); }
  static IndexMap Shared(int64_t rows) { return {.divisor = rows}; }

  // The result may reach outside the operand.
  Range operator()(Range rows) const;
  bool operator==(const IndexMap&) const = default;
};

}  // namespace aotc

#endif  // AOTC_COMPILER_IR_INDEX_MAP_H_
