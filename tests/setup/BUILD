load("//third_party:python.bzl", "aotc_py_test")

aotc_py_test(
    name = "setup_test",
    size = "small",
    srcs = glob(["*_test.py"]),
    data = [
        "//.ci:tally.py",
        "//third_party:download.py",
        "//third_party:fetch_source.sh",
    ],
)
