"""The Python wheel, whose file name has the version and the platform."""

# Each is an attribute of the rule and a flag of the writer.
_PARTS = ["binary", "cmake_package", "license_files", "module", "version_header"]

def _wheel_impl(ctx):
    name = "aotc-{}-py3-none-{}.whl".format(ctx.attr.version, ctx.attr.platform_tag)
    wheel = ctx.actions.declare_file(name)
    arguments = ctx.actions.args().add(ctx.file._writer).add(wheel)
    inputs = [ctx.file._writer]
    for part in _PARTS:
        arguments.add_all("--" + part, getattr(ctx.files, part))
        inputs += getattr(ctx.files, part)
    ctx.actions.run(
        executable = "python3",
        arguments = [arguments],
        inputs = inputs,
        outputs = [wheel],
        use_default_shell_env = True,
        mnemonic = "AotcWheel",
    )
    return [DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel]))]

wheel = rule(
    implementation = _wheel_impl,
    attrs = {
        "binary": attr.label(mandatory = True),
        "cmake_package": attr.label(mandatory = True),
        "license_files": attr.label(mandatory = True),
        "module": attr.label_list(allow_files = True),
        "platform_tag": attr.string(mandatory = True),
        "version": attr.string(mandatory = True),
        "version_header": attr.label(allow_single_file = True),
        "_writer": attr.label(allow_single_file = True, default = ":python/write_wheel.py"),
    },
)
