load("@rules_cc//cc:defs.bzl", "cc_library")

HEADERS = glob(["**/*.h"])

# The compiler carries these inside itself, and copies those that a model needs.
filegroup(
    name = "sources",
    srcs = HEADERS,
    visibility = ["//codegen/package:__pkg__"],
)

# The includer chooses a SIMD backend, so the headers do not all compile on their own.
cc_library(
    name = "runtime",
    textual_hdrs = HEADERS,
    visibility = [
        "//codegen:__subpackages__",
        "//tests:__subpackages__",
    ],
)

# The compiler packs constant filters with the code that packs the others at run time.
cc_library(
    name = "pack_filter",
    hdrs = [
        "core/base.h",
        "kernels/conv/pack_filter.h",
        "simd/lanes.h",
        "simd/one_lane.h",
        "simd/simd.h",
        "simd/words.h",
    ],
    textual_hdrs = ["simd/scalar.h"],  # Only simd.h includes what it needs.
    visibility = ["//codegen/lower:__pkg__"],
)

# Puts every header that x86 can compile before the compiler's warnings and the linter.
[cc_library(
    name = "headers_on_" + backend.lower(),
    srcs = ["all_headers.cc"],
    copts = flags + ["-includeruntime/" + header for header in glob(
        ["**/*.h"],
        exclude = left_out + [
            "kernels/arch/**",
            "simd/arm_dsp.h",
            "simd/helium.h",
            "simd/neon.h",
            "simd/one_lane.h",
            "simd/scalar.h",
            "simd/vector_types.h",
            "simd/x86.h",
            "core/prologue.h",
        ],
    )],
    local_defines = ["AOTC_SIMD_" + backend],
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = [":runtime"],
) for backend, flags, left_out in [
    (
        "SCALAR",
        [],
        [
            "kernels/elementwise/lookup.h",
            "kernels/conv/narrow_gemm.h",
            "pthreadpool_threads.h",
            "kernels/conv/sparse.h",
        ],
    ),
    (
        "AVX512_VNNI",
        ["-march=cascadelake"],
        ["pthreadpool_threads.h"],
    ),
]]
