load("@rules_cc//cc:defs.bzl", "cc_library")
load("//codegen/package:embed.bzl", "embedded_files")

# Nothing in this package is hot, so it is built for a short compilation.
COPTS = ["-O1"]

cc_library(
    name = "system",
    srcs = [
        "console.cc",
        "destination.cc",
        "file_io.cc",
        "interrupts.cc",
        "process.cc",
        "scratch_folder.cc",
        "transaction.cc",
    ],
    hdrs = [
        "console.h",
        "destination.h",
        "file_io.h",
        "interrupts.h",
        "process.h",
        "scratch_folder.h",
        "transaction.h",
    ],
    copts = COPTS,
    deps = [
        "//codegen/package:files",
        "//compiler/ir",
        "@abseil-cpp//absl/cleanup",
        "@abseil-cpp//absl/crc:crc32c",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:str_format",
    ],
)

cc_library(
    name = "npy",
    srcs = ["npy.cc"],
    hdrs = ["npy.h"],
    visibility = ["//tests/robustness:__pkg__"],
    deps = [
        "//compiler/ir",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)

embedded_files(
    name = "harness_sources",
    srcs = glob(["harness/*"]) + [
        "//compiler/eval:within_limit.h",
        "//third_party/toolchains:mps2_startup.c",
    ],
    function = "HarnessSources",
)

cc_library(
    name = "commands",
    srcs = [
        "bench_command.cc",
        "budgets.cc",
        "budgets.h",
        "commands.cc",
        "comparison.cc",
        "flag_values.cc",
        "harness_glue.cc",
        "harness_glue.h",
        "inspect_command.cc",
        "model_file.cc",
        "model_file.h",
        "program.cc",
        "program.h",
        "random_samples.cc",
        "random_samples.h",
        "refusals.cc",
        "refusals.h",
        "samples.cc",
        "stages.cc",
        "stages.h",
        "target_advice.cc",
        "target_advice.h",
        "timing.cc",
        "timing.h",
        "toolchain.cc",
        "toolchain.h",
        "tune_command.cc",
        "validate_command.cc",
        ":harness_sources",
    ],
    hdrs = [
        "commands.h",
        "comparison.h",
        "flag_values.h",
        "options.h",
        "samples.h",
    ],
    copts = COPTS,
    deps = [
        ":npy",
        ":system",
        "//codegen",
        "//codegen:generated_model",
        "//codegen:options",
        "//codegen:symbols",
        "//codegen:tuning",
        "//codegen/package",
        "//codegen/package:files",
        "//compiler/eval",
        "//compiler/eval:judge",
        "//compiler/import",
        "//compiler/import/graphdef",
        "//compiler/import/tflite",
        "//compiler/ir",
        "//compiler/ops",
        "//compiler/passes",
        "@abseil-cpp//absl/log:check",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
        "@abseil-cpp//absl/strings:cord",
        "@abseil-cpp//absl/strings:str_format",
        "@nlohmann_json//:json",
    ],
)

cc_library(
    name = "main",
    srcs = [
        "command_line.cc",
        "command_line.h",
        "main.cc",
    ],
    copts = COPTS,
    visibility = [
        "//compiler:__pkg__",
        "//compiler/integration:__pkg__",
    ],
    deps = [
        ":commands",
        ":system",
        "//compiler/ir",
        "@cli11",
    ],
)
