load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "aotc",
    visibility = ["//visibility:public"],
    deps = ["//compiler/driver:main"],
)
