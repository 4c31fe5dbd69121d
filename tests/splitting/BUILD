load("@rules_cc//cc:defs.bzl", "cc_test")
load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "networks",
    srcs = [
        "conftest.py",
        "networks.py",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support"],
)

[aotc_py_test(
    name = name,
    srcs = [name + ".py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = some_need,
    deps = [
        ":networks",
        "//tests/tflite_ops:cases",
    ],
) for name, some_need in {
    "forced_splits_test": [
        "aarch64",
        "gcc",
    ],
    "ram_limits_test": [],
    "random_networks_test": [],
    "schedules_test": [
        "cortex-m",
        "gcc",
    ],
    "sequences_test": ["cortex-m"],
}.items()]

cc_test(
    name = "thread_pools_test",
    size = "small",
    srcs = ["thread_pools_test.cc"],
    deps = [
        "//runtime",
        "@googletest//:gtest_main",
        "@pthreadpool",
    ],
)
