"""A row for each person: the means of their strides and repetitions."""

from dataclasses import dataclass

import numpy as np

from kinevox.analysis.bouts import column_means
from kinevox.analysis.gait import MEASURES, Gait, analyse_gait
from kinevox.analysis.repetitions import KINDS, find_repetitions
from kinevox.core.anatomy import SIDES
from kinevox.core.result import Result

_BY_SIDE = [name for name in MEASURES if name != "speed_m_s"]
_BY_KIND = ("duration_s", "height_m", "knee_flexion_deg")
_STEPS_A_MINUTE = 120  # at one stride a second
SUMMARY = np.dtype(
    [
        *((name, np.int64) for name in ("track", "strides", *(f"{kind}s" for kind in KINDS))),
        *((name, float) for name in ("speed_m_s", "cadence_steps_min")),
        *((f"{of}_{name}", float) for name in _BY_SIDE for of in (*SIDES, "symmetry")),
        *((f"{kind}_{name}", float) for kind in KINDS for name in _BY_KIND),
    ]
)


@dataclass(frozen=True, eq=False)
class Summary:
    table: np.ndarray  # of `SUMMARY`, with NaN for what was not measured
    notes: tuple[str, ...]  # what was left out, and why


def summarise(result: Result) -> Summary:
    gait, repetitions = analyse_gait(result), find_repetitions(result)
    tracks = np.unique(result.track).tolist()
    table = np.empty(len(tracks), SUMMARY)
    for row, track in zip(table, tracks, strict=True):
        own = repetitions.table[repetitions.table["track"] == track]
        cells = {"track": track, **_of_gait(gait, track), **_of_repetitions(own)}
        for name in SUMMARY.names or ():
            row[name] = cells.get(name, np.nan)
    return Summary(table, tuple(dict.fromkeys([*gait.notes, *repetitions.notes])))


def _of_gait(gait: Gait, track: int) -> dict[str, float]:
    both = gait.means(track)
    groups = {side: gait.means(track, side) for side in SIDES} | {"symmetry": gait.symmetry(track)}
    return {
        "strides": (gait.strides["track"] == track).sum(),
        "speed_m_s": both["speed_m_s"],
        "cadence_steps_min": _STEPS_A_MINUTE / both["stride_s"],
        **{f"{of}_{name}": value for of, own in groups.items() for name, value in own.items()},
    }


def _of_repetitions(table: np.ndarray) -> dict[str, float]:
    cells: dict[str, float] = {}
    for kind in KINDS:
        own = table[table["kind"] == kind]
        cells[f"{kind}s"] = len(own)
        cells |= {f"{kind}_{name}": mean for name, mean in column_means(own, _BY_KIND).items()}
    return cells
