cc_library(
    name = "pending",
    srcs = glob(["**/*.cc"]),
    hdrs = glob(["**/*.h"]),
    includes = ["."],
    visibility = ["//visibility:public"],
    deps = ["//compiler/ir"],
)
