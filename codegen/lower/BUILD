load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "lower",
    srcs = glob(
        ["**/*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["**/*.h"]),
    visibility = ["//codegen:__subpackages__"],
    deps = [
        "//codegen:options",
        "//codegen/program",
        "//codegen/schedule",
        "//codegen/xnnpack:kernel_table",
        "//codegen/xnnpack:packing",
        "//compiler/ir",
        "//compiler/ops",
        "//runtime:pack_filter",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
