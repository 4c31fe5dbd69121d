"""--input-format, and the normalization and labels in a file's metadata."""

import io
import os
import subprocess
import zipfile

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from tests.support import aotc
from tests.support.graph import pack
from tests.tflite_ops.cases import FLOAT, Cases, Kind

MEAN, STD = np.float32([120, 110, 100]), np.float32([60, 55, 70])
NORMALIZE = ["--input-mean", "120,110,100", "--input-std", "60,55,70"]
QUANTIZED = Kind("int8", 0.02, -5)
LABELS = ["plain", 'a "quote" and a \\', "*/ ??/", "naïve"]


def echo(kind, shape=(1, 37, 21, 3)):
    """A model that gives its input back."""
    c = Cases()
    c.case("RESHAPE", [c.input(shape, kind), c.constant(shape)])
    return c


def pixels(shape=(1, 37, 21, 3), dtype=np.uint8):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max + 1, (2, *shape), dtype)


def colours(words):
    fields = [(words >> 11, 5), (words >> 5 & 63, 6), (words & 31, 5)]
    return np.stack([x << (8 - bits) | x >> (2 * bits - 8) for x, bits in fields], -1)


def test_uint8_is_normalized_for_a_float_model():
    given = pixels()
    (found,) = aotc.run(pack(echo(FLOAT).model()), [given], ["--input-format=t0=uint8", *NORMALIZE])
    np.testing.assert_allclose(found, (given - MEAN) / STD, rtol=1e-6)


def test_rgb565_is_normalized_and_quantized_with_no_float_buffer(tmp_path):
    words, path = pixels((1, 37, 21), np.uint16), tmp_path / "model.tflite"
    path.write_bytes(pack(echo(QUANTIZED).model()))
    flags = ["--input-format", "t0=rgb565", *NORMALIZE]
    (found,) = aotc.run(path, [words], flags)
    real = (colours(words).astype(np.float32) - MEAN) / STD
    np.testing.assert_array_equal(found, np.clip(np.rint(real * np.float32(50)) - 5, -128, 127))
    layers = aotc.compile_model(path, flags)["layers"]
    assert not [layer for layer in layers if layer["result"].startswith("f32")]


def test_grey_and_planar_models_take_rgb565():
    words, flags = pixels((1, 37, 21), np.uint16), ["--input-format", "rgb565", "--reference"]
    (grey,) = aotc.run(pack(echo(FLOAT, (1, 37, 21, 1)).model()), [words], flags)
    np.testing.assert_allclose(grey[..., 0], colours(words) @ [0.299, 0.587, 0.114], atol=1.1)
    (planes,) = aotc.run(pack(echo(FLOAT, (1, 3, 37, 21)).model()), [words], flags)
    np.testing.assert_array_equal(np.moveaxis(planes, 2, -1), colours(words))


def test_rgb565_keeps_its_rows_under_other_flags():
    words, flags = pixels((1, 8, 10), np.uint16), ["--input-format", "rgb565", "--reference"]
    planar = pack(echo(FLOAT, (1, 3, 8, 10)).model())
    (planes,) = aotc.run(planar, [words], [*flags, "--enable-pass", "nhwc-inputs"])
    np.testing.assert_array_equal(np.moveaxis(planes, 2, -1), colours(words))
    packed = pack(echo(FLOAT, (1, 20, 10, 3)).model())
    (rows,) = aotc.run(packed, [words], [*flags, "--stream", "1", "--hop", "8"])
    np.testing.assert_array_equal(rows, colours(words))


def test_with_no_normalization_pixels_span_a_quantized_range():
    given, flags = pixels(), ["--input-format", "uint8", "--reference"]
    (found,) = aotc.run(pack(echo(QUANTIZED).model()), [given], flags)
    np.testing.assert_array_equal(found, given.astype(int) - 128)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--input-format nothing=uint8", 'The model has "t0"'),
        ("--input-format t0=yuv", "The choices are uint8, rgb565"),
        ("--input-format uint8 --input-mean 1,2", "cannot take 2 values"),
        ("--input-format uint8 --input-std 0", "cannot be 0"),
        ("--input-mean 1", "need --input-format"),
    ],
)
def test_mistakes_are_named(flags, message):
    with pytest.raises(aotc.AotcError, match=message):
        aotc.run(pack(echo(FLOAT).model()), [pixels()], flags.split())


def metadata():
    builder = flatbuffers.Builder()

    def table(offsets, small=None):
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, value in (small or {}).items():
            builder.PrependUint8Slot(slot, value, 0)
        return builder.EndObject()

    def only(item):
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    step = table({0: builder.CreateNumpyVector(MEAN), 1: builder.CreateNumpyVector(STD)})
    image = table({4: only(table({1: step}, {0: 1}))})
    scores = table({6: only(table({0: builder.CreateString("labels.txt")}, {2: 2}))})
    builder.Finish(table({3: only(table({2: only(image), 3: only(scores)}))}), b"M001")
    return bytes(builder.Output())


def with_metadata(path, content):
    model = echo(FLOAT).model()
    model.metadata = [schema.MetadataT(name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
    file = io.BytesIO(pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr("other.txt", "not these")
        archive.writestr("labels.txt", "\r\n".join(LABELS) + "\n")
    path.write_bytes(file.getvalue())
    return path


def test_metadata_reaches_inspect_the_header_and_the_pixels(tmp_path):
    path = with_metadata(tmp_path / "model.tflite", metadata())
    printed = subprocess.check_output([os.environ["AOTC"], "inspect", path], text=True)
    assert "mean 120,110,100, std 60,55,70" in printed
    assert '4 labels: "plain"' in printed

    aotc.compile_into(path, tmp_path)
    (tmp_path / "main.c").write_text("""#include <stdio.h>
        #include "model.h"
        const char* const labels[MODEL_OUTPUT_LABEL_COUNT] = MODEL_OUTPUT_LABELS;
        const float mean[] = MODEL_INPUT_MEAN, deviation[] = MODEL_INPUT_STD;
        int main(void) {
          for (int i = 0; i < MODEL_OUTPUT_LABEL_COUNT; ++i) puts(labels[i]);
          return mean[1] != 110 || deviation[2] != 70;
        }""")
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "main.c"], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]).decode().splitlines() == LABELS

    (found,) = aotc.run(path, [pixels()], ["--input-format", "uint8", "--reference"])
    np.testing.assert_allclose(found, (pixels() - MEAN) / STD, rtol=1e-6)


def test_damaged_metadata_is_left_out(tmp_path):
    report = aotc.compile_model(with_metadata(tmp_path / "model.tflite", metadata()[:30]))
    assert "mean" not in report["inputs"][0]
    assert "labels" not in report["outputs"][0]
