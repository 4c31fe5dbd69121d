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
        "//third_party/toolchains:mps2_startup.c",
    ],
    deps = ["//tests/support"],
)

NEEDS = {
    "project_flags_test.py": ["cortex-m"],
    "release_test.py": ["cmake"],
    "report_test.py": ["chromium"],
}

SOME_NEED = {
    "build_test.py": [
        "aarch64",
        "clang",
        "cmake",
        "gcc",
        "make",
    ],
    "gateway_test.py": [
        "aarch64",
        "cmake",
        "make",
        "x86-64-avx2",
    ],
    "ide_test.py": [
        "aarch64",
        "armv7",
        "clang",
        "cortex-m",
        "gcc",
        "llvm",
    ],
    "names_test.py": ["cmake"],
    "programs_test.py": [
        "cmake",
        "aarch64",
        "clang",
        "cortex-m",
        "riscv",
    ],
    "project_flags_test.py": [
        "cmake",
        "make",
    ],
    "projects_test.py": [
        "cmake",
        "cortex-m",
    ],
}

[aotc_py_test(
    name = source.removesuffix(".py"),
    srcs = [source],
    data = [
        "//compiler/integration:release",
        "//tests/quantize:stored",
    ] if source == "release_test.py" else [],
    needs = NEEDS.get(source, []),
    some_need = SOME_NEED.get(source, []),
    deps = [":fixtures"],
) for source in glob(
    ["*_test.py"],
    exclude = [
        "board_test.py",
        "readme_test.py",
        "wheel_test.py",
    ],
)]

aotc_py_test(
    name = "board_test",
    srcs = ["board_test.py"],
    data = ["//tests/device:run_on_board.sh"],
    some_need = ["ssh"],
    tags = ["no-sandbox"],  # There, sshd cannot drop root's privileges.
    deps = [":fixtures"],
)

aotc_py_test(
    name = "readme_test",
    srcs = ["readme_test.py"],
    data = [
        "//:README.md",
        "//compiler/integration:release",
        "//examples/cortex_m4:sources",
    ],
    needs = [
        "cortex-m",
        "make",
    ],
    tensorflow = True,
    deps = [":fixtures"],
)

aotc_py_test(
    name = "wheel_test",
    srcs = ["wheel_test.py"],
    data = ["//compiler/integration:wheel"],
    some_need = ["cmake"],
    deps = [":fixtures"],
)

# Defines digits_test, which checks the rule's library against the reference evaluator.
aotc_library(
    name = "digits",
    flash_limit = "64K",
    model = "//examples:digits.tflite",
    ram_limit = "16K",
)
