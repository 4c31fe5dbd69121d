load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "import",
    hdrs = ["import.h"],
    visibility = [
        "//compiler/driver:__pkg__",
        "//compiler/import:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//compiler/ir"],
)
