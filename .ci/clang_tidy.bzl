"""Runs clang-tidy as one build action per file, so that Bazel caches each verdict by content."""

_COMMAND = """
if clang-tidy-16 --quiet "$@" >"$LOG" 2>&1; then exit; fi
cat "$LOG" >&2
exit 1
"""

def _own_files(files, extensions):
    return [
        file
        for file in files
        if file.is_source and not file.owner.workspace_name and file.extension in extensions
    ]

def _files_to_check(rule_files):
    # Headers are checked as part of the sources that include them, unless their library has none.
    sources = _own_files(getattr(rule_files, "srcs", []), ["c", "cc"])
    return sources or _own_files(getattr(rule_files, "hdrs", []), ["h"])

def _check(ctx, file, context):
    log = ctx.actions.declare_file("{}.clang_tidy/{}.log".format(ctx.label.name, file.short_path))
    args = ctx.actions.args()
    args.add(ctx.file._config, format = "--config-file=%s")
    args.add(file)
    args.add("--")
    args.add_all(["-xc"] if file.extension == "c" else ["-xc++", "-std=c++20"])
    args.add_all(context.defines, format_each = "-D%s")
    for define in getattr(ctx.rule.attr, "local_defines", []):
        args.add_all(ctx.tokenize(define), format_each = "-D%s")
    args.add_all(context.includes, before_each = "-I")
    args.add_all(context.quote_includes, before_each = "-iquote")
    args.add_all(context.system_includes, before_each = "-isystem")
    args.add_all(context.external_includes, before_each = "-isystem")

    # Only the options that change how the code parses; others may be GCC's own.
    copts = getattr(ctx.rule.attr, "copts", [])
    args.add_all([copt for copt in copts if copt.startswith(("-D", "-I", "-include", "-m", "-std="))])

    ctx.actions.run_shell(
        inputs = depset([file, ctx.file._config], transitive = [context.headers]),
        outputs = [log],
        command = _COMMAND,
        arguments = [args],
        env = {"LOG": log.path},
        use_default_shell_env = True,
        mnemonic = "ClangTidy",
        progress_message = "Checking {} with clang-tidy".format(file.short_path),
    )
    return log

def _clang_tidy_impl(target, ctx):
    if CcInfo not in target:
        return []
    private_deps = getattr(ctx.rule.attr, "implementation_deps", [])
    context = cc_common.merge_compilation_contexts(
        compilation_contexts = [t[CcInfo].compilation_context for t in [target] + private_deps],
    )
    logs = [_check(ctx, file, context) for file in _files_to_check(ctx.rule.files)]
    return [OutputGroupInfo(clang_tidy = depset(logs))]

clang_tidy = aspect(
    implementation = _clang_tidy_impl,
    attrs = {"_config": attr.label(default = "//:.clang-tidy", allow_single_file = True)},
)
