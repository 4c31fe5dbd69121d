"""The Python wheel, whose file name has the version and the platform."""

def _wheel_impl(ctx):
    name = "aotc-{}-py3-none-{}.whl".format(ctx.attr.version, ctx.attr.platform_tag)
    wheel = ctx.actions.declare_file(name)
    ctx.actions.run(
        executable = "python3",
        arguments = [file.path for file in [ctx.file._writer, wheel] + ctx.files.srcs],
        inputs = [ctx.file._writer] + ctx.files.srcs,
        outputs = [wheel],
        use_default_shell_env = True,
        mnemonic = "AotcWheel",
    )
    return [DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel]))]

wheel = rule(
    implementation = _wheel_impl,
    attrs = {
        "platform_tag": attr.string(mandatory = True),
        "srcs": attr.label_list(allow_files = True, doc = "In the order that the writer takes."),
        "version": attr.string(mandatory = True),
        "_writer": attr.label(allow_single_file = True, default = ":python/write_wheel.py"),
    },
)
