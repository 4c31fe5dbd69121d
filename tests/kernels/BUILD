load("//third_party:python.bzl", "aotc_py_test")

aotc_py_test(
    name = "candidates_test",
    srcs = ["candidates_test.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = ["//tests/support"],
)
