load("//third_party:python.bzl", "aotc_py_binary")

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
