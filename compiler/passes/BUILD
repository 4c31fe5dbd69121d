load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "passes",
    srcs = glob(
        ["*.cc"],
        exclude = ["*_test.cc"],
    ),
    hdrs = glob(["*.h"]),
    visibility = [
        "//codegen:__subpackages__",  # For its tests.
        "//compiler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/container:flat_hash_set",
        "@abseil-cpp//absl/hash",
        "@abseil-cpp//absl/status",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
