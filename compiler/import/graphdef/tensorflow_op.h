// Imports single TensorFlow ops: a GraphDef's nodes, and the Flex and custom ops of a .tflite.
#ifndef AOTC_COMPILER_IMPORT_GRAPHDEF_TENSORFLOW_OP_H_
#define AOTC_COMPILER_IMPORT_GRAPHDEF_TENSORFLOW_OP_H_

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "compiler/import/graphdef/proto.h"
#include "compiler/import/import.h"
#include "compiler/ops/common/builder.h"

namespace aotc {

// Adds the op and returns its results. Reads the node's `op` and `attributes`, and leaves the
// builder without an error. The builder should fold constants.
absl::StatusOr<std::vector<Value>> ImportTensorFlowOp(GraphBuilder& builder, const NodeDef& node,
                                                      std::vector<Value> inputs);
// The same from a serialized NodeDef, as a Flex op carries it.
absl::StatusOr<std::vector<Value>> ImportTensorFlowOp(GraphBuilder& builder,
                                                      std::string_view node_def,
                                                      std::vector<Value> inputs);

// The refusal that the node meets whatever its inputs are, with the way forward.
absl::Status CheckTensorFlowOp(const NodeDef& node);

bool IsSupportedTensorFlowOp(std::string_view op);
std::vector<SupportedOp> SupportedTensorFlowOps();

}  // namespace aotc

#endif  // AOTC_COMPILER_IMPORT_GRAPHDEF_TENSORFLOW_OP_H_
