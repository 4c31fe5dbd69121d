load("@rules_cc//cc:defs.bzl", "cc_library")

HEADERS = glob([
    "*.h",
    "simd/*.h",
])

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
        "base.h",
        "pack_filter.h",
    ],
    visibility = ["//codegen/lower:__pkg__"],
)
