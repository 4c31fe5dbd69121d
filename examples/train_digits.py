"""Trains a small digit classifier and writes it as an int8 .tflite file with a sample input.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" (E. Alpaydin and
C. Kaynak, 1998, UCI Machine Learning Repository, CC BY 4.0): 8x8 images with values 0 to 16.
"""

import argparse
import tempfile
from pathlib import Path

import keras
import numpy as np
import numpy.typing as npt
import tensorflow as tf
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

Images = npt.NDArray[np.float32]
Labels = npt.NDArray[np.int64]

SEED = 1
INK_MAX = 16


def train(images: Images, labels: Labels) -> keras.Model:
    model = keras.Sequential(
        [
            keras.Input((8, 8, 1)),
            keras.layers.Conv2D(12, 3, padding="same", activation="relu"),
            keras.layers.DepthwiseConv2D(3, padding="same", activation="relu"),
            keras.layers.Conv2D(16, 1, activation="relu"),
            keras.layers.MaxPooling2D(2),
            keras.layers.Flatten(),
            keras.layers.Dropout(0.3),
            keras.layers.Dense(10, activation="softmax"),
        ]
    )
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(images, labels, batch_size=64, epochs=40, verbose=0)
    return model


def convert_to_int8(model: keras.Model, calibration: Images) -> bytes:
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.add_endpoint(
        "serving_default",
        lambda image: {"scores": model(image)},
        [tf.TensorSpec((1, 8, 8, 1), tf.float32, name="image")],
    )
    with tempfile.TemporaryDirectory() as saved_model:
        archive.write_out(saved_model, verbose=False)
        converter = tf.lite.TFLiteConverter.from_saved_model(saved_model)
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: ([image[None]] for image in calibration)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
        converter.inference_input_type = tf.int8
        converter.inference_output_type = tf.int8
        return bytes(converter.convert())


def count_correct(flatbuffer: bytes, images: Images, labels: Labels) -> int:
    classify = tf.lite.Interpreter(model_content=flatbuffer).get_signature_runner()
    scale, zero_point = classify.get_input_details()["image"]["quantization"]
    quantized = np.clip(np.rint(images / scale) + zero_point, -128, 127).astype(np.int8)
    guesses = [classify(image=image[None])["scores"].argmax() for image in quantized]
    return int(np.sum(guesses == labels))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output-dir", type=Path, default=Path(__file__).parent)
    output_dir = parser.parse_args().output_dir

    keras.utils.set_random_seed(SEED)
    digits = load_digits()
    images = (digits.images[..., None] / INK_MAX).astype(np.float32)
    train_images, test_images, train_labels, test_labels = train_test_split(
        images, digits.target, test_size=0.25, stratify=digits.target, random_state=SEED
    )
    flatbuffer = convert_to_int8(train(train_images, train_labels), train_images)
    (output_dir / "digits.tflite").write_bytes(flatbuffer)

    seven = test_images[test_labels == 7][0]
    np.savetxt(output_dir / "seven.txt", seven[..., 0] * INK_MAX, fmt="%2d")
    correct = count_correct(flatbuffer, test_images, test_labels)
    print(f"{len(flatbuffer)} bytes; {correct} of {len(test_labels)} held-out images correct")


if __name__ == "__main__":
    main()
