load("//compiler/integration:aotc_library.bzl", "aotc_library")
load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "fixtures",
    srcs = [
        "conftest.py",
        "models.py",
        "tools.py",
    ],
    data = [
        "//compiler:aotc",
        "//examples:classify.cc",
        "//examples:digits.tflite",
        "//examples:seven.txt",
    ],
    deps = ["//tests/support"],
)

[aotc_py_test(
    name = source.removesuffix(".py"),
    srcs = [source],
    data = ["//compiler/integration:release"] if source == "release_test.py" else [],
    deps = [":fixtures"],
) for source in glob(
    ["*_test.py"],
    exclude = ["readme_test.py"],
)]

aotc_py_test(
    name = "readme_test",
    srcs = ["readme_test.py"],
    data = [
        "//:README.md",
        "//compiler/integration:release",
        "//examples/cortex_m4:sources",
    ],
    tensorflow = True,
    deps = [":fixtures"],
)

# Defines digits_test, which checks the rule's library against the reference evaluator.
aotc_library(
    name = "digits",
    flash_limit = "64K",
    model = "//examples:digits.tflite",
    ram_limit = "16K",
)
