load("//third_party:python.bzl", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "chains",
    srcs = [
        "chains.py",
        "compilers.py",
    ],
    deps = ["//tests/parity:random_graphs"],
)

aotc_py_test(
    name = "counts_test",
    srcs = ["counts_test.py"],
    data = [
        "//compiler:aotc",
        "//compiler/integration:aotc-config.cmake",
    ],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "cmake",
        "cortex-m",
        "models",
        "riscv",
    ],
    deps = [":chains"],
)

aotc_py_test(
    name = "estimates_test",
    srcs = ["estimates_test.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "aarch64",
        "cortex-m",
        "riscv",
    ],
    deps = [":chains"],
)

aotc_py_test(
    name = "kernels_test",
    timeout = "long",
    srcs = [
        "comparisons_test.py",
        "kernels_test.py",
        "narrow_weights_test.py",
    ],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "clang",
        "cortex-m",
        "riscv",
    ],
    deps = [":chains"],
)

aotc_py_library(
    name = "interpreter",
    srcs = ["interpreter.py"],
    deps = ["//tests/support"],
)

aotc_py_test(
    name = "tflite_micro_test",
    srcs = ["tflite_micro_test.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    python = "@pypi_tflite_micro//:tflite_micro",
    some_need = [
        "aarch64",
        "cortex-m",
        "models",
    ],
    target_compatible_with = ["@platforms//cpu:x86_64"],
    deps = [
        ":chains",
        ":interpreter",
    ],
)
