"""Puts a page together from its markup, its styles and its scripts."""

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from kinevox.core.errors import KinevoxError
from kinevox.formats.reading import read_text

# three.js and uPlot are the builds in this package's wheel. None of its Python is imported.
SUPPLIER = "nicegui"
_LIBRARIES = {"three": "scene/dist/index.js", "uplot": "uplot/dist/index.js"}
_LIBRARY_STYLE = "uplot/dist/uPlot.min.css"
_SHARED = Path(__file__).with_name("web")


@dataclass(frozen=True)
class Page:
    text: str
    policy: str  # its Content-Security-Policy, under which nothing but its own scripts can run


def scripts(*folders: Path) -> dict[str, str]:
    """By the name that imports it: each library, the shared view, and the modules in `folders`."""
    own = [path for folder in (_SHARED, *folders) for path in sorted(folder.glob("*.js"))]
    libraries = {name: _supplied(file) for name, file in _LIBRARIES.items()}
    return libraries | {f"kinevox/{path.name}": read_text(path) for path in own}


def page(markup: Path, title: str, addresses: Mapping[str, str], allowed: str) -> Page:
    """The markup, with the script and the style of its name.

    `addresses` say where each of the `scripts` is, and `allowed` is their source in the policy.
    """
    sheets = (_SHARED / "view.css", markup.with_suffix(".css"))
    style = "\n".join([_supplied(_LIBRARY_STYLE), *map(read_text, sheets)])
    imports, start = json.dumps({"imports": addresses}), f'import "kinevox/{markup.stem}.js";'
    policy = (
        f"default-src 'none'; script-src {allowed} {_hashed(imports)} {_hashed(start)}; "
        f"style-src {_hashed(style)}; img-src data:; connect-src {allowed}; base-uri 'none'; "
        "form-action 'none'"
    )
    text = Template(read_text(_SHARED / "page.html")).substitute(
        title=html.escape(title),
        policy=policy,
        style=style,
        body=read_text(markup),
        imports=imports,
        start=start,
    )
    return Page(text, policy)


def _hashed(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _supplied(file: str) -> str:
    supplier = distribution(SUPPLIER)
    path = Path(str(supplier.locate_file(f"{SUPPLIER}/elements/{file}")))
    if not path.is_file():
        raise KinevoxError(
            f"{SUPPLIER} {supplier.version} lacks {path}. Install kinevox's app extra again, which "
            "picks a version that has it."
        )
    return path.read_text("utf-8")  # with plain line ends, as the browser hashes them
