"""Tables of strides and of repetitions, and gait events as a C3D lists them."""

import logging
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from kinevox.analysis.gait import analyse_gait
from kinevox.analysis.repetitions import find_repetitions
from kinevox.core.result import Result
from kinevox.formats.exports.people import Clock
from kinevox.formats.exports.table import rows_as_text, write_table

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


def _write(path: Path, table: Any, notes: Iterable[str]) -> None:
    """A track, a word, and then measures."""
    names = table.dtype.names
    template = "%d,%s" + ",%.4f" * (len(names) - 2)
    write_table(path, [",".join(names)], rows_as_text(template, *(table[name] for name in names)))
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
