load("//third_party:python.bzl", "aotc_py_binary", "aotc_py_library", "aotc_py_test")

aotc_py_library(
    name = "page",
    srcs = ["page.py"],
    visibility = ["//tests/robustness:__pkg__"],
    deps = ["//tests/support"],
)

aotc_py_library(
    name = "parts",
    srcs = [
        "generated_models.py",
        "models.py",
        "peers.py",
        "report.py",
        "timers.py",
        "traces.py",
        "unusual_models.py",
    ],
    # Built when the benchmark runs: for this CPU, and against the library in LiteRT's wheel.
    data = [
        "instruction_counts_plugin.cc",
        "litert_timer.cc",
        "peak.cc",
        "prefault.cc",
    ],
    deps = [
        ":page",
        "//tests/support",
    ],
)

aotc_py_test(
    name = "benchmark_parts_test",
    srcs = ["benchmark_parts_test.py"],
    deps = [":parts"],
)

aotc_py_binary(
    name = "benchmark",
    srcs = ["benchmark.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":parts"],
)

aotc_py_binary(
    name = "with_peers",
    srcs = [
        "benchmark.py",
        "with_peers.py",
    ],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    python = "@pypi_peers//:peers",
    tags = ["manual"],  # The peers and their converter are a large download.
    deps = [":parts"],
)

aotc_py_binary(
    name = "quantizers",
    srcs = [
        "benchmark.py",
        "calibration_data.py",
        "quantizers.py",
        "with_peers.py",
    ],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    python = "@pypi_peers//:peers",
    tags = ["manual"],
    deps = [":parts"],
)

aotc_py_binary(
    name = "instruction_counts",
    srcs = ["instruction_counts.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":parts"],
)

aotc_py_binary(
    name = "microcontrollers",
    srcs = ["microcontrollers.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":page"],
)

aotc_py_binary(
    name = "arm_peer",
    srcs = [
        "arm_litert.py",
        "arm_peer.py",
        "instruction_counts.py",
    ],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":parts"],
)

aotc_py_binary(
    name = "onnx_runtime",
    srcs = ["onnx_runtime.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    python = "@pypi_onnx//:onnx",
    deps = [
        ":parts",
        "//tests/onnx:models",
    ],
)

aotc_py_binary(
    name = "effects",
    srcs = ["effects.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    deps = [":parts"],
)

aotc_py_binary(
    name = "ram",
    srcs = ["ram.py"],
    data = ["//compiler:aotc"],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    python = "@pypi_tflite_micro//:tflite_micro",
    tags = ["manual"],  # Only it needs that package.
    deps = [
        ":page",
        "//tests/support",
    ],
)

aotc_py_binary(
    name = "interfaces",
    srcs = ["interfaces.py"],
    data = ["//compiler/integration:wheel"],
    env = {"WHEEL": "$(rootpath //compiler/integration:wheel)"},
    deps = [":parts"],
)
