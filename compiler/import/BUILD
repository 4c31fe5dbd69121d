load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "import",
    srcs = ["advice.cc"],
    hdrs = [
        "advice.h",
        "import.h",
        "port_flags.h",
    ],
    visibility = [
        "//compiler/driver:__pkg__",
        "//compiler/import:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/ir",
        "@abseil-cpp//absl/functional:function_ref",
        "@abseil-cpp//absl/status:statusor",
        "@abseil-cpp//absl/strings",
    ],
)
