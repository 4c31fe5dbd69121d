load("//third_party:python.bzl", "aotc_py_binary", "aotc_py_test")

exports_files([
    "classify.cc",
    "digits.tflite",
    "seven.txt",
])

aotc_py_binary(
    name = "train_digits",
    srcs = ["train_digits.py"],
    tags = ["manual"],  # TensorFlow is a large download.
    tensorflow = True,
)

aotc_py_test(
    name = "classify_test",
    srcs = ["classify_test.py"],
    data = [
        "CMakeLists.txt",
        "classify.cc",
        "digits.tflite",
        "seven.txt",
        "//compiler:aotc",
    ],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    needs = ["cmake"],
)
