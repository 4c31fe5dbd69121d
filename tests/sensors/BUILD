load("//third_party:python.bzl", "aotc_py_test")

[aotc_py_test(
    name = name,
    srcs = [name + ".py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    python = python,
    some_need = some_need,
    deps = [
        "//tests/splitting:networks",
        "//tests/tflite_ops:cases",
    ],
) for name, python, some_need in [
    ("pixels_test", None, []),
    (
        "ports_test",
        None,
        ["make"],
    ),
    (
        "signal_test",
        "@pypi_tflite_micro//:tflite_micro",
        ["cortex-m"],
    ),
    (
        "stream_test",
        None,
        [
            "aarch64",
            "cortex-m",
            "x86-64-avx2",
        ],
    ),
]]
