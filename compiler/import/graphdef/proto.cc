#include "compiler/import/graphdef/proto.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "compiler/import/protobuf.h"
#include "compiler/ir/status.h"

namespace aotc {
namespace {

using protobuf::ForEachField;
using protobuf::Member;
using protobuf::Parse;
using protobuf::pbf_reader;
using protobuf::Take;

constexpr size_t kMaxNodes = 1'000'000;

int64_t ReadFirstField(std::string_view message) {
  int64_t value = 0;
  ForEachField(message, [&](pbf_reader& field) { return Take(field, 1, value); });
  return value;
}

PartialShape ReadShape(std::string_view message) {
  Shape shape;
  int64_t unknown_rank = 0;
  ForEachField(message, [&](pbf_reader& field) {
    std::string_view dimension;
    if (!Take(field, 2, dimension)) return Take(field, 3, unknown_rank);
    shape.push_back(ReadFirstField(dimension));
    return true;
  });
  return unknown_rank != 0 ? PartialShape() : shape;
}

AttributeValue ReadAttributeValue(std::string_view message) {
  AttributeValue value;
  ForEachField(message, [&](pbf_reader& field) {
    std::string_view bytes;
    int64_t number = 0;
    if (Take(field, 1, bytes)) {
      auto& list = value.emplace<std::vector<int64_t>>();
      ForEachField(bytes, [&](pbf_reader& item) { return Take(item, 3, list); });
    } else if (Take(field, 2, bytes)) {
      value = std::string(bytes);
    } else if (Take(field, 3, number) || Take(field, 5, number) || Take(field, 6, number)) {
      value = number;  // An integer, a bool or a type.
    } else if (field.tag_and_type() == protobuf::Fixed32(4)) {
      value = field.get_float();
    } else if (Take(field, 7, bytes)) {
      value = ReadShape(bytes);
    } else if (Take(field, 8, bytes)) {
      value = TensorProto{bytes};
    } else {
      return false;
    }
    return true;
  });
  return value;
}

absl::StatusOr<NodeDef> ReadNode(std::string_view message) {
  NodeDef node;
  ForEachField(message, [&](pbf_reader& field) {
    std::string_view bytes;
    if (Take(field, 3, bytes)) {
      node.inputs.push_back(bytes);
    } else if (Take(field, 5, bytes)) {
      node.attributes[std::string(Member(bytes, 1))] = ReadAttributeValue(Member(bytes, 2));
    } else {
      return Take(field, 1, node.name) || Take(field, 2, node.op);
    }
    return true;
  });
  if (node.op.empty()) return Invalid("a node has no op, so this is not a TensorFlow graph");
  return node;
}

absl::StatusOr<GraphDef> ReadGraph(std::string_view message) {
  GraphDef graph;
  for (pbf_reader field(message.data(), message.size()); field.next();) {
    std::string_view bytes;
    if (Take(field, 1, bytes)) {
      if (graph.nodes.size() == kMaxNodes)
        return Invalid("the graph is above the limit of ", kMaxNodes, " nodes");
      AOTC_ASSIGN_OR_RETURN(graph.nodes.emplace_back(), ReadNode(bytes));
    } else if (Take(field, 4, bytes)) {
      graph.producer_version = static_cast<int>(ReadFirstField(bytes));
    } else {
      field.skip();
    }
  }
  return graph;
}

struct TensorFields {
  int64_t data_type = 0;
  PartialShape shape;
  std::string_view content;
  std::vector<float> floats;      // Or the parts of complex numbers.
  std::vector<int64_t> integers;  // Or bools.
};

TensorFields ReadTensorFields(std::string_view message) {
  TensorFields fields;
  fields.shape = ReadShape(Member(message, 2));
  ForEachField(message, [&](pbf_reader& field) {
    return Take(field, 1, fields.data_type) || Take(field, 4, fields.content) ||
           Take(field, 5, fields.floats) || Take(field, 9, fields.floats) ||
           Take(field, 7, fields.integers) || Take(field, 10, fields.integers) ||
           Take(field, 11, fields.integers);
  });
  return fields;
}

}  // namespace

absl::StatusOr<GraphDef> ParseGraphDef(std::string_view bytes) {
  return Parse<GraphDef>(bytes, "file", ReadGraph);
}

absl::StatusOr<NodeDef> ParseNodeDef(std::string_view bytes) {
  return Parse<NodeDef>(bytes, "TensorFlow node", ReadNode);
}

absl::StatusOr<DType> ToDType(int64_t data_type) {
  constexpr std::pair<std::string_view, std::optional<DType>> kTypes[] = {
      {"invalid", {}},        {"float32", DType::kF32}, {"float64", {}},
      {"int32", DType::kI32}, {"uint8", DType::kU8},    {"int16", DType::kI16},
      {"int8", DType::kI8},   {"string", {}},           {"complex64", DType::kC64},
      {"int64", DType::kI64}, {"bool", DType::kBool},   {"qint8", {}},
      {"quint8", {}},         {"qint32", {}},           {"bfloat16", {}},
      {"qint16", {}},         {"quint16", {}},          {"uint16", {}},
      {"complex128", {}},     {"float16", {}},          {"resource", {}},
      {"variant", {}},        {"uint32", {}},           {"uint64", {}}};
  if (data_type < 0 || data_type >= std::ssize(kTypes)) {
    return Unsupported("data type ", data_type, " is not supported");
  }
  const auto& [name, dtype] = kTypes[data_type];
  if (dtype) return *dtype;
  return Unsupported(name, " tensors are not supported. Export the model in float32, or cut this ",
                     "part off with --inputs or --outputs");
}

absl::StatusOr<Tensor> DecodeTensor(TensorProto proto, int64_t& spare_bytes) {
  static_assert(std::endian::native == std::endian::little);
  AOTC_ASSIGN_OR_RETURN(const TensorFields fields,
                        Parse<TensorFields>(proto.bytes, "tensor", ReadTensorFields));
  AOTC_ASSIGN_OR_RETURN(const DType dtype, ToDType(fields.data_type));
  if (!fields.shape) return Invalid("the tensor has no shape");
  const TensorType type = {{dtype}, *fields.shape};
  AOTC_RETURN_IF_ERROR(Validate(type));

  const bool of_floats = dtype == DType::kF32 || dtype == DType::kC64;
  Tensor integers({{of_floats ? DType::kI64 : dtype}, {std::ssize(fields.integers)}});
  integers.SetIntegers(fields.integers);
  const std::string_view floats(reinterpret_cast<const char*>(fields.floats.data()),
                                fields.floats.size() * sizeof(float));
  const std::string_view listed = of_floats ? floats : integers.bytes();
  const std::string_view given = fields.content.empty() ? listed : fields.content;
  const int64_t width = ByteSize(dtype), missing = type.bytes() - std::ssize(given);
  if (missing < 0 || missing % width != 0 || (missing > 0 && !fields.content.empty())) {
    return Invalid("a tensor of ", ToString(type), " cannot hold ", given.size(), " bytes");
  }
  if (missing > spare_bytes) return Unsupported("the constants repeat too many values to store");
  spare_bytes -= missing;

  Tensor tensor(type);
  char* const data = tensor.mutable_bytes();
  std::copy(given.begin(), given.end(), data);
  for (int64_t at = std::ssize(given), end = at + missing; at > 0 && at < end; at += width) {
    std::memcpy(data + at, data + at - width, width);
  }
  if (dtype == DType::kBool) tensor.SetIntegers(tensor.Integers());  // Any byte but 0 is true.
  return tensor;
}

}  // namespace aotc
