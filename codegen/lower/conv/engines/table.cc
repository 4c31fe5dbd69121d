// Every way to compute a sum of products. Selection, tuning and the report all start here.
#include "codegen/lower/conv/engines/engines.h"

namespace aotc::codegen {
namespace {

using enum Trait;
using P = Products;
using E = Epilogue;

constexpr Features kAnyCpu = 0;
constexpr EnumSet<E> kAnyEpilogue = {E::kFloat,        E::kInt8,    E::kSums,
                                     E::kDynamicRange, E::kGeneral, E::kFixedPoint};

// clang-format off
constexpr Engine kEngines[] = {
    // Inputs are broadcast, so there are no horizontal sums.
    {kAnyCpu, {P::kFloat, P::kInt8, P::kInt16}, kAnyEpilogue, {kConvolution, kResidual, kActivation, kTable, kPool, kRunTimeFilter}, ListGemm},
    // Up to four times fewer products, for stride 1.
    {kAnyCpu, {P::kFloat, P::kInt8}, {E::kFloat, E::kInt8}, {kConvolution, kResidual, kActivation}, ListWinograd},
    // Pixels go in the lanes, and zeros are not stored.
    {kAnyCpu, {P::kFloat}, {E::kFloat}, {kConvolution, kResidual}, ListSparse},
    // Inputs that a ReLU made zero are skipped.
    {kAnyCpu, {P::kFloat}, {E::kFloat}, {kConvolution, kResidual, kActivation}, ListRectified},
    // Where flash is short, weights that came in 4, 8 or 16 bits stay so.
    {kAnyCpu, {P::kFloat}, {E::kFloat}, {kConvolution, kDepthwise, kResidual}, ListWidening},
    // The window slides in registers.
    {kAnyCpu, {P::kFloat}, {E::kFloat}, {kDepthwise, kRunTimeFilter}, ListFloatDepthwise},
    // Rows are interleaved, so one dot product takes a column of taps.
    {kAnyCpu, {P::kInt8}, {E::kInt8}, {kDepthwise}, ListInt8Depthwise},
    // Neighbouring outputs share their loads, and nothing is staged.
    {kAnyCpu, {P::kFloat, P::kInt8}, {E::kFloat, E::kInt8}, {kDepthwise, kActivation, kTable}, ListDepthwiseTiles},
    // Products of 16 bits, which need no dot product.
    {kNeon, {P::kInt8}, {E::kInt8}, {kConvolution, kResidual, kRunTimeFilter}, ListNeonGemm},
    {kNeon, {P::kInt8}, {E::kInt8}, {kDepthwise, kRunTimeFilter}, ListNeonDepthwise},
    // For microcontrollers: a few pixels are gathered once, and all the weights stream past them.
    {kAnyCpu, {P::kInt8, P::kInt16}, kAnyEpilogue, {kConvolution, kResidual}, ListMicroGemm},
    {kAnyCpu, {P::kInt8, P::kInt16}, kAnyEpilogue, {kDepthwise}, ListMicroDepthwise},
    // Dual 16-bit multiplies.
    {kArmDsp, {P::kInt8}, {E::kInt8}, {kDepthwise, kRunTimeFilter}, ListDspDepthwise},
    // XNNPACK's microkernels for the target, from codegen/xnnpack/kernel_table.cc.
    {kAnyCpu, {P::kFloat, P::kHalf, P::kInt8}, {E::kFloat, E::kInt8}, {kConvolution, kXnnpack}, ListXnnpackGemm},
    {kAnyCpu, {P::kFloat, P::kHalf, P::kInt8}, {E::kFloat, E::kInt8}, {kDepthwise, kXnnpack}, ListXnnpackDepthwise},
    {kAnyCpu, {P::kInt8}, {E::kDynamicRange}, {kConvolution, kXnnpack}, ListXnnpackDynamicRange},
    // One product at a time, for whatever else there is. Only XNNPACK has fp16.
    {kAnyCpu, {P::kFloat, P::kInt8, P::kInt16, P::kOther}, kAnyEpilogue, {kConvolution, kDepthwise, kResidual, kActivation, kRunTimeFilter}, ListDirect},
};
// clang-format on

}  // namespace

absl::Span<const Engine> AllEngines() { return kEngines; }

}  // namespace aotc::codegen
