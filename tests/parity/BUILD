load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "bundle",
    srcs = [
        "bundle.py",
        "case.py",
    ] + glob(["*_cases.py"]),
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support"],
)

aotc_py_test(
    name = "cases_test",
    size = "small",
    srcs = ["cases_test.py"],
    deps = [":bundle"],
)
