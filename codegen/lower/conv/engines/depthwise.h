// What the depthwise engines share.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_DEPTHWISE_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_DEPTHWISE_H_

#include <cstdint>
#include <vector>

#include "codegen/lower/conv/packer.h"

namespace aotc::codegen {

ConvProblem Turned(ConvProblem problem);  // Rows become columns.
// The kernels work along rows, so a long sequence held in one column is turned on its side.
ConvProblem AlongRows(ConvProblem problem);

// Weights less their zero point need 9 bits, so each pass of a dot product takes what fits in 8.
int64_t PassesFor(const ConvProblem& problem);

// What one lane of a kernel's sums is for.
struct DepthwiseLane {
  int64_t channel;
  int64_t first_row = 0;  // Of its window, among the rows that the kernel reads.
};

// With a channel for each lane. Terms run over `depth` rows, then columns, planes and passes. Two
// rows deep, integer terms may be `wide`: int16, in one pass.
Panels LanePanels(const ConvProblem& problem, const std::vector<DepthwiseLane>& lanes,
                  int64_t depth, int64_t planes, int32_t staging_offset, bool wide = false);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_DEPTHWISE_H_
