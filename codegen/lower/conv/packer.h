// Lays filters out as panels, with runtime/kernels/conv/pack_filter.h.
#ifndef AOTC_CODEGEN_LOWER_CONV_PACKER_H_
#define AOTC_CODEGEN_LOWER_CONV_PACKER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "codegen/lower/conv/problem.h"

namespace aotc::codegen {

// What an engine wants of its panels.
struct PanelFormat {
  int64_t width;
  int64_t step = 1;        // Neighbouring terms that a channel holds.
  int64_t last_width = 0;  // If the last panel may be narrower.
  // Each run of this many terms is filled to a multiple of `fill`. By default, no run is.
  int64_t run = 1;
  int64_t fill = 1;
  std::vector<int64_t> order = {};  // In place of that: each term's index, or -1 for filler.
  int32_t filler = 0;
  bool widened = false;      // To int16, less the zero point.
  bool scales_last = false;  // The last header row follows the terms.
};

// What goes into panels.
struct Panels {
  Array filter;                // [matrices, channels, rows, cols, depth]
  std::vector<Array> headers;  // A value for each channel, or for each of every matrix.
  int32_t zero_point = 0;
  int32_t sum_factor = 0;  // See rt::PackParams.

  // With the headers that the problem's epilogue reads, for an engine that adds `staging_offset` to
  // each input.
  static Panels Of(const ConvProblem& problem, int32_t staging_offset);
};

int64_t PackedBytes(const ConvProblem& problem, const PanelFormat& format);

std::string PackConstant(const Panels& panels, const PanelFormat& format, Lowering& lowering);
// The bytes of every matrix in turn. It adds a layer unless all are constant.
View Pack(const Panels& panels, const PanelFormat& format, Lowering& lowering);

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_PACKER_H_
