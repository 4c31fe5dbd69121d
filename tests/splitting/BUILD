load("@rules_cc//cc:defs.bzl", "cc_test")
load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "networks",
    srcs = [
        "conftest.py",
        "networks.py",
    ],
    deps = ["//tests/support"],
)

[aotc_py_test(
    name = name,
    srcs = [name + ".py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":networks"],
) for name in [
    "forced_splits_test",
    "random_networks_test",
    "schedules_test",
]]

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
