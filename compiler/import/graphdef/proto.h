// The parts of TensorFlow's protocol buffers that aotc reads. Views point into the file's bytes.
#ifndef AOTC_COMPILER_IMPORT_GRAPHDEF_PROTO_H_
#define AOTC_COMPILER_IMPORT_GRAPHDEF_PROTO_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/ir/tensor.h"

namespace aotc {

// No value for an unknown rank, and -1 for an unknown extent.
using PartialShape = std::optional<Shape>;

struct TensorProto {
  std::string_view bytes;
};

// A data type is held as its number, and a bool as 0 or 1. Of lists, only integers are kept.
using AttributeValue = std::variant<std::monostate, int64_t, float, std::string,
                                    std::vector<int64_t>, PartialShape, TensorProto>;

struct NodeDef {
  std::string_view name;
  std::string_view op;
  std::vector<std::string_view> inputs;  // "node", "node:1", or "^node" to run after it.
  std::map<std::string, AttributeValue, std::less<>> attributes;

  // Null when it is absent or of another kind.
  template <typename T>
  const T* Find(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    return found == attributes.end() ? nullptr : std::get_if<T>(&found->second);
  }
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  int producer_version = 0;
};

absl::StatusOr<GraphDef> ParseGraphDef(std::string_view bytes);
absl::StatusOr<NodeDef> ParseNodeDef(std::string_view bytes);

// From TensorFlow's number for a data type.
absl::StatusOr<DType> ToDType(int64_t data_type);

// A file may leave out values that repeat the last one. Those come out of `spare_bytes`.
absl::StatusOr<Tensor> DecodeTensor(TensorProto proto, int64_t& spare_bytes);

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_GRAPHDEF_PROTO_H_
