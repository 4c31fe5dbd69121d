load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//compiler/driver:__subpackages__",
    "//tests:__subpackages__",
])

cc_library(
    name = "kernel_table",
    srcs = ["kernel_table.cc"],
    hdrs = ["kernel_table.h"],
    deps = [
        "//codegen/target",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/types:span",
    ],
)

cc_library(
    name = "packing",
    srcs = ["packing.cc"],
    hdrs = ["packing.h"],
    deps = [
        ":kernel_table",
        "//compiler/ir",
        "@xnnpack//:packing",
    ],
)
