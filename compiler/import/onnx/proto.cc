#include "compiler/import/onnx/proto.h"

#include <algorithm>
#include <utility>

#include "compiler/import/protobuf.h"

namespace aotc::onnx_import {
namespace {

using protobuf::Bytes;
using protobuf::ForEachField;
using protobuf::Member;
using protobuf::pbf_reader;
using protobuf::pbf_wire_type;
using protobuf::ReadView;
using protobuf::Take;
using protobuf::Varint;

// Two bytes of a file can ask for a part that takes hundreds in memory.
constexpr int64_t kMaxParts = int64_t{1} << 22;

bool Take(pbf_reader& field, uint32_t number, DataType& type) {
  if (field.tag_and_type() != Varint(number)) return false;
  type = static_cast<DataType>(field.get_int32());
  return true;
}

std::string_view OwnDomainAsEmpty(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

void ReadOpset(std::string_view bytes, std::optional<int64_t>& opset) {
  int64_t version = 0;
  ForEachField(bytes, [&](pbf_reader& field) { return Take(field, 2, version); });
  if (OwnDomainAsEmpty(Member(bytes, 1)).empty()) opset = version;
}

// The names that a graph reads and does not define.
void AddFreeNames(const GraphProto& graph, Names& names) {
  std::set<std::string_view> seen = {""};
  for (const ValueInfo& input : graph.inputs) seen.insert(input.name);
  for (const NodeProto& node : graph.nodes) seen.insert(node.outputs.begin(), node.outputs.end());
  const auto read = [&](const Names& more) {
    for (const std::string_view name : more) {
      if (!graph.initializers.contains(name) && seen.insert(name).second) names.push_back(name);
    }
  };
  for (const NodeProto& node : graph.nodes) {
    read(node.inputs);
    read(node.captured);
  }
  read(graph.OutputNames());
}

class Parser {
 public:
  absl::StatusOr<ModelProto> ReadModel(std::string_view bytes) {
    bool has_graph = false;
    ForEachMessage(bytes, [&](uint32_t number, std::string_view message) {
      if (number == 7) model_.graph = ReadGraph(message);
      if (number == 8) ReadOpset(message, model_.opset);
      if (number == 25) ReadFunction(message);
      has_graph |= number == 7;
    });
    AOTC_RETURN_IF_ERROR(status_);
    if (!has_graph)
      return Invalid("it has no graph, so it is not an ONNX model, or it is truncated");
    return std::move(model_);
  }

 private:
  bool CountPart() {
    if (++parts_ == kMaxParts) {
      status_.Update(
          Unsupported("the model passes the limit of ", kMaxParts, " nodes, names and attributes"));
    }
    return status_.ok();
  }

  // For a message whose fields of interest are all strings or messages.
  template <typename Read>
  void ForEachMessage(std::string_view bytes, Read read) {
    pbf_reader message(bytes.data(), bytes.size());
    while (message.next() && CountPart()) {
      if (message.wire_type() != pbf_wire_type::length_delimited) {
        message.skip();
        continue;
      }
      const uint32_t number = message.tag();
      read(number, ReadView(message));
    }
  }

  TensorProto ReadTensor(std::string_view bytes) {
    TensorProto tensor = {.message = bytes};
    int64_t place = 0;
    ForEachField(bytes, [&](pbf_reader& field) {
      if (std::string_view entry; Take(field, 13, entry)) {
        if (Member(entry, 1) == "location") tensor.location = Member(entry, 2);
        if (Member(entry, 1) == "offset") tensor.offset = Member(entry, 2);
        return true;
      }
      return Take(field, 1, tensor.shape) || Take(field, 2, tensor.type) ||
             Take(field, 8, tensor.name) || Take(field, 14, place);
    });
    tensor.external = place == 1;
    if (tensor.external) model_.external_files.insert(tensor.location);
    return tensor;
  }

  void ReadShape(std::string_view bytes, ValueInfo& info) {
    info.shape.emplace();
    info.symbols.clear();
    ForEachMessage(bytes, [&](uint32_t number, std::string_view dimension) {
      if (number != 1) return;
      int64_t extent = -1;
      ForEachField(dimension, [&](pbf_reader& field) { return Take(field, 1, extent); });
      info.shape->push_back(std::max<int64_t>(extent, -1));
      info.symbols.push_back(Member(dimension, 2));
    });
  }

  ValueInfo ReadValueInfo(std::string_view bytes) {
    ValueInfo info = {.name = Member(bytes, 1)};
    ForEachField(Member(Member(bytes, 2), 1), [&](pbf_reader& field) {
      std::string_view shape;
      if (!Take(field, 2, shape)) return Take(field, 1, info.type);
      ReadShape(shape, info);
      return true;
    });
    return info;
  }

  std::pair<std::string_view, Attribute> ReadAttribute(std::string_view bytes) {
    std::string_view name, text, tensor, graph, reference;
    int64_t kind = 0, integer = 0;
    std::vector<int64_t> integers;
    std::vector<float> real, reals;
    Names texts;
    ForEachField(bytes, [&](pbf_reader& field) {
      if (field.tag_and_type() == Bytes(9) && CountPart())
        return Take(field, 9, texts.emplace_back());
      return Take(field, 1, name) || Take(field, 2, real) || Take(field, 3, integer) ||
             Take(field, 4, text) || Take(field, 5, tensor) || Take(field, 6, graph) ||
             Take(field, 7, reals) || Take(field, 8, integers) || Take(field, 20, kind) ||
             Take(field, 21, reference);
    });
    if (!reference.empty()) return {name, AttributeReference{reference}};
    switch (kind) {
      case 1:
        return {name, real.empty() ? 0.0F : real.back()};
      case 2:
        return {name, integer};
      case 3:
        return {name, text};
      case 4:
        return {name, std::make_shared<const TensorProto>(ReadTensor(tensor))};
      case 5:
        return {name, std::make_shared<const GraphProto>(ReadGraph(graph))};
      case 6:
        return {name, std::move(reals)};
      case 7:
        return {name, std::move(integers)};
      case 8:
        return {name, std::move(texts)};
      default:
        return {name, std::monostate()};
    }
  }

  NodeProto ReadNode(std::string_view bytes) {
    NodeProto node = {.message = bytes};
    ForEachMessage(bytes, [&](uint32_t number, std::string_view value) {
      if (number == 1) node.inputs.push_back(value);
      if (number == 2) node.outputs.push_back(value);
      if (number == 3) node.name = value;
      if (number == 4) node.op = value;
      if (number == 5) node.attributes.insert(ReadAttribute(value));
      if (number == 7) node.domain = OwnDomainAsEmpty(value);
      if (number == 8) node.overload = value;
    });
    if (node.op.empty()) status_.Update(Invalid("a node has no op: the file is corrupt"));
    for (const auto& [name, attribute] : node.attributes) {
      const auto* graph = std::get_if<std::shared_ptr<const GraphProto>>(&attribute);
      if (graph != nullptr) AddFreeNames(**graph, node.captured);
    }
    std::ranges::sort(node.captured);
    node.captured.erase(std::unique(node.captured.begin(), node.captured.end()),
                        node.captured.end());
    return node;
  }

  GraphProto ReadGraph(std::string_view bytes) {
    GraphProto graph;
    if (++depth_ > kMaxDepth)
      status_.Update(Unsupported("graphs nest more than ", kMaxDepth, " deep"));
    ForEachMessage(bytes, [&](uint32_t number, std::string_view value) {
      if (number == 1) graph.nodes.push_back(ReadNode(value));
      if (number == 5) {
        const TensorProto tensor = ReadTensor(value);
        graph.initializers[tensor.name] = tensor;
      }
      if (number == 11) graph.inputs.push_back(ReadValueInfo(value));
      if (number == 12) graph.outputs.push_back(ReadValueInfo(value));
      if (number == 13) graph.inner.push_back(ReadValueInfo(value));
      if (number == 15)
        status_.Update(Unsupported("it has sparse initializers. Store them as dense ones"));
    });
    --depth_;
    std::erase_if(graph.inputs,
                  [&](const ValueInfo& input) { return graph.initializers.contains(input.name); });
    return graph;
  }

  void ReadFunction(std::string_view bytes) {
    FunctionProto function;
    ForEachMessage(bytes, [&](uint32_t number, std::string_view value) {
      if (number == 4) function.body.inputs.push_back({value});
      if (number == 5) function.body.outputs.push_back({value});
      if (number == 7) function.body.nodes.push_back(ReadNode(value));
      if (number == 9) ReadOpset(value, function.opset);
      if (number == 11) function.defaults.insert(ReadAttribute(value));
    });
    const Names key = {OwnDomainAsEmpty(Member(bytes, 10)), Member(bytes, 1), Member(bytes, 13)};
    model_.functions[key] = std::move(function);
  }

  ModelProto model_;
  absl::Status status_;
  int64_t parts_ = 0;
  int depth_ = 0;
};

template <typename T>
void AppendBytes(std::string& bytes, T value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

// One occurrence of float_data or double_data, packed or not.
bool TakeReals(pbf_reader& field, std::string& bytes) {
  if (field.tag() != 4 && field.tag() != 10) return false;
  if (field.wire_type() == pbf_wire_type::varint) return false;
  if (field.wire_type() == pbf_wire_type::fixed32) {
    AppendBytes(bytes, field.get_fixed32());
  } else if (field.wire_type() == pbf_wire_type::fixed64) {
    AppendBytes(bytes, field.get_fixed64());
  } else {
    bytes += ReadView(field);
  }
  return true;
}

}  // namespace

std::string NodeProto::FullOp() const {
  return absl::StrCat(domain, domain.empty() ? "" : ".", op);
}

Names GraphProto::OutputNames() const {
  Names names;
  for (const ValueInfo& output : outputs) names.push_back(output.name);
  return names;
}

absl::StatusOr<ModelProto> ParseModel(std::string_view bytes) {
  return protobuf::Parse<ModelProto>(
      bytes, "file", [](std::string_view model) { return Parser().ReadModel(model); });
}

absl::StatusOr<TensorData> ParseTensorData(const TensorProto& tensor) {
  return protobuf::Parse<TensorData>(tensor.message, "tensor", [](std::string_view message) {
    TensorData data;
    ForEachField(message, [&](pbf_reader& field) {
      return Take(field, 9, data.raw) || TakeReals(field, data.reals) ||
             Take(field, 5, data.integers) || Take(field, 7, data.integers) ||
             Take(field, 11, data.integers);
    });
    return data;
  });
}

}  // namespace aotc::onnx_import
