load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "emit",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = ["//codegen:__subpackages__"],
    deps = [
        "//codegen:generated_model",
        "//codegen:options",
        "//codegen:symbols",
        "//codegen/program",
        "//codegen/schedule",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)
