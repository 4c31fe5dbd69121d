load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//compiler/integration:aotc_library.bzl", "aotc_library")

exports_files(["Makefile"])

aotc_library(
    name = "digits",
    harness = False,
    model = "//examples:digits.tflite",
    target_compatible_with = ["@platforms//cpu:aarch64"],
)

cc_binary(
    name = "classify",
    srcs = ["//examples:classify.cc"],
    deps = [":digits"],
)
