"""Dependencies arrive on a machine that has no git, curl or apt."""

import functools
import hashlib
import http.server
import shutil
import subprocess
import sys
import tarfile
import threading
from pathlib import Path

import pytest

SCRIPTS = Path("third_party").absolute()
BASE_TOOLS = ["bash", "dirname", "flock", "gzip", "mkdir", "mktemp", "rm", "tar"]


@pytest.fixture
def site(tmp_path):
    """The address at which tmp_path is served."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_sources_need_only_python(site, tmp_path):
    for folder in ("bin", "library/archive", "library-abc", "first", "second"):
        (tmp_path / folder).mkdir(parents=True)
    for tool in BASE_TOOLS:
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    (tmp_path / "library-abc/source.c").write_text("int x;")
    served = tmp_path / "library/archive/abc.tar.gz"
    with tarfile.open(served, "w:gz") as archive:
        archive.add(tmp_path / "library-abc", "library-abc")

    command = ["bash", SCRIPTS / "fetch_source.sh", f"{site}/library.git", "abc", "lib", "0", "1"]
    env = {"PATH": str(tmp_path / "bin"), "HOME": tmp_path}
    for folder in ("first", "second"):
        subprocess.run(command, cwd=tmp_path / folder, env=env, check=True)
        assert (tmp_path / folder / "source.c").read_text() == "int x;"
        served.unlink(missing_ok=True)  # The second comes from the cache.


@pytest.mark.parametrize(("pinned", "arrives"), [(b"program", True), (b"another", False)])
def test_a_download_must_have_its_hash(site, tmp_path, pinned, arrives):
    (tmp_path / "served").write_bytes(b"program")
    arguments = [f"{site}/served", tmp_path / "copy", hashlib.sha256(pinned).hexdigest()]
    result = subprocess.run([sys.executable, SCRIPTS / "download.py", *arguments], env={})
    assert (result.returncode == 0) == (tmp_path / "copy").exists() == arrives
