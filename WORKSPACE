workspace(name = "aotc")

load("//third_party:deps.bzl", "aotc_bazel_rules", "aotc_dependencies")

aotc_bazel_rules()

aotc_dependencies()
