#include "compiler/import/tflite/ops/tensorflow.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/strip.h"
#include "compiler/import/graphdef/tensorflow_op.h"
#include "flatbuffers/flexbuffers.h"

namespace aotc::tflite_import {
namespace {

constexpr std::string_view kFlexPrefix = "Flex";

// A verified copy of the op's options, which need not be aligned in the file.
class FlexBuffer {
 public:
  explicit FlexBuffer(std::string_view bytes) : bytes_(bytes.begin(), bytes.end()) {}

  // Null if the bytes are damaged.
  flexbuffers::Reference Root() const {
    std::vector<uint8_t> visited;
    const bool sound = flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited);
    return sound ? flexbuffers::GetRoot(bytes_) : flexbuffers::Reference();
  }

 private:
  std::vector<uint8_t> bytes_;
};

template <typename Vector>
AttributeValue ReadList(const Vector& vector) {
  std::vector<int64_t> list;
  for (size_t i = 0; i < vector.size(); ++i) {
    if (!vector[i].IsIntOrUint()) return {};
    list.push_back(vector[i].AsInt64());
  }
  return list;
}

AttributeValue ReadValue(flexbuffers::Reference value) {
  if (value.IsIntOrUint() || value.IsBool()) return value.AsInt64();
  if (value.IsFloat()) return value.AsFloat();
  if (value.IsString()) return value.AsString().str();
  if (value.IsUntypedVector()) return ReadList(value.AsVector());
  if (value.GetType() == flexbuffers::FBT_VECTOR_INT) return ReadList(value.AsTypedVector());
  return {};
}

// The converter writes a custom op's types with TFLite's numbers.
void RenumberTypes(NodeDef& node) {
  // TensorFlow's numbers, in the order of tflite::TensorType.
  constexpr int64_t kDataTypes[] = {1, 19, 3, 4, 9, 7, 10, 5, 8, 6};
  for (auto& [name, value] : node.attributes) {
    auto* const number = std::get_if<int64_t>(&value);
    const bool is_type =
        name.starts_with('T') || name.ends_with('T') || name.ends_with("type") || name == "Index";
    if (number == nullptr || !is_type) continue;
    *number = *number >= 0 && *number < std::ssize(kDataTypes) ? kDataTypes[*number] : 0;
  }
}

// LiteRT's own Mfcc reads its frequencies as integers.
void TruncateFrequencies(NodeDef& node) {
  for (auto& [name, value] : node.attributes) {
    if (!name.ends_with("_frequency_limit")) continue;
    if (const auto* whole = std::get_if<int64_t>(&value)) value = static_cast<float>(*whole);
    if (auto* real = std::get_if<float>(&value)) *real = std::trunc(*real);
  }
}

// The op's serialized NodeDef.
absl::StatusOr<std::string> FlexNode(OpContext& op) {
  const FlexBuffer buffer(op.custom_options());
  const flexbuffers::Reference node_def = buffer.Root().AsVector()[1];  // After the op's name.
  if (!node_def.IsString()) return Invalid("its attributes are damaged");
  return node_def.AsString().str();
}

absl::StatusOr<Results> ImportFlex(OpContext& op, const std::vector<Value>& inputs) {
  AOTC_ASSIGN_OR_RETURN(const std::string node_def, FlexNode(op));
  return ImportTensorFlowOp(op.b(), node_def, inputs);
}

}  // namespace

decltype(NodeDef::attributes) ReadAttributes(OpContext& op) {
  constexpr size_t kMaxBytes = 1 << 14;  // Entries may share their values, which multiplies this.
  if (op.custom_options().empty()) return {};
  const FlexBuffer buffer(op.custom_options().substr(0, kMaxBytes));
  const flexbuffers::Reference root = buffer.Root();
  if (op.custom_options().size() > kMaxBytes || !root.IsMap()) {
    op.Fail(Invalid("its attributes are damaged, or longer than ", kMaxBytes, " bytes"));
    return {};
  }
  const flexbuffers::Map map = root.AsMap();
  decltype(NodeDef::attributes) attributes;
  for (size_t i = 0; i < map.size(); ++i) {
    const std::string name = map.Keys()[i].AsKey();
    if (!name.starts_with('_')) attributes[name] = ReadValue(map.Values()[i]);
  }
  return attributes;
}

bool HasFlexFlag(OpContext& op, std::string_view attribute) {
  const absl::StatusOr<std::string> bytes = FlexNode(op);
  const absl::StatusOr<NodeDef> node = bytes.ok() ? ParseNodeDef(*bytes) : bytes.status();
  if (!op.b().Check(node.status())) return false;
  const auto* flag = node->Find<int64_t>(attribute);
  return flag != nullptr && *flag != 0;
}

bool IsTensorFlowOp(std::string_view custom_name) {
  return IsSupportedTensorFlowOp(absl::StripPrefix(custom_name, kFlexPrefix));
}

Results ImportFromTensorFlow(OpContext& op, std::string_view custom_name) {
  const std::vector<Value> inputs = op.Inputs();
  const bool flex = custom_name.starts_with(kFlexPrefix);
  NodeDef node = {.op = custom_name};
  if (!flex) node.attributes = ReadAttributes(op);
  if (!op.ok()) return {};
  RenumberTypes(node);
  TruncateFrequencies(node);
  absl::StatusOr<Results> results =
      flex ? ImportFlex(op, inputs) : ImportTensorFlowOp(op.b(), node, inputs);
  if (!results.ok()) return op.Fail(results.status());
  // A rule may leave out the last results, such as a batch norm's statistics.
  results->resize(std::max<size_t>(results->size(), op.output_count()));
  return *results;
}

}  // namespace aotc::tflite_import
