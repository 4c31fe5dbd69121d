// Splits a convolution into layers that separate threads can run. Rows need no such help: the
// scheduler can share those of any layer.
#ifndef AOTC_CODEGEN_LOWER_CONV_SPLIT_H_
#define AOTC_CODEGEN_LOWER_CONV_SPLIT_H_

#include <functional>

#include "absl/status/status.h"
#include "codegen/lower/conv/problem.h"
#include "codegen/lower/core/lowering.h"

namespace aotc::codegen {

// Returns the layer for a convolution, or for a part of one.
using BuildPart = std::function<Layer(ConvProblem)>;

// Adds a layer for each part that the user or the cost model asks for, or one for the whole.
absl::Status AddInParts(const Node& node, ConvProblem problem, Lowering& lowering,
                        const BuildPart& build);

// If the result is wanted with its channels in separate blocks, as in NCHW32, writes each block in
// its place. Returns whether it did. The problem's output has only its shape yet.
bool AddInChannelBlocks(const Node& node, const ConvProblem& problem, Lowering& lowering,
                        const BuildPart& build);

// Such a convolution's epilogue cannot take over an addition.
bool SplitsInputChannels(const Node& node, const Lowering& lowering);

// Marks the layers whose rows the user wants split. Fails if a forced split has met no layer.
absl::Status ForceRowSplits(const CodegenOptions& options, Program& program);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_SPLIT_H_
