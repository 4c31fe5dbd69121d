load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "cases",
    srcs = ["cases.py"],
    visibility = [
        "//examples/custom_op:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//tests/support"],
)

aotc_py_test(
    name = "tflite_ops_test",
    timeout = "long",
    srcs = glob(["*_test.py"]),
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "aarch64",
        "cortex-m",
        "models",
        "x86-64-avx2",
    ],
    deps = [":cases"],
)

# The same ops on Helium, whose compilers and types differ most from this machine's.
aotc_py_test(
    name = "helium_test",
    timeout = "long",
    srcs = [
        "elementwise_test.py",
        "reduction_test.py",
    ],
    data = ["//compiler:aotc"],
    env = {
        "AOTC": "$(rootpath //compiler:aotc)",
        "AOTC_FLAGS": "--target cortex-m55",
    },
    needs = ["cortex-m"],
    deps = [":cases"],
)

aotc_py_library(
    name = "seed_cases",
    srcs = ["collect.py"] + glob(["*_test.py"]),
    visibility = [
        "//tests/docs:__pkg__",
        "//tests/robustness:__pkg__",
    ],
    deps = [":cases"],
)
