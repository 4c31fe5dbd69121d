load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "schedule",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//codegen:__subpackages__"],
    deps = [
        "//codegen:target",
        "//codegen/program",
        "//compiler/ir",
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/status:statusor",
    ],
)
