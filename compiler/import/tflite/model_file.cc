#include "compiler/import/tflite/model_file.h"

#include <algorithm>

#include "compiler/ir/status.h"

namespace aotc::tflite {
namespace {

constexpr uint32_t kSchemaVersion = 3;
constexpr size_t kHeaderBytes = 8;  // The root offset and the identifier.
constexpr int kMaxOperators = 1 << 18;
constexpr int kMaxOperands = 1 << 22;

// Bytes stored after the flatbuffer have an offset; writers use 1 as a placeholder.
bool StoredAfter(uint64_t offset) { return offset > 1; }

absl::Status CheckIndex(std::string_view what, int64_t index, int count) {
  if (index >= 0 && index < count) return absl::OkStatus();
  return Invalid("the file is damaged: it refers to ", what, " ", index, ", but has ", count);
}

absl::Status CheckTensorIndices(const flatbuffers::Vector<int32_t>* indices,
                                const SubGraph& subgraph, bool optional) {
  for (const int64_t index : Integers(indices)) {
    if (optional && index == kAbsent) continue;
    AOTC_RETURN_IF_ERROR(CheckIndex("tensor", index, Count(subgraph.tensors())));
  }
  return absl::OkStatus();
}

// Tables may share their lists, so a small file can describe an enormous graph.
absl::Status CheckSize(const Model& model) {
  int64_t operators = 0;
  int64_t operands = 0;
  for (const SubGraph* subgraph : *model.subgraphs()) {
    operators += Count(subgraph->operators());
    operands += int64_t{Count(subgraph->inputs())} + Count(subgraph->outputs());
    for (int i = 0; i < Count(subgraph->operators()); ++i) {
      const Operator& op = *subgraph->operators()->Get(i);
      operands += int64_t{Count(op.inputs())} + Count(op.outputs()) + Count(op.intermediates());
    }
  }
  if (operators <= kMaxOperators && operands <= kMaxOperands) return absl::OkStatus();
  return Unsupported("the model has ", operators, " nodes with ", operands,
                     " operands; the limits are ", kMaxOperators, " and ", kMaxOperands);
}

}  // namespace

absl::StatusOr<ModelFile> ModelFile::Open(std::string_view bytes) {
  if (bytes.size() < kHeaderBytes || !ModelBufferHasIdentifier(bytes.data())) {
    return Invalid("this is not a TFLite model: it lacks the identifier TFL3");
  }
  // In a file past 2 GB, the rest holds only buffers.
  flatbuffers::Verifier verifier(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 std::min<size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1));
  if (!VerifyModelBuffer(verifier)) {
    return Invalid("the file is truncated or damaged: its flatbuffer does not verify");
  }
  const ModelFile file(bytes);
  if (file.model().version() != kSchemaVersion) {
    return Unsupported("the file has schema version ", file.model().version(), ", not ",
                       kSchemaVersion, ". Convert the model again");
  }
  if (file.subgraph_count() == 0) return Invalid("the file has no subgraph");
  AOTC_RETURN_IF_ERROR(CheckSize(file.model()));
  AOTC_RETURN_IF_ERROR(file.CheckIndices());
  return file;
}

absl::Status ModelFile::CheckExtent(uint64_t offset, uint64_t size) const {
  if (!StoredAfter(offset) || (offset <= bytes_.size() && size <= bytes_.size() - offset)) {
    return absl::OkStatus();
  }
  return Invalid("the file is truncated: it refers to ", size, " bytes at offset ", offset,
                 ", but has ", bytes_.size(), " in all");
}

absl::Status ModelFile::CheckIndices() const {
  for (int i = 0; i < Count(model_->buffers()); ++i) {
    const Buffer& buffer = *model_->buffers()->Get(i);
    AOTC_RETURN_IF_ERROR(CheckExtent(buffer.offset(), buffer.size()));
  }
  for (const SubGraph* subgraph : *model_->subgraphs()) {
    AOTC_RETURN_IF_ERROR(CheckSubgraph(*subgraph));
  }
  for (int i = 0; i < Count(model_->signature_defs()); ++i) {
    const SignatureDef& signature = *model_->signature_defs()->Get(i);
    AOTC_RETURN_IF_ERROR(CheckIndex("subgraph", signature.subgraph_index(), subgraph_count()));
    const int tensors = Count(subgraph(static_cast<int>(signature.subgraph_index())).tensors());
    for (const auto* ports : {signature.inputs(), signature.outputs()}) {
      for (int p = 0; p < Count(ports); ++p) {
        AOTC_RETURN_IF_ERROR(CheckIndex("tensor", ports->Get(p)->tensor_index(), tensors));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status ModelFile::CheckSubgraph(const SubGraph& subgraph) const {
  for (int i = 0; i < Count(subgraph.tensors()); ++i) {
    const uint32_t buffer = subgraph.tensors()->Get(i)->buffer();
    // Buffer 0 means none, even in a file with no buffers.
    if (buffer != 0) AOTC_RETURN_IF_ERROR(CheckIndex("buffer", buffer, Count(model_->buffers())));
  }
  AOTC_RETURN_IF_ERROR(CheckTensorIndices(subgraph.inputs(), subgraph, /*optional=*/false));
  AOTC_RETURN_IF_ERROR(CheckTensorIndices(subgraph.outputs(), subgraph, /*optional=*/false));
  for (int i = 0; i < Count(subgraph.operators()); ++i) {
    const Operator& op = *subgraph.operators()->Get(i);
    AOTC_RETURN_IF_ERROR(
        CheckIndex("operator code", op.opcode_index(), Count(model_->operator_codes())));
    AOTC_RETURN_IF_ERROR(CheckTensorIndices(op.inputs(), subgraph, /*optional=*/true));
    AOTC_RETURN_IF_ERROR(CheckTensorIndices(op.outputs(), subgraph, /*optional=*/false));
    AOTC_RETURN_IF_ERROR(CheckTensorIndices(op.intermediates(), subgraph, /*optional=*/false));
    AOTC_RETURN_IF_ERROR(
        CheckExtent(op.large_custom_options_offset(), op.large_custom_options_size()));
  }
  return absl::OkStatus();
}

BuiltinOperator ModelFile::Code(const Operator& op) const {
  // Old files have only the byte, and new ones saturate it.
  const OperatorCode& code = *model_->operator_codes()->Get(op.opcode_index());
  return std::max(code.builtin_code(), BuiltinOperator{code.deprecated_builtin_code()});
}

std::string ModelFile::OpName(const Operator& op) const {
  const BuiltinOperator code = Code(op);
  if (code == BuiltinOperator::CUSTOM) {
    return Text(model_->operator_codes()->Get(op.opcode_index())->custom_code());
  }
  const std::string name = EnumNameBuiltinOperator(code);
  return name.empty() ? absl::StrCat("builtin ", static_cast<int>(code)) : name;
}

std::string_view ModelFile::Bytes(const flatbuffers::Vector<uint8_t>* inside, uint64_t offset,
                                  uint64_t size) const {
  if (StoredAfter(offset)) return bytes_.substr(offset, size);
  if (inside == nullptr) return {};
  return {reinterpret_cast<const char*>(inside->data()), inside->size()};
}

std::string_view ModelFile::CustomOptions(const Operator& op) const {
  return Bytes(op.custom_options(), op.large_custom_options_offset(),
               op.large_custom_options_size());
}

std::string_view ModelFile::Data(const Tensor& tensor) const {
  if (Count(model_->buffers()) == 0) return {};
  const Buffer& buffer = *model_->buffers()->Get(tensor.buffer());
  return Bytes(buffer.data(), buffer.offset(), buffer.size());
}

}  // namespace aotc::tflite
