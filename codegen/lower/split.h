// Splits a convolution into layers that separate threads can run. Rows need no such help: the
// scheduler can share those of any layer.
#ifndef AOTC_CODEGEN_LOWER_SPLIT_H_
#define AOTC_CODEGEN_LOWER_SPLIT_H_

#include <functional>

#include "absl/status/status.h"
#include "codegen/lower/conv_problem.h"
#include "codegen/lower/lowering.h"

namespace aotc::codegen {

// Adds the layer for a convolution, or for a part of one.
using AddPart = std::function<absl::Status(ConvProblem)>;

// Calls `add` for each part that the user or the cost model asks for, or once for the whole.
absl::Status AddInParts(const Node& node, ConvProblem problem, Lowering& lowering,
                        const AddPart& add);

// If the result, of this shape, is wanted with its channels in separate blocks as in NCHW32, writes
// each block in its place. Returns whether it did.
bool AddInChannelBlocks(const Node& node, ConvProblem problem, const Shape& shape,
                        Lowering& lowering, const std::function<void(ConvProblem)>& add);

// Such a convolution's output stage cannot take over an addition.
bool SplitsInputChannels(const Node& node, const Lowering& lowering);

// Marks the layers whose rows the user wants split. Fails if a forced split has met no layer.
absl::Status ForceRowSplits(const CodegenOptions& options, Program& program);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_SPLIT_H_
