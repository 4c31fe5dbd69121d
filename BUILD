exports_files([
    ".clang-tidy",
    "LICENSE",
    "README.md",
])
