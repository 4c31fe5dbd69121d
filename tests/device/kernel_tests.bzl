"""Tests that run generated code on one of aotc's targets and compare it with the evaluator."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//compiler/integration:aotc_library.bzl", "aotc_library")

def kernel_test(name, model, target, cpu, flags = []):
    """Defines NAME_test, which passes if integer results have the evaluator's exact bits.

    Args:
      name: The model's name.
      model: A .tflite file.
      target: As for --target.
      cpu: The platform's CPU. Other platforms skip the test.
      flags: More flags for aotc.
    """
    compatible = ["@platforms//cpu:" + cpu]
    copts = ["-DAOTC_HARNESS_STEPS=0"]
    if cpu != "armv7e-mf":  # There, assert would bring in the heap.
        copts.append("-DAOTC_XNNPACK_ASSERTS")
    deps = []
    if cpu == "x86_64":  # The one kind of platform that is not emulated with every extension.
        deps = [name + "_cpu_check"]
        cc_library(
            name = deps[0],
            srcs = ["cpu_check.cc"],
            local_defines = ['AOTC_TARGET=\\"{}\\"'.format(target)],
            target_compatible_with = compatible,
            deps = ["//codegen:target"],
            alwayslink = True,
        )
    aotc_library(
        name = name,
        model = model,
        target = target,
        flags = flags,
        copts = copts,
        deps = deps,
        target_compatible_with = compatible,
    )
