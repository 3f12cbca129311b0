"""Which of a result's joints are measurements, and which stretches should not be trusted."""

import heapq
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Mask
from kinevox.core.result import Result
from kinevox.core.skeleton import ANKLES, ELBOWS, KNEES, WRISTS

# A joint is measured if a camera saw it in this share of the frames this near. So a moment's
# occlusion leaves no hole, and one stray detection makes no measurement.
_SEEN_SHARE, _NEAR_S = 0.3, 0.5
# Limbs are in doubt beyond this mean expected error, which is over twice what one camera usually
# gives, or if no camera sees any of their joints.
_LIMBS = {"legs": ([*KNEES, *ANKLES], 0.15), "arms": ([*ELBOWS, *WRISTS], 0.28)}
# Doubtful frames this near make one stretch. Only so many are named, and none shorter than this.
_JOINED_S, _MOST_NAMED, _SHORTEST_S = 0.3, 6, 0.15
DOUBTS_PREFIX = "Hidden or poorly seen, and so not to be trusted: "


def measured(result: Result) -> Mask:
    """(N, 23). Any other joint is only the motion prior's estimate."""
    mask, order = np.zeros(result.views.shape, bool), np.argsort(result.track, kind="stable")
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(result.track[order]))):
        time = result.time[rows]
        first, stop = np.searchsorted(time, [time - _NEAR_S, time + _NEAR_S])
        seen = np.insert((result.views[rows] > 0).cumsum(0, np.int32), 0, 0, 0)
        mask[rows] = seen[stop] - seen[first] >= _SEEN_SHARE * (stop - first)[:, None]
    return mask


def only_measured(joints: Floats, mask: Mask) -> Floats:
    """With NaN for the estimates, so that no angle is made of them."""
    return np.where(mask[..., None], joints, np.nan)


@dataclass(frozen=True)
class Doubt:
    """A stretch in which one person's arms or legs are not to be trusted. Both ends count."""

    track: int
    limbs: str
    frames: tuple[int, int]
    times: tuple[float, float]

    @property
    def seconds(self) -> float:
        return self.times[1] - self.times[0]


def doubts(pieces: Iterable[Mapping[str, np.ndarray] | np.ndarray]) -> str:
    """Names the longest doubtful stretches among a result's rows, or is empty without any.

    The rows come in order, in pieces that have a result's keys.
    """
    found = doubtful_stretches(pieces)
    longest = heapq.nlargest(_MOST_NAMED + 1, found, key=lambda d: (d.seconds, -d.track, d.limbs))
    named = sorted(
        longest[:_MOST_NAMED], key=lambda doubt: (doubt.track, doubt.frames, doubt.limbs)
    )
    parts = [f"track {d.track}'s {d.limbs} in frames {d.frames[0]} to {d.frames[1]}" for d in named]
    parts += ["shorter stretches that `sigma_m` shows"] * (len(longest) > _MOST_NAMED)
    return f"{DOUBTS_PREFIX}{'; '.join(parts)}." * bool(parts)


def doubtful_stretches(pieces: Iterable[Mapping[str, np.ndarray] | np.ndarray]) -> Iterator[Doubt]:
    """All that `doubts` chooses among, in no order."""
    return (doubt for doubt in _stretches(pieces) if doubt.seconds >= _SHORTEST_S)


def _stretches(pieces: Iterable[Mapping[str, np.ndarray] | np.ndarray]) -> Iterator[Doubt]:
    latest: dict[tuple[int, str], Doubt] = {}
    for rows in pieces:
        for limbs, (joints, limit) in _LIMBS.items():
            bad = (rows["sigma_m"][:, joints].mean(1) > limit) | ~rows["views"][:, joints].any(1)
            columns = (rows[key][bad].tolist() for key in ("track", "frame", "time"))
            for track, frame, time in zip(*columns, strict=True):
                own = latest.get((track, limbs))
                if own and time - own.times[1] > _JOINED_S:
                    yield own
                    own = None
                first, start = (own.frames[0], own.times[0]) if own else (frame, time)
                latest[track, limbs] = Doubt(track, limbs, (first, frame), (start, time))
    yield from latest.values()
