load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "support",
    srcs = glob(
        ["*.py"],
        exclude = ["*_test.py"],
    ),
    visibility = [
        "//examples/custom_op:__pkg__",
        "//tests:__subpackages__",
    ],
)

aotc_py_test(
    name = "numeric_rule_test",
    size = "small",
    srcs = ["numeric_rule_test.py"],
    deps = [":support"],
)
