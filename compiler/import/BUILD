load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "import",
    hdrs = ["import.h"],
    visibility = [
        "//compiler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//compiler/ir"],
)
