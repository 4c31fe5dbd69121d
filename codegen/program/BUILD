load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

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
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_test(
    name = "view_test",
    size = "small",
    srcs = ["view_test.cc"],
    deps = [
        ":program",
        "@googletest//:gtest_main",
    ],
)
