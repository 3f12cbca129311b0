"""Tables of strides, gait cycles, repetitions and their means, and a C3D's gait events."""

import logging
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.analysis.gait import analyse_gait
from kinevox.analysis.repetitions import find_repetitions
from kinevox.analysis.summary import summarise
from kinevox.core.result import Result
from kinevox.formats.exports.angles import signed_angles
from kinevox.formats.exports.csv import centres_of_mass
from kinevox.formats.exports.people import Clock
from kinevox.formats.exports.table import rows_as_text, write_table

_CYCLE_POINTS = 101
_MOST_EVENTS = 255  # as the length of a C3D's list is one byte
_C3D_EVENTS = {"strike": ("Foot Strike", 1), "toe_off": ("Foot Off", 2)}  # Vicon's label and icon

_log = logging.getLogger(__name__)


def write_gait(result: Result, path: Path) -> None:
    """A row for each stride."""
    gait = analyse_gait(result)
    _write(path, gait.strides, gait.notes)


def write_repetitions(result: Result, path: Path) -> None:
    """A row for each squat, rise from a seat, or jump."""
    repetitions = find_repetitions(result)
    _write(path, repetitions.table, repetitions.notes)


def write_summary(result: Result, path: Path) -> None:
    """A row for each person."""
    summary = summarise(result)
    _write(path, summary.table, summary.notes)


def write_cycles(result: Result, path: Path) -> None:
    """A row for each percent of each stride, with the signed angles of the stride's own side."""
    gait, angles = analyse_gait(result), signed_angles(result)
    angles["com_height_m"] = centres_of_mass(result)[:, 2]
    left, right = (
        {
            name.removeprefix(own).removesuffix("_isb"): index
            for index, name in enumerate(angles)
            if not name.startswith(other)
        }
        for own, other in (("left_", "right_"), ("right_", "left_"))
    )
    cycles = gait.cycles(np.column_stack([*angles.values()]), _CYCLE_POINTS)
    heading = cycles[..., left["pelvis_rotation"]]
    heading -= heading.mean(1, keepdims=True)
    picked = np.where(gait.strides["side"][:, None] == "left", [*left.values()], [*right.values()])
    values = np.take_along_axis(cycles, picked[:, None], 2).reshape(-1, len(left))
    stride, percent = np.divmod(np.arange(len(values)), _CYCLE_POINTS)
    keys = gait.strides["track"][stride], gait.strides["side"][stride], stride, percent
    body = rows_as_text(*((key, 0) for key in keys), (values[:, :-1], 2), (values[:, -1], 4))
    write_table(path, [",".join(["track", "side", "stride", "percent", *left])], body)
    lacking = [name for name, own in zip(left, values.T, strict=True) if np.isnan(own).any()]
    unseen = f"Empty where a joint was not seen: {', '.join(lacking)}."
    _announce(path, [*gait.notes, *[unseen] * bool(lacking)])


def as_text(table: Any) -> Iterator[str]:
    """A structured array's lines, with empty cells for NaN."""
    columns = (table[name] for name in table.dtype.names)
    return rows_as_text(*((own, 4 if own.dtype.kind == "f" else 0) for own in columns))


def _write(path: Path, table: Any, notes: Iterable[str]) -> None:
    write_table(path, [",".join(table.dtype.names)], as_text(table))
    _announce(path, notes)


def _announce(path: Path, notes: Iterable[str]) -> None:
    for note in notes:
        _log.info("%s: %s", path.name, note)


def event_groups(result: Result, clock: Clock, first: int) -> dict[str, dict[str, Any]]:
    """A C3D's parameters for the gait events. `first` is its first frame, counted from 0."""
    events = analyse_gait(result).events
    if not len(events):
        return {}
    if len(events) > _MOST_EVENTS:
        warnings.warn(
            f"A C3D has room for {_MOST_EVENTS} gait events, so it holds the first of these "
            f"{len(events):,}. Export it in parts with --frames, or use NAME-gait.csv.",
            stacklevel=2,
        )
    events = events[events["frame"].argsort(kind="stable")[:_MOST_EVENTS]]
    ticks = np.interp(events["frame"], result.frame, clock.ticks)
    labels, icons = zip(*(_C3D_EVENTS[kind] for kind in events["kind"]), strict=True)
    return {
        "EVENT": {
            "USED": np.uint16(len(events)),
            "CONTEXTS": [side.title() for side in events["side"]],
            "LABELS": list(labels),
            "DESCRIPTIONS": [""] * len(events),
            "SUBJECTS": [f"Track{track}" for track in events["track"]],
            # Whole minutes, and then seconds.
            "TIMES": np.column_stack(np.divmod((first + ticks) / clock.rate, 60)).astype("<f4"),
            "ICON_IDS": np.array(icons, "<i2"),
            "GENERIC_FLAGS": np.zeros(len(events), "<i2"),
        },
        "EVENT_CONTEXT": {"USED": np.uint16(2), "LABELS": ["Left", "Right"]},
    }
