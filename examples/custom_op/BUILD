load("//third_party:python.bzl", "aotc_py_binary", "aotc_py_test")

aotc_py_binary(
    name = "make_model",
    srcs = ["make_model.py"],
    deps = ["//tests/tflite_ops:cases"],
)

aotc_py_test(
    name = "custom_op_test",
    srcs = ["custom_op_test.py"],
    data = [
        "model.tflite",
        "soft_clip.c",
        "//compiler:aotc",
    ],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = ["//tests/support"],
)
