exports_files([
    "digits.tflite",
    "seven.txt",
])
