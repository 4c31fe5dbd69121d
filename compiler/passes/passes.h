// Every pass, by the file that defines it. pipeline.cc puts them in order.
#ifndef AOTC_COMPILER_PASSES_PASSES_H_
#define AOTC_COMPILER_PASSES_PASSES_H_

#include "compiler/passes/framework/rewriter.h"

namespace aotc {

// opt_in.cc
extern const Pass kNhwcInputs, kNhwcOutputs;
// qdq.cc
extern const Pass kFuseQdq;
// fake_quant.cc
extern const Pass kRemoveFakeQuant, kRemoveQuantDequant, kFuseFakeQuant;
// quantized.cc
extern const Pass kMakeSigned, kBuildLookups, kComputeInFloat, kMergeConverts;
// fold.cc
extern const Pass kFoldConstants, kRemoveEmptyTensors, kMergeDuplicates;
// movement.cc
extern const Pass kSimplifyReshapes, kSimplifyTransposes, kSimplifySlices, kSimplifyConcats,
    kSimplifyPads, kSimplifyBroadcasts, kSinkReshapes;
// arithmetic.cc
extern const Pass kRemoveIdentities, kSimplifyArithmetic, kMinMaxToClamp, kMergeReductions;
// layout.cc
extern const Pass kMoveTransposes, kSinkTransposes, kHoistTransposes, kHoistConverts;
// shuffles.cc
extern const Pass kFindShuffles, kSpellShuffles;
// activations.cc
extern const Pass kRecognizeGates, kRecognizePrelu, kRecognizeSoftmax;
// normalization.cc
extern const Pass kSimplifyNormalization;
// absorb.cc
extern const Pass kFuseClamp, kFoldPad, kRecognizeDilation;
// affine.cc
extern const Pass kFoldOutputAffine, kFoldInputAffine, kMakeGammaPositive, kMulAddToDepthwise;
// respell.cc
extern const Pass kRespellConvolutions, kRespellMatMuls;
// dead_channels.cc
extern const Pass kRemoveDeadChannels;
// combine.cc
extern const Pass kCombineParallel;
// upsampling.cc
extern const Pass kConvolveBeforeResize;
// pooling.cc
extern const Pass kPoolFirst;
// bottleneck.cc
extern const Pass kSplitBottleneck;
// integers.cc
extern const Pass kComputeInIntegers;
// tables.cc
extern const Pass kNarrowTables;
// spectra.cc
extern const Pass kRecognizeFrames, kRecognizeFilterBanks;
// long_axis.cc
extern const Pass kTurnWideImages;
// into_loops.cc
extern const Pass kProjectInLoops;
// precision.cc
extern const Pass kComputeInFp16;
// fusion.cc
extern const Pass kFuseResidual, kFusePool, kFuseActivation, kFuseElementwise;

// Null if the pipeline has no such pass.
const Pass* FindPass(std::string_view name);

}  // namespace aotc

#endif  // AOTC_COMPILER_PASSES_PASSES_H_
