"""Gait events, strides and what follows from them. docs/gait.md defines each measure."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from kinevox.analysis.bouts import Bout, bouts, column_means, tally
from kinevox.analysis.events import Footfalls, footfalls
from kinevox.core.anatomy import SIDES, across
from kinevox.core.arrays import Floats, Ints, Mask, unit
from kinevox.core.errors import KinevoxError
from kinevox.core.result import Result
from kinevox.core.series import interpolated
from kinevox.core.skeleton import ANKLES, HEELS, HIPS, SHOULDERS

MEASURES = ("stride_s", "stride_m", "step_m", "step_width_m", "speed_m_s", "stance_percent")
_WHO = [("track", np.int64), ("side", "U5")]
_EVENT = np.dtype([*_WHO, ("kind", "U7"), ("frame", float), ("time", float)])
_STRIDE = np.dtype([*_WHO, *((name, float) for name in ("strike_s", "toe_off_s", *MEASURES))])

_TURN_DEGREES = 30  # of the trunk's heading within a stride
_LONGEST_STRIDE_S = 3.0  # a longer one holds a stop
_OTHER_STRIKE = (0.2, 0.8)  # of the stride. Outside it, the feet land together, as in a jump.
# One camera does not measure a stride that lies within this angle of its line of sight. A step's
# width is ten times smaller, and needs a better view.
_IN_DEPTH_DEGREES, _WIDTH_IN_DEPTH_DEGREES = 30, 45
_ALONG = ("stride_m", "step_m", "speed_m_s")
_SLOWEST_HZ = 15  # below this, events are off by 50 ms, which is too much of a stance
_NO_FEET = "The input has no feet, so events are timed by the ankles, and are less exact."
_NO_STRIDES = (
    "No stride was found. One needs two strikes of one foot, and one of the other between."
)


@dataclass(frozen=True, eq=False)
class Gait:
    """Everyone's gait. The tables are structured arrays, in the order of track and then time."""

    events: np.ndarray  # track, side, kind ("strike" or "toe_off"), frame (fractional), time
    strides: np.ndarray  # the columns of NAME-gait.csv
    notes: tuple[str, ...]  # what was left out, and why
    _result_rows: int = field(repr=False)
    # For each stride: the result's rows that span it, and its strikes' positions among them.
    _spans: list[tuple[Ints, float, float]] = field(repr=False)

    def cycles(self, values: Floats, points: int = 101) -> Floats:
        """Values (N, ...) of the result's rows as (strides, points, ...), from 0 to 100%."""
        values = np.asarray(values)
        if values.shape[:1] != (self._result_rows,):
            raise KinevoxError(
                f"Give a value for each of the result's {self._result_rows} rows, and not an "
                f"array of the shape {values.shape}."
            )
        cycles = np.empty((len(self._spans), points, *values.shape[1:]))
        for cycle, (rows, start, end) in zip(cycles, self._spans, strict=True):
            cycle[:] = interpolated(values[rows].astype(float), np.linspace(start, end, points))
        return cycles

    def means(self, track: int, side: str | None = None) -> dict[str, float]:
        """Of each measure over a person's strides, or those of one side. NaN without any."""
        own = self.strides[self.strides["track"] == track]
        return column_means(own[own["side"] == side] if side else own, MEASURES)

    def symmetry(self, track: int) -> dict[str, float]:
        """Robinson's index of each measure: left less right, in percent of their mean.

        It lacks the measures that the person does not have on both sides.
        """
        left, right = (self.means(track, side) for side in SIDES)
        return {
            name: 200 * (left[name] - right[name]) / total
            for name in MEASURES
            if abs(total := left[name] + right[name]) > 0
        }


def analyse_gait(result: Result) -> Gait:
    """Of walking and running, overground or on a treadmill."""
    notes: list[str] = []
    events, strides, spans = [np.empty(0, _EVENT)], [np.empty(0, _STRIDE)], []
    omitted: defaultdict[str, Counter[int]] = defaultdict(Counter)
    latest: dict[tuple[int, str], Bout] = {}  # in which each foot last struck
    for bout in bouts(result, notes):
        feet = footfalls(bout)
        for side, own, other in zip(SIDES, feet, feet[::-1], strict=True):
            events += [_events(bout, side, "strike", own.strikes)]
            events += [_events(bout, side, "toe_off", own.toe_offs)]
            if not len(own.strikes):
                continue
            table, faults = _strides(bout, side, own, other)
            kept = faults == ""
            for what, (names, unsupported) in _unsupported(bout, own).items():
                for name in names:
                    table[name][unsupported] = np.nan
                omitted[what][bout.track] += int((unsupported & kept).sum())
            strides.append(table[kept])
            for start, end in zip(own.strikes[:-1][kept], own.strikes[1:][kept], strict=True):
                first = int(start)
                spans.append((bout.rows[first : int(end) + 2], start - first, end - first))
            for fault in [*faults[~kept].tolist(), *["a gap"] * ((bout.track, side) in latest)]:
                omitted[f"Strides left out for {fault}"][bout.track] += 1
            latest[bout.track, side] = bout
    for what, counts in omitted.items():
        notes += tally(what, counts)
    all_events, all_strides = np.concatenate(events), np.concatenate(strides)
    notes += [_NO_FEET] * bool(len(all_events) and np.isnan(result.joints[:, HEELS]).all())
    notes += [_NO_STRIDES] * (not spans)
    order = np.lexsort(([rows[0] + start for rows, start, _ in spans], all_strides["track"]))
    return Gait(
        events=all_events[np.lexsort((all_events["frame"], all_events["track"]))],
        strides=all_strides[order],
        notes=tuple(notes),
        _result_rows=len(result),
        _spans=[spans[index] for index in order],
    )


def _events(bout: Bout, side: str, kind: str, positions: Floats) -> np.ndarray:
    table = np.empty(len(positions), _EVENT)
    table["track"], table["side"], table["kind"] = bout.track, side, kind
    table["frame"], table["time"] = interpolated(bout.frame, positions), bout.seconds(positions)
    return table


@np.errstate(invalid="ignore")  # a stride of no length has no direction
def _strides(
    bout: Bout, side: str, own: Footfalls, other: Footfalls
) -> tuple[np.ndarray, np.ndarray]:
    """A row from each of a foot's strikes to the next, and the reason to leave it out, or ""."""
    start, end = own.strikes[:-1], own.strikes[1:]
    toe_off = own.toe_offs[np.searchsorted(own.toe_offs, start)]
    opposite, astray = _opposite_strikes(own, other)
    prints = own.prints(own.strikes)
    stride, step = np.diff(prints, axis=0), prints[1:] - other.prints(opposite)
    forward = unit(stride)

    table = np.empty(len(start), _STRIDE)
    table["track"], table["side"] = bout.track, side
    table["strike_s"], table["toe_off_s"] = bout.seconds(start), bout.seconds(toe_off)
    table["stride_s"] = bout.seconds(end) - table["strike_s"]
    table["stride_m"] = np.linalg.norm(stride, axis=1)
    table["step_m"] = np.vecdot(step, forward)
    table["step_width_m"] = np.abs(step[:, 0] * forward[:, 1] - step[:, 1] * forward[:, 0])
    table["speed_m_s"] = table["stride_m"] / table["stride_s"]
    table["stance_percent"] = 100 * (toe_off - start) / (end - start)

    left = np.nansum([across(bout.joints, pair)[:, :2] for pair in (HIPS, SHOULDERS)], 0)
    left = unit(interpolated(left, own.strikes))
    # A false strike of the other foot also spoils the step that is measured from it.
    brief = np.diff(other.strikes) < _LONGEST_STRIDE_S * bout.rate
    others_astray = np.pad(_opposite_strikes(other, own)[1] & brief, (1, 2))
    between = np.searchsorted(other.strikes, start)
    # Whoever goes back the way they came, with or without turning round, brakes and starts anew.
    reverses = np.zeros(len(own.strikes), bool)
    reverses[1:-1] = np.vecdot(forward[:-1], forward[1:]) < 0
    faults = {
        "a stop": end - start > _LONGEST_STRIDE_S * bout.rate,
        "feet that do not alternate": astray | others_astray[between] | others_astray[between + 1],
        "a turn": np.vecdot(left[:-1], left[1:]) < np.cos(np.radians(_TURN_DEGREES)),
        "a reversal": reverses[:-1] | reverses[1:],
    }
    return table, np.select(list(faults.values()), list(faults), "")


def _unsupported(bout: Bout, own: Footfalls) -> dict[str, tuple[tuple[str, ...], Mask]]:
    """Each reason to leave some measures empty, with their names and the strides it holds for."""
    forward = unit(np.diff(own.prints(own.strikes), axis=0) + 1e-9)
    middles = (own.strikes[:-1] + own.strikes[1:]) / 2
    sight = unit(interpolated(bout.joints[:, ANKLES].mean(1) - bout.camera, middles))[:, :2]
    along = np.abs(np.vecdot(sight, forward)) > np.cos(np.radians(_IN_DEPTH_DEGREES))
    sideways = np.abs(np.vecdot(sight, forward[:, ::-1] * [-1, 1]))
    sideways = sideways > np.cos(np.radians(_WIDTH_IN_DEPTH_DEGREES))
    return {
        "Strides with no lengths or speed, which one camera sees only from the side": (
            _ALONG,
            along,
        ),
        "Strides with no step width, which one camera sees only from the front or behind": (
            ("step_width_m",),
            sideways,
        ),
        f"Strides with no toe-off or stance, which need {_SLOWEST_HZ} frames a second": (
            ("toe_off_s", "stance_percent"),
            np.full(len(middles), round(bout.rate) < _SLOWEST_HZ),
        ),
    }


def _opposite_strikes(own: Footfalls, other: Footfalls) -> tuple[Floats, Mask]:
    """The other foot's strike in each stride, and where it has not just one, near the middle."""
    between = np.searchsorted(other.strikes, own.strikes)
    opposite = np.append(other.strikes, 0)[between[:-1]]
    phase = (opposite - own.strikes[:-1]) / np.diff(own.strikes)
    return opposite, (np.diff(between) != 1) | (phase != phase.clip(*_OTHER_STRIKE))
