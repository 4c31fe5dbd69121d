// Each engine's variants, by the file that lists them. table.cc says where each applies.
#ifndef AOTC_CODEGEN_LOWER_CONV_ENGINES_ENGINES_H_
#define AOTC_CODEGEN_LOWER_CONV_ENGINES_ENGINES_H_

#include "codegen/lower/conv/engine.h"

namespace aotc::codegen {

ListVariants ListGemm;                                  // gemm.cc
ListVariants ListWinograd;                              // winograd.cc
ListVariants ListRectified;                             // rectified.cc
ListVariants ListSparse;                                // sparse.cc
ListVariants ListFloatDepthwise, ListInt8Depthwise;     // depthwise.cc
ListVariants ListDepthwiseTiles;                        // depthwise_tiles.cc
ListVariants ListWidening;                              // widening.cc
ListVariants ListDirect;                                // direct.cc
ListVariants ListNeonGemm, ListNeonDepthwise;           // neon.cc
ListVariants ListDspDepthwise;                          // micro/dsp_depthwise.cc
ListVariants ListMicroGemm;                             // micro/gemm.cc
ListVariants ListMicroDepthwise;                        // micro/depthwise.cc
ListVariants ListXnnpackGemm, ListXnnpackDynamicRange;  // xnnpack_gemm.cc
ListVariants ListXnnpackDepthwise;                      // xnnpack_depthwise.cc

// Tuning files tell a layer with a residual from one without.
inline std::string_view ResidualSuffix(const ConvProblem& problem) {
  return problem.residual ? "_add" : "";
}

}  // namespace aotc::codegen

#endif  // AOTC_CODEGEN_LOWER_CONV_ENGINES_ENGINES_H_
