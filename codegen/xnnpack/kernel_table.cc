#include "codegen/xnnpack/kernel_table.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace aotc {
namespace {

constexpr Features kAny = 0;
constexpr Features kAnyNeon = kAarch32 | kAarch64 | kNeonDot | kNeonI8mm | kFp16;
constexpr XnnpackNeeds kA53 = {kAarch64, &kCortexA53};
constexpr XnnpackNeeds kA55 = {kNeonDot, &kCortexA55};
constexpr XnnpackNeeds kA76 = {kNeonDot, &kCortexA76};

// Within a family, the better kernel comes first. Scalar kernels that round are "fmagic": they
// clamp between scaling and rounding, so no compiler can fuse the two.
// clang-format off
constexpr XnnpackKernel kKernels[] = {
    {"f32-igemm", kAvx512, "7x32-minmax-avx512f-broadcast", "7x32__avx512f_broadcast", 7, 32},
    {"f32-igemm", kAvx512, "8x32-minmax-avx512f-broadcast", "8x32__avx512f_broadcast", 8, 32},
    {"f32-igemm", kAvx512, "8x16-minmax-avx512f-broadcast", "8x16__avx512f_broadcast", 8, 16},
    {"f32-igemm", kAvx512, "1x32-minmax-avx512f-broadcast", "1x32__avx512f_broadcast", 1, 32},
    {"f32-igemm", kAvx2, "6x16-minmax-fma3-broadcast", "6x16__fma3_broadcast", 6, 16},
    {"f32-igemm", kAvx2, "4x16-minmax-fma3-broadcast", "4x16__fma3_broadcast", 4, 16},
    {"f32-igemm", kAvx2, "8x8-minmax-fma3-broadcast", "8x8__fma3_broadcast", 8, 8},
    {"f32-igemm", kAvx2, "1x16-minmax-fma3-broadcast", "1x16__fma3_broadcast", 1, 16},
    {"f32-igemm", kSse2, "4x8-minmax-sse-load1", "4x8__sse_load1", 4, 8},
    {"f32-igemm", kSse2, "1x8-minmax-sse-load1", "1x8__sse_load1", 1, 8},
    {"f32-igemm", kA53, "6x8-minmax-asm-aarch64-neonfma-cortex-a53-prfm", "6x8__asm_aarch64_neonfma_cortex_a53_prfm", 6, 8},
    {"f32-igemm", kA53, "1x8-minmax-asm-aarch64-neonfma-cortex-a53-prfm", "1x8__asm_aarch64_neonfma_cortex_a53_prfm", 1, 8},
    {"f32-igemm", kA55, "6x8-minmax-asm-aarch64-neonfma-cortex-a55", "6x8__asm_aarch64_neonfma_cortex_a55", 6, 8},
    {"f32-igemm", kA55, "1x8-minmax-asm-aarch64-neonfma-cortex-a53", "1x8__asm_aarch64_neonfma_cortex_a53", 1, 8},
    {"f32-igemm", kA76, "6x8-minmax-asm-aarch64-neonfma-cortex-a75", "6x8__asm_aarch64_neonfma_cortex_a75", 6, 8},
    {"f32-igemm", kA76, "4x8-minmax-asm-aarch64-neonfma-cortex-a75", "4x8__asm_aarch64_neonfma_cortex_a75", 4, 8},
    {"f32-igemm", kAarch64, "6x8-minmax-asm-aarch64-neonfma-cortex-a75-prfm", "6x8__asm_aarch64_neonfma_cortex_a75_prfm", 6, 8},
    {"f32-igemm", kAarch64, "1x8-minmax-asm-aarch64-neonfma-cortex-a75-prfm", "1x8__asm_aarch64_neonfma_cortex_a75_prfm", 1, 8},
    {"f32-igemm", kAarch32, "4x8-minmax-asm-aarch32-neon-cortex-a7", "4x8__asm_aarch32_neon_cortex_a7", 4, 8},
    {"f32-igemm", kAarch32, "1x8-minmax-asm-aarch32-neon-cortex-a53-prfm", "1x8__asm_aarch32_neon_cortex_a53_prfm", 1, 8},
    {"f32-igemm", kAny, "4x4-minmax-scalar", "4x4__scalar", 4, 4},
    {"f32-igemm", kAny, "1x4-minmax-scalar", "1x4__scalar", 1, 4},

    {"qs8-qc8w-igemm", kAvx512Vnni, "7x16c8-minmax-avx512vnni-prfm", "7x16c8__avx512vnni_prfm", 7, 16, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx512Vnni, "8x16c8-minmax-avx512vnni", "8x16c8__avx512vnni", 8, 16, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx512Vnni, "8x16c4-minmax-avx512vnni", "8x16c4__avx512vnni", 8, 16, 4, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx512Vnni, "1x16c8-minmax-avx512vnni-prfm", "1x16c8__avx512vnni_prfm", 1, 16, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx512, "7x16c8-minmax-fp32-avx512skx-prfm", "7x16c8__avx512skx_prfm", 7, 16, 8},
    {"qs8-qc8w-igemm", kAvx512, "1x16c8-minmax-fp32-avx512skx-prfm", "1x16c8__avx512skx_prfm", 1, 16, 8},
    {"qs8-qc8w-igemm", kAvxVnni, "5x8c8-minmax-fp32-avxvnni-prfm", "5x8c8__avxvnni_prfm", 5, 8, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvxVnni, "1x8c8-minmax-fp32-avxvnni-prfm", "1x8c8__avxvnni_prfm", 1, 8, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx2, "3x8c8-minmax-fp32-avx2", "3x8c8__avx2", 3, 8, 8},
    {"qs8-qc8w-igemm", kAvx2, "1x8c8-minmax-fp32-avx2", "1x8c8__avx2", 1, 8, 8},
    {"qs8-qc8w-igemm", kSse2, "3x4c8-minmax-fp32-sse2-ld64", "3x4c8__sse2_ld64", 3, 4, 8},
    {"qs8-qc8w-igemm", kSse2, "1x4c8-minmax-fp32-sse2-ld64", "1x4c8__sse2_ld64", 1, 4, 8},
    {"qs8-qc8w-igemm", kNeonI8mm, "4x16c8-minmax-fp32-neoni8mm", "4x16c8__neoni8mm", 4, 16, 8, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kNeonI8mm, "1x16c8-minmax-fp32-neoni8mm", "1x16c8__neoni8mm", 1, 16, 8, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kA55, "4x16c4-minmax-fp32-asm-aarch64-neondot-cortex-a55", "4x16c4__asm_aarch64_neondot_cortex_a55", 4, 16, 4, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kNeonDot, "4x16c4-minmax-fp32-asm-aarch64-neondot-ld128", "4x16c4__asm_aarch64_neondot_ld128", 4, 16, 4, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kNeonDot, "1x16c4-minmax-fp32-neondot", "1x16c4__neondot", 1, 16, 4, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kA53, "4x16-minmax-fp32-asm-aarch64-neon-mlal-lane-cortex-a53-prfm", "4x16__asm_aarch64_neon_mlal_lane_cortex_a53_prfm", 4, 16, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kA53, "1x8c8-minmax-fp32-asm-aarch64-neon-mlal-cortex-a53-prfm", "1x8c8__asm_aarch64_neon_mlal_cortex_a53_prfm", 1, 8, 8, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kAarch64, "2x8c8-minmax-fp32-asm-aarch64-neon-mlal-prfm", "2x8c8__asm_aarch64_neon_mlal_prfm", 2, 8, 8, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kAarch64, "1x8c8-minmax-fp32-asm-aarch64-neon-mlal-prfm", "1x8c8__asm_aarch64_neon_mlal_prfm", 1, 8, 8, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kAarch64, "4x16-minmax-fp32-asm-aarch64-neon-mlal-lane-ld64", "4x16__asm_aarch64_neon_mlal_lane_ld64", 4, 16, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kAarch64, "1x16-minmax-fp32-neonv8-mlal-lane", "1x16__neonv8_mlal_lane", 1, 16, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-igemm", kAarch32, "4x8-minmax-fp32-asm-aarch32-neon-mlal-lane-cortex-a7-prfm", "4x8__asm_aarch32_neon_mlal_lane_cortex_a7_prfm", 4, 8, 1, 1, "XnnNeonParams"},
    {"qs8-qc8w-igemm", kAarch32, "1x8-minmax-fp32-asm-aarch32-neon-mlal-lane-cortex-a7", "1x8__asm_aarch32_neon_mlal_lane_cortex_a7", 1, 8, 1, 1, "XnnNeonParams"},
    {"qs8-qc8w-igemm", kArmDsp, "2x2c4-minmax-fp32-armsimd32", "2x2c4__armsimd32", 2, 2, 4, 1, "XnnSimd32Params"},
    {"qs8-qc8w-igemm", kArmDsp, "1x2c4-minmax-fp32-armsimd32", "1x2c4__armsimd32", 1, 2, 4, 1, "XnnSimd32Params"},
    {"qs8-qc8w-igemm", kAny, "2x2-minmax-fp32-scalar-fmagic", "2x2__scalar_fmagic", 2, 2},
    {"qs8-qc8w-igemm", kAny, "1x2-minmax-fp32-scalar-fmagic", "1x2__scalar_fmagic", 1, 2},

    {"qd8-f32-qc8w-gemm", kAvx512Vnni, "10x16c8-minmax-avx512vnni-prfm", "10x16c8__avx512vnni_prfm", 10, 16, 8},
    {"qd8-f32-qc8w-gemm", kAvx512Vnni, "1x16c8-minmax-avx512vnni-prfm", "1x16c8__avx512vnni_prfm", 1, 16, 8},
    {"qd8-f32-qc8w-gemm", kAvx512, "8x16c8-minmax-avx512skx-prfm", "8x16c8__avx512skx_prfm", 8, 16, 8},
    {"qd8-f32-qc8w-gemm", kAvx512, "1x16c8-minmax-avx512skx-prfm", "1x16c8__avx512skx_prfm", 1, 16, 8},
    {"qd8-f32-qc8w-gemm", kAvxVnni, "5x8c8-minmax-avxvnni-prfm", "5x8c8__avxvnni_prfm", 5, 8, 8},
    {"qd8-f32-qc8w-gemm", kAvxVnni, "1x8c8-minmax-avxvnni-prfm", "1x8c8__avxvnni_prfm", 1, 8, 8},
    {"qd8-f32-qc8w-gemm", kAvx2, "4x8c8-minmax-avx2", "4x8c8__avx2", 4, 8, 8},
    {"qd8-f32-qc8w-gemm", kAvx2, "1x8c8-minmax-avx2", "1x8c8__avx2", 1, 8, 8},
    {"qd8-f32-qc8w-gemm", kSse2, "4x4c8-minmax-sse2-ld64", "4x4c8__sse2_ld64", 4, 4, 8},
    {"qd8-f32-qc8w-gemm", kSse2, "1x4c8-minmax-sse2-ld64", "1x4c8__sse2_ld64", 1, 4, 8},
    {"qd8-f32-qc8w-gemm", kNeonI8mm, "4x16c8-minmax-neoni8mm", "4x16c8__neoni8mm", 4, 16, 8},
    {"qd8-f32-qc8w-gemm", kNeonI8mm, "1x16c8-minmax-neoni8mm", "1x16c8__neoni8mm", 1, 16, 8},
    {"qd8-f32-qc8w-gemm", kA55, "4x16c4-minmax-asm-aarch64-neondot-cortex-a55", "4x16c4__asm_aarch64_neondot_cortex_a55", 4, 16, 4},
    {"qd8-f32-qc8w-gemm", kNeonDot, "4x16c4-minmax-asm-aarch64-neondot-ld128", "4x16c4__asm_aarch64_neondot_ld128", 4, 16, 4},
    {"qd8-f32-qc8w-gemm", kNeonDot, "1x16c4-minmax-neondot", "1x16c4__neondot", 1, 16, 4},
    {"qd8-f32-qc8w-gemm", kNeon, "2x8c2s4-minmax-neon-mlal", "2x8c2s4__neon_mlal", 2, 8, 2, 4},
    {"qd8-f32-qc8w-gemm", kNeon, "1x8c2s4-minmax-neon-mlal", "1x8c2s4__neon_mlal", 1, 8, 2, 4},
    {"qd8-f32-qc8w-gemm", kNeon, "4x8-minmax-neon-mlal-lane", "4x8__neon_mlal_lane", 4, 8},
    {"qd8-f32-qc8w-gemm", kNeon, "1x16-minmax-neon-mlal-lane", "1x16__neon_mlal_lane", 1, 16},
    {"qd8-f32-qc8w-gemm", kAny, "2x2-minmax-scalar", "2x2__scalar", 2, 2},
    {"qd8-f32-qc8w-gemm", kAny, "1x4-minmax-scalar", "1x4__scalar", 1, 4},

    {"f16-igemm", {kFp16, &kCortexA55}, "6x16-minmax-asm-aarch64-neonfp16arith-cortex-a55", "6x16__asm_aarch64_neonfp16arith_cortex_a55", 6, 16},
    {"f16-igemm", kFp16, "6x16-minmax-asm-aarch64-neonfp16arith-cortex-a75", "6x16__asm_aarch64_neonfp16arith_cortex_a75", 6, 16},
    {"f16-igemm", kFp16, "1x16-minmax-asm-aarch64-neonfp16arith-ld64", "1x16__asm_aarch64_neonfp16arith_ld64", 1, 16},
    {"f16-dwconv", kFp16, "9p16c-minmax-neonfp16arith", "9p16c__neonfp16arith", 9, 16},
    {"f16-dwconv", kFp16, "25p8c-minmax-neonfp16arith-acc2", "25p8c__neonfp16arith_acc2", 25, 8},
    {"f32-f16-vcvt", kFp16, "neonfp16-u16", "_neonfp16_u16"},
    {"f16-f32-vcvt", kFp16, "neonfp16-u16", "_neonfp16_u16"},

    {"f32-dwconv", kAvx512, "9p16c-minmax-avx512f", "9p16c__avx512f", 9, 16},
    {"f32-dwconv", kAvx512, "25p16c-minmax-avx512f", "25p16c__avx512f", 25, 16},
    {"f32-dwconv", kAvx2, "9p16c-minmax-fma3", "9p16c__fma3", 9, 16},
    {"f32-dwconv", kAvx2, "25p8c-minmax-fma3", "25p8c__fma3", 25, 8},
    {"f32-dwconv", kSse2, "9p8c-minmax-sse", "9p8c__sse", 9, 8},
    {"f32-dwconv", kSse2, "25p8c-minmax-sse", "25p8c__sse", 25, 8},
    {"f32-dwconv", kAarch64, "9p8c-minmax-neonfma", "9p8c__neonfma", 9, 8},
    {"f32-dwconv", kAarch64, "25p8c-minmax-neonfma-acc2", "25p8c__neonfma_acc2", 25, 8},
    {"f32-dwconv", kNeon, "9p8c-minmax-neon", "9p8c__neon", 9, 8},
    {"f32-dwconv", kNeon, "25p8c-minmax-neon-acc2", "25p8c__neon_acc2", 25, 8},
    {"f32-dwconv", kAny, "9p1c-minmax-scalar-acc2", "9p1c__scalar_acc2", 9, 1},
    {"f32-dwconv", kAny, "25p1c-minmax-scalar-acc2", "25p1c__scalar_acc2", 25, 1},

    {"qs8-qc8w-dwconv", kAvx512, "9p32c-minmax-fp32-avx512skx-mul32", "9p32c__avx512skx_mul32", 9, 32},
    {"qs8-qc8w-dwconv", kAvx512, "9p16c-minmax-fp32-avx512skx-mul32", "9p16c__avx512skx_mul32", 9, 16},
    {"qs8-qc8w-dwconv", kAvx512, "25p32c-minmax-fp32-avx512skx-mul32", "25p32c__avx512skx_mul32", 25, 32},
    {"qs8-qc8w-dwconv", kAvx2, "9p16c-minmax-fp32-avx2-mul32", "9p16c__avx2_mul32", 9, 16},
    {"qs8-qc8w-dwconv", kAvx2, "25p16c-minmax-fp32-avx2-mul32", "25p16c__avx2_mul32", 25, 16},
    {"qs8-qc8w-dwconv", kSse2, "9p8c-minmax-fp32-sse2-mul16", "9p8c__sse2_mul16", 9, 8},
    {"qs8-qc8w-dwconv", kSse2, "25p8c-minmax-fp32-sse2-mul16", "25p8c__sse2_mul16", 25, 8},
    {"qs8-qc8w-dwconv", kAarch64, "9p16c-minmax-fp32-neonv8-mla8-ld64", "9p16c__neonv8_mla8_ld64", 9, 16, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-dwconv", kAarch64, "9p16c-minmax-fp32-neonv8-mul8-ld64", "9p16c__neonv8_mul8_ld64", 9, 16, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-dwconv", kAarch64, "25p16c-minmax-fp32-neonv8-mla8-ld64", "25p16c__neonv8_mla8_ld64", 25, 16, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-dwconv", kAarch64, "25p8c-minmax-fp32-neonv8-mul8-ld64", "25p8c__neonv8_mul8_ld64", 25, 8, 1, 1, "XnnNeonV8Params"},
    {"qs8-qc8w-dwconv", kAarch32, "9p16c-minmax-fp32-neon-mla8-ld64", "9p16c__neon_mla8_ld64", 9, 16, 1, 1, "XnnNeonParams"},
    {"qs8-qc8w-dwconv", kAarch32, "9p16c-minmax-fp32-neon-mul8-ld64", "9p16c__neon_mul8_ld64", 9, 16, 1, 1, "XnnNeonParams"},
    {"qs8-qc8w-dwconv", kAarch32, "25p8c-minmax-fp32-neon-mla8-ld64", "25p8c__neon_mla8_ld64", 25, 8, 1, 1, "XnnNeonParams"},
    {"qs8-qc8w-dwconv", kAarch32, "25p8c-minmax-fp32-neon-mul8-ld64", "25p8c__neon_mul8_ld64", 25, 8, 1, 1, "XnnNeonParams"},
    {"qs8-qc8w-dwconv", kAny, "9p1c-minmax-fp32-scalar-fmagic", "9p1c__scalar_fmagic", 9, 1},
    {"qs8-qc8w-dwconv", kAny, "25p1c-minmax-fp32-scalar-fmagic", "25p1c__scalar_fmagic", 25, 1},

    {"qs8-vadd", kAvx512, "minmax-avx512skx-mul32-ld128-u16", "_avx512skx_mul32_ld128_u16"},
    {"qs8-vadd", kAvx2, "minmax-avx2-mul32-ld64-u16", "_avx2_mul32_ld64_u16"},
    {"qs8-vadd", kSse2, "minmax-sse2-mul16-ld64-u8", "_sse2_mul16_ld64_u8"},
    {"qs8-vadd", kAarch64, "minmax-neon-ld64-u32", "_neon_ld64_u32"},
    {"qs8-vadd", kNeon, "minmax-neon-ld64-u16", "_neon_ld64_u16"},
    {"qs8-vadd", kAny, "minmax-scalar-u4", "_scalar_u4"},

#define AOTC_FLOAT_BINARY(family)                    \
    {family, kAvx512, "avx512f-u32", "_avx512f_u32"}, \
    {family, kAvx2, "avx-u16", "_avx_u16"},           \
    {family, kSse2, "sse-u8", "_sse_u8"},             \
    {family, kNeon, "neon-u8", "_neon_u8"},           \
    {family, kAny, "scalar-u8", "_scalar_u8"}
    AOTC_FLOAT_BINARY("f32-vadd"),
    AOTC_FLOAT_BINARY("f32-vsub"),
    AOTC_FLOAT_BINARY("f32-vmul"),
    AOTC_FLOAT_BINARY("f32-vsqrdiff"),
#undef AOTC_FLOAT_BINARY

#define AOTC_FLOAT_UNARY(family)                 \
    {family, kAvx512, "avx512f", "_avx512f_u16"}, \
    {family, kAvx2, "avx", "_avx_u16"},           \
    {family, kSse2, "sse2", "_sse2_u8"},          \
    {family, kNeon, "neon", "_neon_u8"},              \
    {family, kAny, "scalar", "_scalar_u4"}
    AOTC_FLOAT_UNARY("f32-vabs"),
    AOTC_FLOAT_UNARY("f32-vneg"),
    AOTC_FLOAT_UNARY("f32-vsqr"),
#undef AOTC_FLOAT_UNARY

    {"f32-vhswish", kAvx512, "avx512f-u16", "_avx512f_u16"},
    {"f32-vhswish", kAvx2, "fma3-u16", "_fma3_u16"},
    {"f32-vhswish", kSse2, "sse-u8", "_sse_u8"},
    {"f32-vhswish", kNeon, "neon-u16", "_neon_u16"},
    {"f32-vhswish", kAny, "scalar-u4", "_scalar_u4"},
    {"f32-vlrelu", kAvx512, "avx512f-u16", "_avx512f_u16"},
    {"f32-vlrelu", kAvx2, "avx-u16", "_avx_u16"},
    {"f32-vlrelu", kSse2, "sse-u8", "_sse_u8"},
    {"f32-vlrelu", kNeon, "neon-u8", "_neon_u8"},
    {"f32-vlrelu", kAny, "scalar-u4", "_scalar_u4"},
    {"f32-velu", kAvx512, "avx512f-rr1-p6-u32", "_avx512f_rr1_p6_u32"},
    {"f32-velu", kAvx2, "avx2-rr1-p6-u16", "_avx2_rr1_p6_u16"},
    {"f32-velu", kSse2, "sse2-rr2-p6-u8", "_sse2_rr2_p6_u8"},
    {"f32-velu", kAarch64, "neonfma-rr1-p6-u16", "_neonfma_rr1_p6_u16"},
    {"f32-velu", kNeon, "neon-rr2-p6-u8", "_neon_rr2_p6_u8"},
    {"f32-velu", kAny, "scalar-rr2-p6-u2", "_scalar_rr2_p6_u2"},
    // Its sigmoids for AVX-512 do not limit their argument, and give NaN for a huge one.
    {"f32-vsigmoid", kAvx2, "avx2-rr1-p5-div-u40", "_avx2_rr1_p5_div_u40"},
    {"f32-vsigmoid", kSse2, "sse2-rr2-p5-div-u8", "_sse2_rr2_p5_div_u8"},
    {"f32-vsigmoid", kAarch64, "aarch64-neonfma-rr1-p5-div-u16", "_aarch64_neonfma_rr1_p5_div_u16"},
    {"f32-vsigmoid", kNeon, "neon-rr2-p5-nr2recps-u8", "_neon_rr2_p5_nr2recps_u8"},
    {"f32-vsigmoid", kAny, "scalar-rr2-p5-div-u2", "_scalar_rr2_p5_div_u2"},
    {"f32-vtanh", kAvx512, "avx512f-rational-9-8-div", "_avx512f_rational_9_8_div_u16"},
    {"f32-vtanh", kAvx2, "avx-rational-9-8-div", "_avx_rational_9_8_div_u16"},
    {"f32-vtanh", kSse2, "sse2-rational-9-8-div", "_sse2_rational_9_8_div_u8"},
    {"f32-vtanh", kNeon, "neon-rational-9-8-div", "_neon_rational_9_8_div_u16"},
    {"f32-vtanh", kAny, "scalar-rational-9-8-div", "_scalar_rational_9_8_div_u1"},
    {"f32-vgelu", kAvx512, "avx512f-rational-12-10-div", "_avx512f_rational_12_10_div_u16"},
    {"f32-vgelu", kAvx2, "avx-rational-12-10-div", "_avx_rational_12_10_div_u16"},
    {"f32-vgelu", kSse2, "sse2-rational-12-10-div", "_sse2_rational_12_10_div_u8"},
    {"f32-vgelu", kNeon, "neon-rational-12-10-div", "_neon_rational_12_10_div_u8"},
    {"f32-vgelu", kAny, "scalar-rational-12-10-div", "_scalar_rational_12_10_div_u1"},
    {"f32-raddstoreexpminusmax", kAvx512, "avx512f-rr2-p5-u64-acc2", "_avx512f_rr2_p5_u64_acc2"},
    {"f32-raddstoreexpminusmax", kAvx2, "avx2-rr2-p5-u32-acc2", "_avx2_rr2_p5_u32_acc2"},
    {"f32-raddstoreexpminusmax", kSse2, "sse2-rr2-p5-u16-acc2", "_sse2_rr2_p5_u16_acc2"},
    {"f32-raddstoreexpminusmax", kAarch64, "neonfma-rr1-p5-u16-acc2", "_neonfma_rr1_p5_u16_acc2"},
    {"f32-raddstoreexpminusmax", kNeon, "neon-rr2-p5-u8-acc2", "_neon_rr2_p5_u8_acc2"},
    {"f32-raddstoreexpminusmax", kAny, "scalar-rr2-p5-u4-acc2", "_scalar_rr2_p5_u4_acc2"},

#define AOTC_QUANTIZE(family)                              \
    {family, kAvx512, "avx512skx-u128", "_avx512skx_u128"}, \
    {family, kAvx2, "avx2-u64", "_avx2_u64"},               \
    {family, kSse2, "sse2-u32", "_sse2_u32"},               \
    {family, kAarch64, "neonv8-u32", "_neonv8_u32"},  \
    {family, kNeon, "neon-u32", "_neon_u32"},         \
    {family, kAny, "scalar-fmagic-u4", "_scalar_fmagic_u4"}
    AOTC_QUANTIZE("f32-qs8-vcvt"),
    AOTC_QUANTIZE("f32-qu8-vcvt"),
#undef AOTC_QUANTIZE

#define AOTC_DEQUANTIZE(family)                          \
    {family, kAvx512, "avx512skx-u32", "_avx512skx_u32"}, \
    {family, kAvx2, "avx2-u16", "_avx2_u16"},             \
    {family, kSse2, "sse2-u32", "_sse2_u32"},             \
    {family, kNeon, "neon-u32", "_neon_u32"},         \
    {family, kAny, "scalar-u4", "_scalar_u4"}
    AOTC_DEQUANTIZE("qs8-f32-vcvt"),
    AOTC_DEQUANTIZE("qu8-f32-vcvt"),
#undef AOTC_DEQUANTIZE

    {"x8-lut", kAvx512, "avx512skx-vpshufb-u64", "_avx512skx_vpshufb_u64"},
    {"x8-lut", kAvx2, "avx2-u128", "_avx2_u128"},
    {"x8-lut", kAarch64, "aarch64-neon-tbx128x4-u64", "_aarch64_neon_tbx128x4_u64"},
    {"x8-lut", kAny, "scalar-u4", "_scalar_u4"},

    {"x8-transposec", kNeon, "16x16-reuse-dec-zip-neon", "_16x16_reuse_dec_zip_neon"},
    {"x8-transposec", kSse2, "16x16-reuse-mov-sse2", "_16x16_reuse_mov_sse2"},
    {"x16-transposec", kNeon, "8x8-reuse-dec-zip-neon", "_8x8_reuse_dec_zip_neon"},
    {"x16-transposec", kSse2, "8x8-reuse-multi-sse2", "_8x8_reuse_multi_sse2"},
    {"x32-transposec", kNeon, "4x4-reuse-dec-zip-neon", "_4x4_reuse_dec_zip_neon"},
    {"x32-transposec", kAvx2, "8x8-reuse-multi-avx", "_8x8_reuse_multi_avx"},
    {"x32-transposec", kSse2, "4x4-reuse-multi-sse2", "_4x4_reuse_multi_sse2"},
};
// clang-format on

// On NEON, each indirect kernel has a twin of the same name for one run of terms, which is quicker.
std::vector<XnnpackKernel> WithPlainTwins() {
  std::vector<XnnpackKernel> kernels(std::begin(kKernels), std::end(kKernels));
  for (const auto& [indirect, plain] : {std::pair("f32-igemm", "f32-gemm"),
                                        {"f16-igemm", "f16-gemm"},
                                        {"qs8-qc8w-igemm", "qs8-qc8w-gemm"}}) {
    for (const XnnpackKernel& kernel : kKernels) {
      if (kernel.family == indirect && (kernel.needs.features & kAnyNeon) != 0)
        kernels.emplace_back(kernel).family = plain;
    }
  }
  return kernels;
}

bool IsOneOf(std::string_view family, std::initializer_list<std::string_view> families) {
  return std::find(families.begin(), families.end(), family) != families.end();
}

bool IsFloatBinary(std::string_view family) {
  return IsOneOf(family, {"f32-vadd", "f32-vsub", "f32-vmul", "f32-vsqrdiff"});
}

bool IsConvolution(std::string_view family) {
  return absl::EndsWith(family, "gemm") || absl::EndsWith(family, "-dwconv");
}

}  // namespace

std::string XnnpackKernel::SourcePath() const {
  std::string_view folder = family;
  if (IsFloatBinary(family)) folder = "f32-vbinary";
  if (IsOneOf(family, {"f32-vabs", "f32-vneg", "f32-vsqr"})) folder = "f32-vunary";
  const bool handwritten =
      family == "f16-igemm" || (family == "f32-igemm" && absl::EndsWith(file, "cortex-a55"));
  return absl::StrCat("src/", folder, handwritten ? "/" : "/gen/", family, "-", file,
                      absl::StrContains(file, "-asm-") ? ".S" : ".c");
}

std::string XnnpackKernel::Symbol() const {
  const bool clamps = IsConvolution(family) || family == "qs8-vadd";
  return absl::StrCat("xnn_", absl::StrReplaceAll(family, {{"-", "_"}}), clamps ? "_minmax" : "",
                      absl::StartsWith(family, "qs8-qc8w") ? "_fp32" : "", "_ukernel_", symbol);
}

std::string_view XnnpackKernel::Signature() const {
  if (absl::EndsWith(family, "-igemm")) return "IgemmKernel";
  if (absl::StartsWith(family, "qd8-")) return "DynamicGemmKernel";
  if (absl::EndsWith(family, "-gemm")) return "GemmKernel";
  if (absl::EndsWith(family, "-dwconv")) return "DwconvKernel";
  if (absl::EndsWith(family, "-transposec")) return "TransposeKernel";
  if (family == "f32-raddstoreexpminusmax") return "ExpKernel";
  return IsFloatBinary(family) || family == "qs8-vadd" ? "BinaryKernel" : "UnaryKernel";
}

bool XnnpackKernel::AddsProductsInInt16() const {
  return absl::StrContains(file, "-mla8") ||
         (absl::StrContains(file, "-mlal") && !absl::StrContains(file, "-lane"));
}

absl::Span<const XnnpackKernel> AllXnnpackKernels() {
  static const std::vector<XnnpackKernel> kAll = WithPlainTwins();
  return kAll;
}

std::vector<const XnnpackKernel*> XnnpackKernels(std::string_view family, const Target& target) {
  std::vector<const XnnpackKernel*> found;
  for (const XnnpackKernel& kernel : AllXnnpackKernels()) {
    const auto [features, core] = kernel.needs;
    if (kernel.family == family && target.Has(features) && (!core || core == target.core)) {
      found.push_back(&kernel);
    }
  }
  return found;
}

const XnnpackKernel* FindXnnpackKernel(std::string_view family, const Target& target) {
  const std::vector<const XnnpackKernel*> found = XnnpackKernels(family, target);
  return found.empty() ? nullptr : found.front();
}

std::vector<std::string> AllXnnpackSourcePaths() {
  std::set<std::string> paths;
  for (const XnnpackKernel& kernel : AllXnnpackKernels()) paths.insert(kernel.SourcePath());
  return {paths.begin(), paths.end()};
}

}  // namespace aotc
