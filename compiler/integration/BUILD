load("@rules_cc//cc:defs.bzl", "cc_binary")
load(":wheel.bzl", "wheel")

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
    name = "release",
    srcs = [
        "aotc-config.cmake",
        ":aotc.static",
        "//:LICENSE",
        "@xnnpack//:LICENSE",
    ],
    outs = ["aotc.tar.gz"],
    cmd = select({
        "@platforms//os:windows": "program=aotc.exe",
        "//conditions:default": "program=aotc",
    }) + """
        stage=$$(mktemp -d) && trap 'rm -rf "$$stage"' EXIT
        install -D $(location :aotc.static) "$$stage/aotc/bin/$$program"
        install -Dm644 $(location aotc-config.cmake) "$$stage/aotc/lib/cmake/aotc/aotc-config.cmake"
        install -Dm644 $(location //:LICENSE) "$$stage/aotc/share/doc/aotc/LICENSE"
        install -Dm644 $(location @xnnpack//:LICENSE) "$$stage/aotc/share/doc/aotc/XNNPACK-LICENSE"
        tar -C "$$stage" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -c aotc | gzip -n >$@
    """,
    visibility = ["//tests:__subpackages__"],
)

wheel(
    name = "wheel",
    srcs = [
        # do not sort
        ":aotc.static",
        "//codegen:version.h",
        "aotc-config.cmake",
        "//:LICENSE",
        "@xnnpack//:LICENSE",
    ] + glob(["python/aotc/*"]),
    platform_tag = select({
        ":linux_aarch64": "manylinux_2_17_aarch64",
        "@platforms//os:macos": "macosx_13_0_arm64",
        "@platforms//os:windows": "win_amd64",
        "//conditions:default": "manylinux_2_17_x86_64",
    }),
    version = "0.2.0",
    visibility = ["//tests:__subpackages__"],
)
