load("//third_party:python.bzl", "aotc_py_test")

aotc_py_test(
    name = "candidates_test",
    srcs = ["candidates_test.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "aarch64",
        "armv7",
        "x86-64-avx2",
        "x86-64-avx512",
        "x86-64-avx512vnni",
        "x86-64-avxvnni",
    ],
    deps = ["//tests/support"],
)
