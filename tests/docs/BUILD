load("//third_party:python.bzl", "aotc_py_binary", "aotc_py_test")

AOTC_ENV = {"AOTC": "$(rootpath //compiler:aotc)"}

aotc_py_binary(
    name = "reference",
    srcs = [
        "chart.py",
        "reference.py",
    ],
    data = [
        "//compiler:aotc",
        "//docs:pages",
    ],
    env = AOTC_ENV,
    deps = ["//tests/tflite_ops:seed_cases"],
)

aotc_py_test(
    name = "docs_test",
    size = "small",
    srcs = ["docs_test.py"],
    data = [
        "//:CHANGELOG.md",
        "//:CONTRIBUTING.md",
        "//:README.md",
        "//compiler:aotc",
        "//docs:pages",
    ],
    env = AOTC_ENV,
    deps = [":reference"],
)
