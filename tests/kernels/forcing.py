"""Runs one-layer networks side by side, each on the kernel that a tuning file names for it."""

import json
import random
import re

from tests.support import aotc
from tests.support.graph import side_by_side


def layers_of(model, folder, flags):
    aotc.compile_into(model, folder, flags)
    layers = json.loads((folder / "report.json").read_text())["layers"]
    return {layer["name"].split("/")[0]: layer for layer in layers if "tuning_key" in layer}


def resolve(wanted, candidates):
    """A pattern stands for one of the layer's own candidates; a plain name need not be listed."""
    matches = [name for name in candidates if re.fullmatch(wanted, name)]
    return random.Random(0).choice(matches) if matches else wanted


def with_pool(key):
    """The output is then half the size, and the strides twice."""
    dtype, source, result, *window = key.split(":")
    batch, rows, cols, channels = map(int, result.split("x"))
    strides = window.pop()[len("stride") :] if ":stride" in key else "1x1"
    down, across = (2 * int(stride) for stride in strides.split("x"))
    result = f"{batch}x{rows // 2}x{cols // 2}x{channels}"
    return ":".join([dtype, source, result, *window, f"stride{down}x{across}", "pool"])


def key_for(layer, kernel):
    """Untuned, a layer may have left its residual or its pool to another."""
    key = layer["tuning_key"]
    if kernel.endswith("_pool") and not key.endswith(":pool"):
        return with_pool(key)
    return key.removesuffix(":add") + ":add" if kernel.endswith("_add") else key


def force(graphs, kernels, target, folder):
    """Graph i must be named layer{i}. Returns the model, and the flags that choose `kernels`."""
    model = folder / "model.tflite"
    model.write_bytes(side_by_side(graphs).serialize())
    untuned = layers_of(model, folder / "out", ["--target", target])
    choices = {
        name: resolve(kernels[int(name.removeprefix("layer"))], layer["candidates"])
        for name, layer in untuned.items()
    }
    lines = {f"{key_for(untuned[name], kernel)} {kernel}" for name, kernel in choices.items()}
    tuning = folder / "model.tuning"
    tuning.write_text("\n".join(["aotc-tuning 1", f"target {target}", *sorted(lines)]))
    flags = ["--target", target, "--tuning", str(tuning)]
    used = {
        name: re.sub("^xnn_.*", "xnnpack", layer["kernel"])
        for name, layer in layers_of(model, folder / "out", flags).items()
    }
    assert used == choices, set(choices.items()) ^ set(used.items())
    assert len(used) == len(graphs)
    return model, flags
