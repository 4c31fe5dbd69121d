load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "ops",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["**/*.h"]),
    # Integer results are defined by separately rounded fp32 steps.
    copts = ["-ffp-contract=off"],
    visibility = [
        "//codegen:__subpackages__",
        "//compiler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/ir",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_test(
    name = "ops_test",
    size = "small",
    srcs = glob(["*_test.cc"]),
    deps = [
        ":ops",
        "//compiler/ir",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
