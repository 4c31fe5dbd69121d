load("@rules_cc//cc:defs.bzl", "cc_binary")
load(":wheel.bzl", "wheel")

VERSION = "0.3.0"  # The wheel's writer checks it against the binary's.

exports_files([
    "aotc-config.cmake",
    "generate.sh",
    "toolchain_flags.bzl",
])

config_setting(
    name = "linux_aarch64",
    constraint_values = [
        "@platforms//cpu:aarch64",
        "@platforms//os:linux",
    ],
)

# Static, so that it runs on any Linux or Windows. Without the dot, MinGW would add ".exe".
cc_binary(
    name = "aotc.static",
    linkopts = ["-s"] + select({
        "@platforms//os:macos": [],
        "//conditions:default": ["-static"],
    }),
    deps = ["//compiler/driver:main"],
)

genrule(
    name = "cmake_version",
    srcs = ["aotc-config-version.cmake.in"],
    outs = ["aotc-config-version.cmake"],
    cmd = "sed s/@VERSION@/%s/ $< >$@" % VERSION,
)

filegroup(
    name = "cmake_package",
    srcs = [
        "aotc-config.cmake",
        ":cmake_version",
    ],
)

# Of the libraries that the binary holds.
genrule(
    name = "third_party_licenses",
    srcs = [
        "@abseil-cpp//:LICENSE",
        "@cli11//:LICENSE",
        "@flatbuffers//:LICENSE",
        "@nlohmann_json//:LICENSE.MIT",
        "@protozero//:LICENSE.from_folly",
        "@protozero//:LICENSE.md",
        "@xnnpack//:LICENSE",
    ],
    outs = ["THIRD-PARTY-LICENSES"],
    cmd = """
        echo "The Linux binary is linked statically with glibc, which is under the LGPL 2.1." >$@
        for file in $(SRCS); do
            echo && echo "==== $${file#external/} ====" && echo && cat "$$file"
        done >>$@
    """,
)

filegroup(
    name = "licenses",
    srcs = [
        ":third_party_licenses",
        "//:LICENSE",
    ],
)

genrule(
    name = "release",
    srcs = [
        ":aotc.static",
        ":cmake_package",
        ":licenses",
    ],
    outs = ["aotc.tar.gz"],
    cmd = select({
        "@platforms//os:windows": "program=aotc.exe",
        "//conditions:default": "program=aotc",
    }) + """
        stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT
        install -D $(location :aotc.static) "$$stage/aotc/bin/$$program"
        install -Dm644 -t "$$stage/aotc/lib/cmake/aotc" $(locations :cmake_package)
        install -Dm644 -t "$$stage/aotc/share/doc/aotc" $(locations :licenses)
        tar -C "$$stage" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -c aotc |
            gzip -n >$@
    """,
    visibility = ["//tests:__subpackages__"],
)

wheel(
    name = "wheel",
    binary = ":aotc.static",
    cmake_package = ":cmake_package",
    license_files = ":licenses",
    module = glob(["python/aotc/*"]),
    platform_tag = select({
        ":linux_aarch64": "manylinux_2_17_aarch64",
        "@platforms//os:macos": "macosx_13_0_arm64",
        "@platforms//os:windows": "win_amd64",
        "//conditions:default": "manylinux_2_17_x86_64",
    }),
    version = VERSION,
    version_header = "//codegen:version.h",
    visibility = ["//tests:__subpackages__"],
)
