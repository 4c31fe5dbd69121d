load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "cases",
    srcs = ["cases.py"],
    visibility = ["//tests/robustness:__pkg__"],
    deps = ["//tests/support"],
)

# --test_env=AOTC_GENERATED_CODE=1 runs the same cases on generated code.
aotc_py_test(
    name = "tflite_ops_test",
    srcs = glob(["*_test.py"]),
    data = [
        "//compiler:aotc",
        "//docs:ops.md",
    ],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":cases"],
)

aotc_py_library(
    name = "seed_cases",
    srcs = glob(["*_test.py"]),
    visibility = ["//tests/robustness:__pkg__"],
    deps = [":cases"],
)
