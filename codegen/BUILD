load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")

package(default_visibility = [
    "//codegen:__subpackages__",
    "//compiler/driver:__subpackages__",
    "//tests:__subpackages__",
])

exports_files(
    ["version.h"],
    visibility = ["//compiler/integration:__pkg__"],
)

cc_library(
    name = "options",
    hdrs = ["options.h"],
    deps = ["//codegen/target"],
)

cc_library(
    name = "symbols",
    srcs = ["symbols.cc"],
    hdrs = [
        "symbols.h",
        "version.h",
    ],
    deps = [
        ":options",
        "@abseil-cpp//absl/crc:crc32c",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "generated_model",
    hdrs = ["generated_model.h"],
    deps = [
        ":options",
        "//compiler/ir",
    ],
)

cc_library(
    name = "codegen",
    srcs = [
        "codegen.cc",
        "links.cc",
        "links.h",
        "plan.cc",
        "plan.h",
        "ports.cc",
        "ports.h",
        "variants.cc",
    ],
    hdrs = [
        "codegen.h",
        "variants.h",
    ],
    deps = [
        ":generated_model",
        ":options",
        ":symbols",
        "//codegen/emit",
        "//codegen/lower",
        "//codegen/program",
        "//codegen/schedule",
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/container:flat_hash_map",
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_library(
    name = "tuning",
    srcs = ["tuning.cc"],
    hdrs = ["tuning.h"],
    deps = [
        ":options",
        "//compiler/ir",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

cc_test(
    name = "tuning_test",
    size = "small",
    srcs = ["tuning_test.cc"],
    deps = [
        ":tuning",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "half_precision_test",
    size = "small",
    srcs = ["half_precision_test.cc"],
    copts = ["-O0"],
    deps = [
        ":codegen",
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "golden_test",
    size = "small",
    srcs = ["golden_test.cc"],
    copts = ["-O0"],
    data = glob(["testdata/*.txt"]),
    deps = [
        ":codegen",
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)
