"""EasyMocap's `intri.yml` and `extri.yml`, in OpenCV's YAML: RX + T in metres, Z up."""

import re
from pathlib import Path
from typing import Any

import yaml

from kinevox.formats.calibrations.checks import as_matrix, checked_camera, numbers
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.reading import read_text, visible_entries

_LIMIT_MB = 1  # a camera takes 0.0005, and YAML is slow to parse
# YAML's own directive has a space where OpenCV writes a colon.
_DIRECTIVE = re.compile(r"^[ \t]*%YAML.*", re.MULTILINE)


class _Loader(yaml.BaseLoader):
    """Builds only text, lists and mappings, whatever the tags say, so no file can run code."""

    def compose_node(self, parent: Any, index: Any) -> Any:
        # Aliases of aliases let a few lines stand for billions of values.
        if self.check_event(yaml.AliasEvent):
            raise ValueError("it has a YAML alias, which EasyMocap does not write")
        return super().compose_node(parent, index)


def _read(path: Path) -> Listing:
    values = _load(path)
    if partner := _partner(path):
        values = _load(partner) | values
    names = [key.removeprefix("K_") for key in values if key.startswith("K_")]
    if not names:
        raise ValueError("it has no intrinsics, and no intri.yml lies beside it")
    return Listing([_entry(name, values) for name in capped(names)])


def _partner(path: Path) -> Path | None:
    """The other file of the pair."""
    name = path.name.lower()
    wanted = {name.replace("intri", "extri"), name.replace("extri", "intri")} - {name}
    return next(
        (other for other in visible_entries(path.parent) if other.name.lower() in wanted), None
    )


def _load(path: Path) -> dict[str, Any]:
    """The file's values by key, with each matrix as a flat list."""
    try:
        document = yaml.load(_DIRECTIVE.sub("", read_text(path, _LIMIT_MB)), _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"in {path.name}, {' '.join(str(error).split())}") from error
    if not isinstance(document, dict):
        raise ValueError(f"{path.name} holds no keys")
    return {
        key: value["data"] if isinstance(value, dict) else value for key, value in document.items()
    }


def _entry(name: str, values: dict[str, Any]) -> Entry:
    def first(*prefixes: str) -> Any:
        return next(
            (values[key] for prefix in prefixes if (key := f"{prefix}_{name}") in values), None
        )

    matrix = numbers(first("K"), (3, 3), f"K_{name}")
    size = numbers([first("W") or 0, first("H") or 0], (2,), f"W_{name} and H_{name}")
    sized, rotation = bool(size.min() > 0), first("R", "Rot")
    pose = {}
    if rotation or first("T"):
        pose = {"rotation": as_matrix(rotation, name), "translation": first("T")}
    camera = checked_camera(
        name,
        size=size if sized else 2 * matrix[:2, 2],
        matrix=matrix,
        distortion=first("D") or values[f"dist_{name}"],
        **pose,
    )
    return Entry(camera, posed=bool(pose), sized=sized)


FORMAT = CalibrationFormat(
    "EasyMocap YAML", (".yml", ".yaml"), marked(r"^(K|R|Rot)_.+:\s*!!opencv-matrix"), _read
)
