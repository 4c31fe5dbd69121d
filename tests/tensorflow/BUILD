load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "graphs",
    srcs = ["graphs.py"],
    deps = ["//tests/support"],
)

# One target, because importing TensorFlow takes seconds.
aotc_py_test(
    name = "tensorflow_test",
    size = "large",
    srcs = glob(["*_test.py"]),
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = ["models"],
    tensorflow = True,
    deps = [":graphs"],
)

aotc_py_library(
    name = "seed_cases",
    srcs = ["ops_test.py"],
    visibility = ["//tests/robustness:__pkg__"],
    deps = [":graphs"],
)
