"""Compiles files into the aotc binary."""

def _embedded_files_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".cc")
    arguments = [output.path, ctx.attr.function]
    arguments += ["{}={}".format(_workspace_path(file), file.path) for file in ctx.files.srcs]
    for target, path in ctx.attr.renamed.items():
        arguments.append("{}={}".format(path, target.files.to_list()[0].path))
    for file in ctx.files.xnnpack:
        if file.basename == "LICENSE":
            arguments += ["--xnnpack", file.path]
    ctx.actions.run(
        executable = ctx.executable._embed,
        arguments = arguments,
        inputs = ctx.files.srcs + ctx.files.renamed + ctx.files.xnnpack,
        outputs = [output],
        mnemonic = "Embed",
        # Laying out XNNPACK's ten thousand files in a sandbox takes far longer than the action.
        execution_requirements = {"no-cache": "", "no-sandbox": ""},
    )
    return [DefaultInfo(files = depset([output]))]

def _workspace_path(file):
    return file.owner.package + "/" + file.owner.name

embedded_files = rule(
    implementation = _embedded_files_impl,
    doc = "A C++ file that defines `const EmbeddedFiles& FUNCTION()`.",
    attrs = {
        "function": attr.string(mandatory = True),
        "renamed": attr.label_keyed_string_dict(allow_files = True, doc = "File to its new path."),
        "srcs": attr.label_list(allow_files = True, doc = "Kept under their workspace paths."),
        "xnnpack": attr.label(doc = "XNNPACK's tree. Only what the kernel table needs is kept."),
        "_embed": attr.label(default = ":embed", executable = True, cfg = "exec"),
    },
)
