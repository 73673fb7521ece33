"""The paper and its supplement as PDFs, printed by Chromium."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from paperlib.paper.build.execute import short_scratch
from paperlib.paper.build.printed import documents
from paperlib.paper.errors import PaperError

BROWSER_VARIABLE = "PAPERLIB_BROWSER"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")
_QUIET = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
_PATIENCE_SECONDS = 600


def find_browser() -> str:
    named = os.environ.get(BROWSER_VARIABLE)
    for name in [named] if named else _BROWSERS:
        if path := shutil.which(name):
            return path
    cause = (
        f"{BROWSER_VARIABLE} names {named}, which is no program" if named else "Found no browser"
    )
    raise PaperError(
        f"{cause}. "
        "Install the system package `chromium` (on Debian: apt-get install chromium), or set "
        f"{BROWSER_VARIABLE} to the path of Chromium or Chrome."
    )


def print_pdfs(html: Path, contents: Path, folder: Path) -> list[Path]:
    """Print the book in ``html`` to ``paper.pdf`` and ``supplement.pdf`` in ``folder``."""
    printed = []
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        for name, document in documents(html, contents).items():
            page = Path(scratch) / f"{name}.html"
            page.write_text(document, encoding="utf-8")
            printed.append(print_page(page).replace(folder / f"{name}.pdf"))
    return printed


def print_page(page: Path) -> Path:
    """Print an HTML file to a PDF beside it."""
    browser, printed = find_browser(), page.with_suffix(".pdf")
    command = [browser, *_QUIET, f"--user-data-dir={page.with_suffix('.profile')}"]
    # Chromium will not start as root inside its sandbox.
    command += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command += ["--no-pdf-header-footer", "--generate-pdf-document-outline"]
    # Virtual time lets the mathematics be typeset before the page is printed.
    command += ["--virtual-time-budget=60000", f"--print-to-pdf={printed}", page.resolve().as_uri()]
    environment = os.environ | {"TMPDIR": short_scratch() or tempfile.gettempdir()}
    try:
        done = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=_PATIENCE_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise PaperError(
            f"{browser} printed no PDF in {_PATIENCE_SECONDS} s. Try again on an idle machine, or "
            f"name another browser in {BROWSER_VARIABLE}."
        ) from None
    if not printed.exists():
        raise PaperError(f"{browser} printed no PDF:\n{done.stderr[-2000:]}")
    return printed
