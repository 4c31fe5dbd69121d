load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "eval",
    srcs = ["evaluator.cc"],
    hdrs = ["evaluator.h"],
    visibility = [
        "//codegen:__subpackages__",  # For its tests.
        "//compiler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/status:statusor",
    ],
)
