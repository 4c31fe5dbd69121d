load("@rules_cc//cc:defs.bzl", "cc_library")
load("//codegen/package:embed.bzl", "embedded_files")

# Nothing in this package is hot, so it is built for a short compilation.
COPTS = ["-O1"]

cc_library(
    name = "system",
    srcs = [
        "io/console.cc",
        "io/destination.cc",
        "io/file_io.cc",
        "io/interrupts.cc",
        "io/process.cc",
        "io/scratch_folder.cc",
        "io/transaction.cc",
    ] + select({
        "@platforms//os:windows": ["io/os_windows.cc"],
        "//conditions:default": ["io/os_posix.cc"],
    }),
    hdrs = [
        "io/console.h",
        "io/destination.h",
        "io/file_io.h",
        "io/interrupts.h",
        "io/os.h",
        "io/process.h",
        "io/scratch_folder.h",
        "io/transaction.h",
    ],
    copts = COPTS,
    linkopts = select({
        "@platforms//os:windows": ["-Wl,--wrap=mbrtowc"],
        "//conditions:default": [],
    }),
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
    srcs = ["io/npy.cc"],
    hdrs = ["io/npy.h"],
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
        "//third_party/toolchains:riscv_startup.c",
    ],
    function = "HarnessSources",
)

# It names no library, so it takes the few functions that it calls from whichever QEMU loads it.
# That is Linux's way, so elsewhere the file is empty.
genrule(
    name = "qemu_plugin",
    srcs = ["count/qemu_plugin.cc"],
    outs = ["qemu_plugin.so"],
    cmd = select({
        "@platforms//os:linux": "$(CC) -std=c++17 -O2 -fno-exceptions -fPIC -shared -nostdlib -s $< -o $@",
        "//conditions:default": "touch $@",
    }),
    toolchains = ["@bazel_tools//tools/cpp:current_cc_toolchain"],
)

embedded_files(
    name = "qemu_plugin_files",
    srcs = ["qemu_plugin.so"],
    function = "QemuPluginFiles",
)

cc_library(
    name = "commands",
    srcs = [
        "budgets.cc",
        "budgets.h",
        "commands/bench.cc",
        "commands/commands.cc",
        "commands/inspect.cc",
        "commands/quantize.cc",
        "commands/tune.cc",
        "commands/validate.cc",
        "compilation.cc",
        "compilation.h",
        "count/counts.cc",
        "count/counts.h",
        "count/cycles.cc",
        "count/cycles.h",
        "execute/accuracy.cc",
        "execute/accuracy.h",
        "execute/comparison.cc",
        "execute/harness_glue.cc",
        "execute/harness_glue.h",
        "execute/object_format.h",
        "execute/program.cc",
        "execute/program.h",
        "execute/random_samples.cc",
        "execute/random_samples.h",
        "execute/reference.cc",
        "execute/reference.h",
        "execute/timing.cc",
        "execute/timing.h",
        "execute/tools.cc",
        "execute/tools.h",
        "execute/window_judge.cc",
        "execute/window_judge.h",
        "flag_values.cc",
        "io/model_file.cc",
        "io/model_file.h",
        "io/samples.cc",
        "refusals.cc",
        "refusals.h",
        "summary.cc",
        "summary.h",
        "target_advice.cc",
        "target_advice.h",
        ":harness_sources",
        ":qemu_plugin_files",
    ],
    hdrs = [
        "commands/commands.h",
        "execute/comparison.h",
        "flag_values.h",
        "io/samples.h",
        "options.h",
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
        "//compiler/import/onnx",
        "//compiler/import/tflite",
        "//compiler/ir",
        "//compiler/ops",
        "//compiler/passes",
        "//compiler/quantize",
        "@abseil-cpp//absl/crc:crc32c",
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
