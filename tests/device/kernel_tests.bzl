"""Tests that run generated code on one of aotc's targets and compare it with the evaluator."""

load("//compiler/integration:aotc_library.bzl", "aotc_library")
load("//third_party/machine:needs.bzl", "needs_constraints")
load("//third_party/toolchains:microcontrollers.bzl", "MICROCONTROLLERS")

CPU_OF_TARGET = {
    "aarch64": "aarch64",
    "aarch64-dotprod": "aarch64",
    "aarch64-i8mm": "aarch64",
    "armv7-neon": "armv7",
    "cortex-a53": "aarch64",
    "cortex-a55": "aarch64",
    "cortex-a76": "aarch64",
    "scalar": "x86_64",
    "x86-64": "x86_64",
    "x86-64-avx2": "x86_64",
    "x86-64-avx512": "x86_64",
    "x86-64-avx512vnni": "x86_64",
    "x86-64-avxvnni": "x86_64",
}

def kernel_test(name, model, target, flags = []):
    """Defines NAME_test, which passes if integer results have the evaluator's exact bits.

    Args:
      name: The model's name.
      model: A .tflite file.
      target: As for --target. Platforms of other CPUs skip the test.
      flags: More flags for aotc.
    """
    copts = ["-DAOTC_HARNESS_STEPS=0"]
    if target in MICROCONTROLLERS:
        compatible = ["//third_party/toolchains:is_" + target]
    else:
        compatible = ["@platforms//cpu:" + CPU_OF_TARGET[target]]
        copts.append("-DAOTC_XNNPACK_ASSERTS")  # Only here, since assert brings in the heap.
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
