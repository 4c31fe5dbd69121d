#include "codegen/kernel_table.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"

namespace aotc {
namespace {

constexpr Features kAny = 0;

// Within a family, the better kernel comes first.
// clang-format off
constexpr XnnpackKernel kKernels[] = {
    // 5x16 is XNNPACK's choice for FMA3, but gcc 12 spills one of its accumulators.
    {"f32-igemm", kAvx512, "7x32-minmax-avx512f-broadcast", "7x32__avx512f_broadcast", 7, 32},
    {"f32-igemm", kAvx512, "1x32-minmax-avx512f-broadcast", "1x32__avx512f_broadcast", 1, 32},
    {"f32-igemm", kAvx2, "4x16-minmax-fma3-broadcast", "4x16__fma3_broadcast", 4, 16},
    {"f32-igemm", kAvx2, "1x16-minmax-fma3-broadcast", "1x16__fma3_broadcast", 1, 16},
    {"f32-igemm", kSse2, "4x8-minmax-sse-load1", "4x8__sse_load1", 4, 8},
    {"f32-igemm", kSse2, "1x8-minmax-sse-load1", "1x8__sse_load1", 1, 8},
    {"f32-igemm", kAny, "4x4-minmax-scalar", "4x4__scalar", 4, 4},
    {"f32-igemm", kAny, "1x4-minmax-scalar", "1x4__scalar", 1, 4},

    {"qs8-qc8w-igemm", kAvx512Vnni, "7x16c8-minmax-avx512vnni-prfm", "7x16c8__avx512vnni_prfm", 7, 16, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx512Vnni, "1x16c8-minmax-avx512vnni-prfm", "1x16c8__avx512vnni_prfm", 1, 16, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx512, "7x16c8-minmax-fp32-avx512skx-prfm", "7x16c8__avx512skx_prfm", 7, 16, 8},
    {"qs8-qc8w-igemm", kAvx512, "1x16c8-minmax-fp32-avx512skx-prfm", "1x16c8__avx512skx_prfm", 1, 16, 8},
    {"qs8-qc8w-igemm", kAvxVnni, "5x8c8-minmax-fp32-avxvnni-prfm", "5x8c8__avxvnni_prfm", 5, 8, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvxVnni, "1x8c8-minmax-fp32-avxvnni-prfm", "1x8c8__avxvnni_prfm", 1, 8, 8, 1, "XnnScalarParams", true},
    {"qs8-qc8w-igemm", kAvx2, "3x8c8-minmax-fp32-avx2", "3x8c8__avx2", 3, 8, 8},
    {"qs8-qc8w-igemm", kAvx2, "1x8c8-minmax-fp32-avx2", "1x8c8__avx2", 1, 8, 8},
    {"qs8-qc8w-igemm", kSse2, "3x4c8-minmax-fp32-sse2-ld64", "3x4c8__sse2_ld64", 3, 4, 8},
    {"qs8-qc8w-igemm", kSse2, "1x4c8-minmax-fp32-sse2-ld64", "1x4c8__sse2_ld64", 1, 4, 8},
    {"qs8-qc8w-igemm", kAny, "2x2-minmax-fp32-scalar-imagic", "2x2__scalar_imagic", 2, 2},
    {"qs8-qc8w-igemm", kAny, "1x2-minmax-fp32-scalar-imagic", "1x2__scalar_imagic", 1, 2},

    {"f32-dwconv", kAvx512, "9p16c-minmax-avx512f", "9p16c__avx512f", 9, 16},
    {"f32-dwconv", kAvx512, "25p16c-minmax-avx512f", "25p16c__avx512f", 25, 16},
    {"f32-dwconv", kAvx2, "9p16c-minmax-fma3", "9p16c__fma3", 9, 16},
    {"f32-dwconv", kAvx2, "25p8c-minmax-fma3", "25p8c__fma3", 25, 8},
    {"f32-dwconv", kSse2, "9p8c-minmax-sse", "9p8c__sse", 9, 8},
    {"f32-dwconv", kSse2, "25p8c-minmax-sse", "25p8c__sse", 25, 8},
    {"f32-dwconv", kAny, "9p1c-minmax-scalar-acc2", "9p1c__scalar_acc2", 9, 1},
    {"f32-dwconv", kAny, "25p1c-minmax-scalar-acc2", "25p1c__scalar_acc2", 25, 1},

    {"qs8-qc8w-dwconv", kAvx512, "9p32c-minmax-fp32-avx512skx-mul32", "9p32c__avx512skx_mul32", 9, 32},
    {"qs8-qc8w-dwconv", kAvx512, "25p32c-minmax-fp32-avx512skx-mul32", "25p32c__avx512skx_mul32", 25, 32},
    {"qs8-qc8w-dwconv", kAvx2, "9p16c-minmax-fp32-avx2-mul32", "9p16c__avx2_mul32", 9, 16},
    {"qs8-qc8w-dwconv", kAvx2, "25p16c-minmax-fp32-avx2-mul32", "25p16c__avx2_mul32", 25, 16},
    {"qs8-qc8w-dwconv", kSse2, "9p8c-minmax-fp32-sse2-mul16", "9p8c__sse2_mul16", 9, 8},
    {"qs8-qc8w-dwconv", kSse2, "25p8c-minmax-fp32-sse2-mul16", "25p8c__sse2_mul16", 25, 8},
    {"qs8-qc8w-dwconv", kAny, "9p1c-minmax-fp32-scalar-fmagic", "9p1c__scalar_fmagic", 9, 1},
    {"qs8-qc8w-dwconv", kAny, "25p1c-minmax-fp32-scalar-fmagic", "25p1c__scalar_fmagic", 25, 1},

    {"qs8-vadd", kAvx512, "minmax-avx512skx-mul32-ld128-u16", "_avx512skx_mul32_ld128_u16"},
    {"qs8-vadd", kAvx2, "minmax-avx2-mul32-ld64-u16", "_avx2_mul32_ld64_u16"},
    {"qs8-vadd", kSse2, "minmax-sse2-mul16-ld64-u8", "_sse2_mul16_ld64_u8"},
    {"qs8-vadd", kAny, "minmax-scalar-u4", "_scalar_u4"},

#define AOTC_FLOAT_BINARY(family)                    \
    {family, kAvx512, "avx512f-u32", "_avx512f_u32"}, \
    {family, kAvx2, "avx-u16", "_avx_u16"},           \
    {family, kSse2, "sse-u8", "_sse_u8"},             \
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
    {family, kAny, "scalar", "_scalar_u4"}
    AOTC_FLOAT_UNARY("f32-vabs"),
    AOTC_FLOAT_UNARY("f32-vneg"),
    AOTC_FLOAT_UNARY("f32-vsqr"),
#undef AOTC_FLOAT_UNARY

    {"f32-vhswish", kAvx512, "avx512f-u16", "_avx512f_u16"},
    {"f32-vhswish", kAvx2, "fma3-u16", "_fma3_u16"},
    {"f32-vhswish", kSse2, "sse-u8", "_sse_u8"},
    {"f32-vhswish", kAny, "scalar-u4", "_scalar_u4"},
    {"f32-vlrelu", kAvx512, "avx512f-u16", "_avx512f_u16"},
    {"f32-vlrelu", kAvx2, "avx-u16", "_avx_u16"},
    {"f32-vlrelu", kSse2, "sse-u8", "_sse_u8"},
    {"f32-vlrelu", kAny, "scalar-u4", "_scalar_u4"},
    {"f32-velu", kAvx512, "avx512f-rr1-p6-u32", "_avx512f_rr1_p6_u32"},
    {"f32-velu", kAvx2, "avx2-rr1-p6-u16", "_avx2_rr1_p6_u16"},
    {"f32-velu", kSse2, "sse2-rr2-p6-u8", "_sse2_rr2_p6_u8"},
    {"f32-velu", kAny, "scalar-rr2-p6-u2", "_scalar_rr2_p6_u2"},
    {"f32-vsigmoid", kAvx512, "avx512f-rr2-lut32-p2-perm2-scalef-div-u64", "_avx512f_rr2_lut32_p2_perm2_scalef_div_u64"},
    {"f32-vsigmoid", kAvx2, "avx2-rr1-p5-div-u40", "_avx2_rr1_p5_div_u40"},
    {"f32-vsigmoid", kSse2, "sse2-rr2-p5-div-u8", "_sse2_rr2_p5_div_u8"},
    {"f32-vsigmoid", kAny, "scalar-rr2-p5-div-u2", "_scalar_rr2_p5_div_u2"},
    {"f32-vtanh", kAvx512, "avx512f-rational-9-8-div", "_avx512f_rational_9_8_div_u16"},
    {"f32-vtanh", kAvx2, "fma3-rational-9-8-div", "_fma3_rational_9_8_div_u16"},
    {"f32-vtanh", kSse2, "sse2-rational-9-8-div", "_sse2_rational_9_8_div_u8"},
    {"f32-vtanh", kAny, "scalar-rational-9-8-div", "_scalar_rational_9_8_div_u1"},
    {"f32-vgelu", kAvx512, "avx512f-rational-12-10-div", "_avx512f_rational_12_10_div_u16"},
    {"f32-vgelu", kAvx2, "fma3-rational-12-10-div", "_fma3_rational_12_10_div_u16"},
    {"f32-vgelu", kSse2, "sse2-rational-12-10-div", "_sse2_rational_12_10_div_u8"},
    {"f32-vgelu", kAny, "scalar-rational-12-10-div", "_scalar_rational_12_10_div_u1"},
    {"f32-raddstoreexpminusmax", kAvx512, "avx512f-rr2-p5-u64-acc2", "_avx512f_rr2_p5_u64_acc2"},
    {"f32-raddstoreexpminusmax", kAvx2, "avx2-rr2-p5-u32-acc2", "_avx2_rr2_p5_u32_acc2"},
    {"f32-raddstoreexpminusmax", kSse2, "sse2-rr2-p5-u16-acc2", "_sse2_rr2_p5_u16_acc2"},
    {"f32-raddstoreexpminusmax", kAny, "scalar-rr2-p5-u4-acc2", "_scalar_rr2_p5_u4_acc2"},

#define AOTC_QUANTIZE(family)                              \
    {family, kAvx512, "avx512skx-u128", "_avx512skx_u128"}, \
    {family, kAvx2, "avx2-u64", "_avx2_u64"},               \
    {family, kSse2, "sse2-u32", "_sse2_u32"},               \
    {family, kAny, "scalar-imagic-u4", "_scalar_imagic_u4"}
    AOTC_QUANTIZE("f32-qs8-vcvt"),
    AOTC_QUANTIZE("f32-qu8-vcvt"),
#undef AOTC_QUANTIZE

#define AOTC_DEQUANTIZE(family)                          \
    {family, kAvx512, "avx512skx-u32", "_avx512skx_u32"}, \
    {family, kAvx2, "avx2-u16", "_avx2_u16"},             \
    {family, kSse2, "sse2-u32", "_sse2_u32"},             \
    {family, kAny, "scalar-u4", "_scalar_u4"}
    AOTC_DEQUANTIZE("qs8-f32-vcvt"),
    AOTC_DEQUANTIZE("qu8-f32-vcvt"),
#undef AOTC_DEQUANTIZE

    {"x8-lut", kAvx512, "avx512skx-vpshufb-u64", "_avx512skx_vpshufb_u64"},
    {"x8-lut", kAvx2, "avx2-u128", "_avx2_u128"},
    {"x8-lut", kAny, "scalar-u4", "_scalar_u4"},

    {"x8-transposec", kSse2, "16x16-reuse-mov-sse2", "_16x16_reuse_mov_sse2"},
    {"x16-transposec", kSse2, "8x8-reuse-multi-sse2", "_8x8_reuse_multi_sse2"},
    {"x32-transposec", kAvx2, "8x8-reuse-multi-avx", "_8x8_reuse_multi_avx"},
    {"x32-transposec", kSse2, "4x4-reuse-multi-sse2", "_4x4_reuse_multi_sse2"},
};
// clang-format on

bool IsOneOf(std::string_view family, std::initializer_list<std::string_view> families) {
  return std::find(families.begin(), families.end(), family) != families.end();
}

bool IsFloatBinary(std::string_view family) {
  return IsOneOf(family, {"f32-vadd", "f32-vsub", "f32-vmul", "f32-vsqrdiff"});
}

bool IsConvolution(std::string_view family) {
  return absl::EndsWith(family, "-igemm") || absl::EndsWith(family, "-dwconv");
}

}  // namespace

std::string XnnpackKernel::SourcePath() const {
  std::string_view folder = family;
  if (IsFloatBinary(family)) folder = "f32-vbinary";
  if (IsOneOf(family, {"f32-vabs", "f32-vneg", "f32-vsqr"})) folder = "f32-vunary";
  return absl::StrCat("src/", folder, "/gen/", family, "-", file,
                      absl::StrContains(file, "-asm-") ? ".S" : ".c");
}

std::string XnnpackKernel::Symbol() const {
  const bool clamps = IsConvolution(family) || family == "qs8-vadd";
  return absl::StrCat("xnn_", absl::StrReplaceAll(family, {{"-", "_"}}), clamps ? "_minmax" : "",
                      absl::StartsWith(family, "qs8-qc8w") ? "_fp32" : "", "_ukernel_", symbol);
}

std::string_view XnnpackKernel::Signature() const {
  if (absl::EndsWith(family, "-igemm")) return "IgemmKernel";
  if (absl::EndsWith(family, "-dwconv")) return "DwconvKernel";
  if (absl::EndsWith(family, "-transposec")) return "TransposeKernel";
  if (family == "f32-raddstoreexpminusmax") return "ExpKernel";
  return IsFloatBinary(family) || family == "qs8-vadd" ? "BinaryKernel" : "UnaryKernel";
}

absl::Span<const XnnpackKernel> AllXnnpackKernels() { return kKernels; }

std::vector<const XnnpackKernel*> XnnpackKernels(std::string_view family, const Target& target) {
  std::vector<const XnnpackKernel*> found;
  for (const XnnpackKernel& kernel : kKernels) {
    if (kernel.family == family && target.Has(kernel.needs)) found.push_back(&kernel);
  }
  return found;
}

const XnnpackKernel* FindXnnpackKernel(std::string_view family, const Target& target) {
  const std::vector<const XnnpackKernel*> found = XnnpackKernels(family, target);
  return found.empty() ? nullptr : found.front();
}

std::vector<std::string> AllXnnpackSourcePaths() {
  std::set<std::string> paths;
  for (const XnnpackKernel& kernel : kKernels) paths.insert(kernel.SourcePath());
  return {paths.begin(), paths.end()};
}

}  // namespace aotc
