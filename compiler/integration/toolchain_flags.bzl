"""Reads the flags of the project's C++ toolchain. Each output folder has a copy, as aotc.bzl."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:defs.bzl", "cc_common")

CC_TOOLCHAIN = "@bazel_tools//tools/cpp:toolchain_type"

def cc_tools(ctx, copts = []):
    """Finds the toolchain of a rule that asks for CC_TOOLCHAIN and the fragment "cpp".

    Args:
      ctx: The rule's context.
      copts: More flags for both compilers.

    Returns:
      A struct: the `toolchain`, its `features`, and the commands `cc` and `cxx` with their flags.
    """
    toolchain = ctx.toolchains[CC_TOOLCHAIN].cc
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    cpp = ctx.fragments.cpp

    def command(action, language_flags):
        variables = cc_common.create_compile_variables(
            cc_toolchain = toolchain,
            feature_configuration = features,
            user_compile_flags = cpp.copts + language_flags + copts,
            use_pic = toolchain.needs_pic_for_dynamic_libraries(feature_configuration = features),
        )
        query = {"action_name": action, "feature_configuration": features}
        flags = cc_common.get_memory_inefficient_command_line(variables = variables, **query)
        return [cc_common.get_tool_for_action(**query)] + flags

    return struct(
        toolchain = toolchain,
        features = features,
        cc = command(ACTION_NAMES.c_compile, cpp.conlyopts),
        cxx = command(ACTION_NAMES.cpp_compile, cpp.cxxopts),
    )

def _not_replaced(defaults, command):
    return " ".join([
        flag
        for flag, starts in defaults.items()
        if not any([word.startswith(tuple(starts)) for word in command])
    ])

def _default_flags_impl(ctx):
    tools = cc_tools(ctx)
    return [platform_common.TemplateVariableInfo({
        "AOTC_CXX_DEFAULTS": _not_replaced(ctx.attr.flags, tools.cxx),
        "AOTC_C_DEFAULTS": _not_replaced(ctx.attr.flags, tools.cc),
    })]

default_flags = rule(
    implementation = _default_flags_impl,
    doc = "Defines $(AOTC_C_DEFAULTS) and $(AOTC_CXX_DEFAULTS): the flags that nothing replaces.",
    attrs = {
        "flags": attr.string_list_dict(doc = "Each, with the starts of those that replace it."),
    },
    fragments = ["cpp"],
    toolchains = [CC_TOOLCHAIN],
)
