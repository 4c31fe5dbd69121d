"""Tests that run generated code on one of aotc's targets and compare it with the evaluator."""

load("//compiler/integration:aotc_library.bzl", "aotc_library")
load("//third_party/machine:needs.bzl", "needs_constraints")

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
    if target.startswith("x86-64-"):  # Other platforms are emulated, with every extension.
        compatible += needs_constraints([target])
    aotc_library(
        name = name,
        model = model,
        target = target,
        flags = flags,
        copts = copts,
        target_compatible_with = compatible,
    )
