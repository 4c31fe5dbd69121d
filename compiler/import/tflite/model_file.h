// A .tflite file whose structure has been verified and whose indices are all in range.
#ifndef AOTC_COMPILER_IMPORT_TFLITE_MODEL_FILE_H_
#define AOTC_COMPILER_IMPORT_TFLITE_MODEL_FILE_H_

#include <climits>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

#undef ARG_MAX  // A limit on macOS, and an op in the schema.
#include "compiler/import/tflite/schema_generated.h"

namespace aotc::tflite {

inline constexpr int kAbsent = -1;  // Stands for an optional operand that is left out.

// The file leaves empty lists and strings out.
template <typename T>
int Count(const flatbuffers::Vector<T>* list) {
  return list == nullptr ? 0 : static_cast<int>(list->size());
}
template <typename T>
std::vector<int64_t> Integers(const flatbuffers::Vector<T>* list) {
  std::vector<int64_t> values(Count(list));
  for (size_t i = 0; i < values.size(); ++i) {
    T value;  // The verifier lets a list of 64-bit values be aligned to 4 bytes only.
    std::memcpy(&value, list->Data() + i * sizeof value, sizeof value);
    values[i] = value;
  }
  return values;
}
// Many tables can share one string, so its copies are cut at a length that no real name has.
inline std::string Text(const flatbuffers::String* text) {
  return std::string(flatbuffers::GetStringView(text).substr(0, 4096));
}

class ModelFile {
 public:
  // The bytes must outlive the result.
  static absl::StatusOr<ModelFile> Open(std::string_view bytes);

  int64_t size() const { return std::ssize(bytes_); }
  std::string_view bytes() const { return bytes_; }
  const Model& model() const { return *model_; }
  int subgraph_count() const { return Count(model_->subgraphs()); }
  const SubGraph& subgraph(int index) const { return *model_->subgraphs()->Get(index); }

  BuiltinOperator Code(const Operator& op) const;
  std::string OpName(const Operator& op) const;  // "CONV_2D", or a custom op's own name.
  std::string_view CustomOptions(const Operator& op) const;
  std::string_view Data(const Tensor& tensor) const;  // Empty unless it is a constant.

 private:
  explicit ModelFile(std::string_view bytes) : bytes_(bytes), model_(GetModel(bytes.data())) {}

  absl::Status CheckIndices() const;
  absl::Status CheckSubgraph(const SubGraph& subgraph) const;
  absl::Status CheckExtent(uint64_t offset, uint64_t size) const;
  std::string_view Bytes(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                         uint64_t size) const;

  std::string_view bytes_;
  const Model* model_;
};

}  // namespace aotc::tflite

#endif  // AOTC_COMPILER_IMPORT_TFLITE_MODEL_FILE_H_
