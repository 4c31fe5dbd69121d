load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "forcing",
    srcs = ["forcing.py"],
    deps = ["//tests/support"],
)

[aotc_py_test(
    name = name,
    srcs = [name + ".py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "aarch64",
        "armv7",
        "x86-64-avx2",
        "x86-64-avx512",
    ] + more_needs,
    deps = [
        ":forcing",
        "//tests/tflite_ops:cases",
    ],
) for name, more_needs in [
    (
        "candidates_test",
        ["x86-64-avx512vnni"],
    ),
    (
        "channel_lines_test",
        ["cortex-m"],
    ),
    (
        "float_range_test",
        [],
    ),
    (
        "short_runs_test",
        ["cortex-m"],
    ),
    (
        "tiles_test",
        [],
    ),
]]

[aotc_py_test(
    name = name,
    size = "small",
    srcs = [name + ".py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = ["//tests/support"],
) for name in [
    "dead_channels_test",
    "selection_test",
]]
