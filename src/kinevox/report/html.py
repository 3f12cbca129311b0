"""The report: one HTML file with its scripts and its data inside."""

import base64
import gzip
from pathlib import Path

from kinevox.core.result import Result
from kinevox.report.contents import ResultView
from kinevox.report.packing import pack
from kinevox.report.page import page, scripts
from kinevox.storage.signature import BLANK, signing

_MARKUP = Path(__file__).with_name("web") / "report.html"
_COMPRESSION = 6  # the highest takes many times as long, and saves little


def write_report(result: Result, path: Path) -> None:
    """It is titled after its own name, and holds no footage and no paths."""
    view = ResultView(result)
    data = pack(view.header() | {"gait": view.gait()}, view.arrays())
    addresses = {
        name: _address(text.encode(), "text/javascript") for name, text in scripts().items()
    }
    # The import map also tells the script where its data is.
    addresses["data"] = _address(gzip.compress(data, _COMPRESSION, mtime=0), "application/gzip")
    text = page(_MARKUP, path.stem, addresses, "data:").text
    with signing(path) as temporary:
        temporary.write_bytes(f"{text}<!-- {BLANK} -->\n".encode(errors="replace"))


def _address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
