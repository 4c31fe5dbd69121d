load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "program",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//codegen:__subpackages__"],
    deps = [
        "//compiler/ir",
        "@abseil-cpp//absl/strings",
    ],
)
