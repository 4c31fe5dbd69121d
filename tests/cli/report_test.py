"""report.html, as a browser shows it."""

import html
import re
from pathlib import Path

from tests.cli import models
from tests.cli.tools import aotc, call

CHROMIUM_FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--user-data-dir=profile",
]


def test_a_thousand_layers_with_markup_in_their_names():
    markup = "</script><img src=x onerror=alert(1)>"
    aotc(models.chain([f"{markup}{i}" for i in range(1000)]))
    url = Path("chain/report.html").absolute().as_uri()
    # Chromium keeps a socket in $TMPDIR, and a socket's path must be short.
    environment = {"HOME": str(Path.cwd()), "TMPDIR": "/tmp"}
    page = call("chromium", *CHROMIUM_FLAGS, "--dump-dom", url, env=environment).stdout

    layers = re.search(r'<table id="layers">.*?</table>', page, re.DOTALL)[0]
    assert layers.count(f">{html.escape(markup)}") == 1000
    assert "<img" not in re.sub(r'title="[^"]*"', "", page)
    assert page.count("<circle") == 1002
    assert "<rect" in page
