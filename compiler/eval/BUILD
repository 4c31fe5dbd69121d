load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

cc_library(
    name = "eval",
    srcs = ["evaluator.cc"],
    hdrs = ["evaluator.h"],
    visibility = [
        "//compiler/driver:__pkg__",
        "//compiler/import/tflite:__pkg__",
        "//compiler/passes:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/status:statusor",
    ],
)

cc_test(
    name = "evaluator_test",
    size = "small",
    srcs = ["evaluator_test.cc"],
    deps = [
        ":eval",
        "//compiler/ir",
        "//compiler/ops",
        "@googletest//:gtest_main",
    ],
)
