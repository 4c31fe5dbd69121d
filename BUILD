exports_files([
    ".clang-tidy",
    "README.md",
])
