"""Packs the aotc binary, the CMake package and the Python module into a wheel."""

import argparse
import base64
import hashlib
import zipfile
from pathlib import Path

_METADATA = """\
Metadata-Version: 2.4
Name: aotc
Version: {version}
Summary: An ahead-of-time model compiler for embedded devices
License-Expression: Apache-2.0 AND BSD-2-Clause AND BSD-3-Clause AND MIT
Requires-Python: >=3.10
Requires-Dist: numpy>=1.23
"""


def _record(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{path},sha256={digest},{len(content)}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    for flag in ("--binary", "--version_header"):
        parser.add_argument(flag, type=Path, required=True)
    for flag in ("--cmake_package", "--license_files", "--module"):
        parser.add_argument(flag, type=Path, required=True, nargs="+")
    args = parser.parse_args()
    _, version, tag = args.wheel.stem.split("-", 2)
    if f'"{version}"' not in args.version_header.read_text():
        raise SystemExit(f"The binary is not version {version}. Update the wheel's version.")

    data, info = f"aotc-{version}.data", f"aotc-{version}.dist-info"
    program = "aotc.exe" if "-win" in tag else "aotc"
    sources = {
        **{f"aotc/{file.name}": file for file in args.module},
        f"{data}/scripts/{program}": args.binary,
        **{f"{data}/data/lib/cmake/aotc/{file.name}": file for file in args.cmake_package},
        **{f"{info}/licenses/{file.name}": file for file in args.license_files},
    }
    files = {path: source.read_bytes() for path, source in sources.items()}
    files[f"{info}/METADATA"] = _METADATA.format(version=version).encode()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: aotc\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    records = [_record(path, content) for path, content in files.items()]
    files[f"{info}/RECORD"] = "".join([*records, f"{info}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(args.wheel, "w") as wheel:
        for path, content in files.items():
            entry = zipfile.ZipInfo(path)  # Its date is fixed, so builds repeat.
            entry.external_attr = (0o100755 if "/scripts/" in path else 0o100644) << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
