load("@rules_cc//cc:defs.bzl", "cc_test")
load("//compiler/integration:aotc_library.bzl", "aotc_library")
load("//third_party:python.bzl", "aotc_py_binary", "aotc_py_test")
load("//third_party/toolchains:microcontrollers.bzl", "MICROCONTROLLERS")
load(":kernel_tests.bzl", "CPU_OF_TARGET", "kernel_test")

exports_files(["run_on_board.sh"])

# Between them, these targets use every row of the kernel table.
XNNPACK_TARGETS = CPU_OF_TARGET.keys() + ["cortex-m4"]

FP16_TARGETS = [
    "aarch64-dotprod",
    "cortex-a55",
]

# For the tests that need no device, so that cross builds leave them out.
HOST_ONLY = ["@platforms//cpu:x86_64"]

aotc_py_binary(
    name = "make_models",
    srcs = ["make_models.py"],
    deps = ["//tests/support"],
)

genrule(
    name = "models",
    outs = [
        "classifier.tflite",
        "fp16_kernels.tflite",
        "own_kernels.tflite",
        "xnnpack_kernels.tflite",
    ],
    cmd = "$(location :make_models) $(RULEDIR)",
    tools = [":make_models"],
)

[kernel_test(
    name = "xnnpack_on_" + target.replace("-", "_"),
    flags = ["--kernels=xnnpack"],
    model = "xnnpack_kernels.tflite",
    target = target,
) for target in XNNPACK_TARGETS]

# One target for each NEON backend, and each microcontroller. tests/parity has the others.
[kernel_test(
    name = "own_on_" + target.replace("-", "_"),
    model = "own_kernels.tflite",
    target = target,
) for target in [
    "aarch64",
    "aarch64-dotprod",
    "armv7-neon",
    "cortex-a76",
] + MICROCONTROLLERS.keys()]

[kernel_test(
    name = "fp16_on_" + target.replace("-", "_"),
    flags = ["--precision=fp16"],
    model = "fp16_kernels.tflite",
    target = target,
) for target in FP16_TARGETS]

genrule(
    name = "declared_kernels",
    srcs = [
        "fp16_kernels.tflite",
        "xnnpack_kernels.tflite",
    ],
    outs = ["declared_kernels.txt"],
    cmd = """
        declared() {{
            $(location //compiler:aotc) "$$@" --name m -o $@.folder >/dev/null
            grep ' xnn_.*;' $@.folder/m.cc
            rm -r $@.folder
        }}
        for target in {}; do
            declared $(location xnnpack_kernels.tflite) --target $$target --kernels xnnpack
        done >$@
        for target in {}; do
            declared $(location fp16_kernels.tflite) --target $$target --precision fp16
        done >>$@
    """.format(
        " ".join(XNNPACK_TARGETS),
        " ".join(FP16_TARGETS),
    ),
    target_compatible_with = HOST_ONLY,
    tools = ["//compiler:aotc"],
)

cc_test(
    name = "coverage_test",
    size = "small",
    srcs = ["coverage_test.cc"],
    copts = ["-O0"],
    data = [":declared_kernels"],
    deps = [
        "//codegen/xnnpack:kernel_table",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "packing_test",
    size = "small",
    srcs = ["packing_test.cc"],
    copts = ["-O0"],
    target_compatible_with = HOST_ONLY,
    deps = [
        "//codegen",
        "//codegen/xnnpack:kernel_table",
        "//compiler/eval",
        "//compiler/ir",
        "//compiler/ops",
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/strings",
        "@googletest//:gtest_main",
    ],
)

cc_test(
    name = "xnnpack_abi_test",
    size = "small",
    srcs = [
        "expect.h",
        "xnnpack_abi_test.cc",
        "@xnnpack//:src/microparams-init.c",
    ],
    deps = [
        "//runtime",
        "@xnnpack//:headers",
    ],
)

# The default for ARMv7 has no NEON, but the emulated CPU does.
FIRMWARE_TARGET = select({
    "@platforms//cpu:aarch64": "aarch64",
    "@platforms//cpu:armv7": "armv7-neon",
    "//conditions:default": "x86-64",
} | {"//third_party/toolchains:is_" + name: name for name in MICROCONTROLLERS})

aotc_library(
    name = "whole",
    flags = [
        "--kernels=xnnpack",
        "--optimize=size",  # The default has stripes too.
    ],
    harness = False,
    model = "classifier.tflite",
    target = FIRMWARE_TARGET,
)

aotc_library(
    name = "striped",
    copts = ["-DAOTC_PROFILE"],
    harness = False,
    model = "classifier.tflite",
    ram_limit = "16K",
    target = FIRMWARE_TARGET,
)

# It calls some of the same XNNPACK kernels as `whole`, but on ARMv7 it is for another target.
aotc_library(
    name = "digits",
    flags = ["--kernels=xnnpack"],
    harness = False,
    model = "//examples:digits.tflite",
)

cc_test(
    name = "firmware_test",
    size = "small",
    srcs = [
        "expect.h",
        "firmware_test.cc",
    ],
    target_compatible_with = select({
        "@platforms//cpu:riscv32": HOST_ONLY,  # That is, never: it has no C++ library.
        "//conditions:default": [],
    }),
    deps = [
        ":digits",
        ":striped",
        ":whole",
    ],
)

test_suite(
    name = "examples",
    tests = ["//examples/cortex_m4:firmware"],
)

aotc_py_test(
    name = "toolchains_test",
    srcs = ["toolchains_test.py"],
    data = [
        "//compiler:aotc",
        "//examples:classify.cc",
        "//examples:digits.tflite",
        "//examples:seven.txt",
        "//examples/cortex_m4:sources",
        "//examples/linux_aarch64:Makefile",
    ],
    env = {"AOTC": "$(rootpath //compiler:aotc)"},
    some_need = [
        "aarch64",
        "cortex-m",
        "make",
    ],
    target_compatible_with = HOST_ONLY,
)
