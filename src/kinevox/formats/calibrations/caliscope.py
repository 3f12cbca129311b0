"""Caliscope's `camera_array.toml`, and its older `config.toml`: RX + t in metres.

The world lies on a board or on the first camera, so any direction may be up.
"""

import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from kinevox.formats.calibrations.checks import numbers
from kinevox.formats.calibrations.listing import CalibrationFormat, Entry, Listing, capped, marked
from kinevox.formats.calibrations.pose2sim import table_entry
from kinevox.formats.reading import read_text

_OLDER_KEY = re.compile(r"cam_(\d+)")


def _read(path: Path) -> Listing:
    document = tomllib.loads(read_text(path))
    tables = document.get("cameras") or {
        match[1]: table for key, table in document.items() if (match := _OLDER_KEY.fullmatch(key))
    }
    entries = [_entry(f"cam_{number}", table) for number, table in capped(tables.items())]
    return Listing([entry for entry in entries if entry], frozenset({"up"}))


def _entry(name: str, table: dict[str, Any]) -> Entry | None:
    table = {key: value for key, value in table.items() if value != "null"}
    if table.get("ignore") is True or "matrix" not in table:
        return None
    clockwise = numbers(table.get("rotation_count", 0), (), f"rotation_count of camera {name}")
    return replace(table_entry(name, table), quarter_turns=-int(clockwise) % 4)


FORMAT = CalibrationFormat(
    "Caliscope TOML", (".toml",), marked(r"^[ \t]*(\[cameras\.|rotation_count\s*=)"), _read
)
