load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

TEST_SUPPORT = [
    "random_program.*",
    "replay.*",
]

cc_library(
    name = "schedule",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"] + TEST_SUPPORT,
    ),
    hdrs = glob(
        ["*.h"],
        exclude = TEST_SUPPORT,
    ),
    visibility = ["//codegen:__subpackages__"],
    deps = [
        "//codegen:options",
        "//codegen/program",
        "//compiler/ir",
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_test(
    name = "schedule_test",
    size = "small",
    srcs = glob(["*_test.cc"] + TEST_SUPPORT),
    deps = [
        ":schedule",
        "//codegen:options",
        "//codegen/program",
        "@googletest//:gtest_main",
    ],
)
