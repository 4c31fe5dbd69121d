// Every op that the importer knows. Each family's rows sit beside the functions that they name.
#ifndef AOTC_COMPILER_IMPORT_ONNX_OP_TABLE_H_
#define AOTC_COMPILER_IMPORT_ONNX_OP_TABLE_H_

#include <map>
#include <string_view>
#include <vector>

#include "compiler/import/onnx/node.h"

namespace aotc::onnx_import {

struct OpRule {
  std::string_view name;  // As NodeProto::FullOp gives it.
  Values (*import)(GraphBuilder& b, OnnxNode& node);
  std::string_view limits = {};  // For the manual.
};
using OpRules = std::vector<OpRule>;

OpRules AttentionRules();
OpRules ControlFlowRules();
OpRules ConvolutionRules();
OpRules ElementwiseRules();
OpRules FusedRules();
OpRules GridRules();
OpRules IndexingRules();
OpRules LinearModelRules();
OpRules MovementRules();
OpRules PoolingRules();
OpRules ProductRules();
OpRules QuantizedRules();
OpRules RecurrentRules();
OpRules ReductionRules();
OpRules SamplingRules();
OpRules SequenceRules();
OpRules SpectralRules();

const std::map<std::string_view, OpRule>& OpTable();

// Whether a rule, a function of the model or a function of the user's can import the node.
absl::Status CheckOp(const Session& session, const NodeProto& proto);
Values ImportOp(OnnxNode& node);

}  // namespace aotc::onnx_import

#endif  // AOTC_COMPILER_IMPORT_ONNX_OP_TABLE_H_
