"""Which tracks are one person: agglomerative clustering on a log-likelihood ratio.

Each cue compares two Gaussians for a difference between tracks: that of one person seen twice, and
that of two people. Tracks that were seen apart at once are never joined.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from kinevox.core.arrays import Floats, Ints
from kinevox.tracking.profiles import HANDOVER_S, Profiles

# Standard deviations of a difference between two tracks: of one person, and of two people.
_SIZE_SIGMAS = 0.015, 0.09  # of the logarithm
_PROPORTION_SIGMAS = 0.025, 0.05
_COLOUR_SIGMAS = np.array([10.0, 3.5, 5.0]), np.array([25.0, 10.0, 14.0])  # CIELAB
# Many dress alike from head to foot, so a part that matches counts for only this share.
_MATCHING_COLOUR_SHARE = 0.5
# A lone frame's proportions and colours have these many times the variance of a long track's.
_ONE_FRAME_VARIANCE = 10.0
# Light and occlusion can mislead any one cue, so each is an outlier with this probability.
_OUTLIER = 0.015
# Someone unseen strays by this much at once and per second. A stranger is anywhere in the scene.
_STRAY_M, _STRAY_M_PER_S, _SCENE_M = 0.4, 2.0, 5.0
_ONE_VIEW_SIGMA_M = 1.0  # of a place
# Nor does a stranger often come just when someone has gone. That counts for gaps between these.
_AT_ONCE_S, _SOON_S = 0.1, 3.0
# Nobody gets further than a sprinter, given one camera's error in their place.
_FASTEST_M_PER_S, _PLACE_ERROR_M = 11.0, 2.0
# The log-likelihood ratio that joins two tracks, and its lead over a rival that excludes it.
_SAME, _LEAD = 2.0, 1.5
# Tracks that are in one place for this share of their common frames are a person and their double.
_DOUBLE_SHARE, _DOUBLE_RATIO = 0.8, 20.0
# Each track is compared with this many before it, and keeps the best few.
_COMPARED, _KEPT = 200, 8


@dataclass(frozen=True, eq=False)
class Identities:
    """Tracks are indices into the profiles."""

    person: Ints  # (T,) of each track, as the index of one of that person's tracks
    doubts: list[tuple[int, int]]  # tracks that would have been joined but for a rival


def identify(found: Profiles, *, expected: bool) -> Identities:
    """If only a few people are `expected`, it is enough that a join is likelier than not."""
    least = _SAME / 4 if expected else _SAME
    links, rivals = _links(found, least), defaultdict(list)
    for link in links:
        rivals[link[1]].append(link)
        rivals[link[2]].append(link)
    clusters, doubts = _Clusters(found), []
    for ratio, a, b in links:
        if clusters.person[a] == clusters.person[b] or clusters.exclude(a, b):
            continue
        contested = ratio < _DOUBLE_RATIO and any(
            other > ratio - _LEAD
            and clusters.exclude(rival, partner)
            and not clusters.exclude(rival, own)
            for own, partner in ((a, b), (b, a))
            for other, *pair in rivals[own]
            for rival in {*pair} - {a, b}
        )
        if contested:
            doubts.append((a, b))
        else:
            clusters.join(a, b)
    person = clusters.person
    return Identities(person, [(a, b) for a, b in doubts if person[a] != person[b]])


def log_ratios(a: np.ndarray, b: np.ndarray) -> Floats:
    """For profiles that broadcast: the log-likelihood ratio of one person to two."""
    noise = a["size_sigma"] ** 2 + b["size_sigma"] ** 2
    ratio = _cue(np.log(a["size"] / b["size"])[..., None], *_SIZE_SIGMAS, noise[..., None])
    ratio += _mean_cue(a, b, "proportions", "triangulated", *_PROPORTION_SIGMAS)
    parts = _mean_cue(a, b, "colours", "coloured", *_COLOUR_SIGMAS)
    ratio += np.minimum(parts, _MATCHING_COLOUR_SHARE * parts).sum(-1)
    return np.where(a["shot"] == b["shot"], ratio + _travel(a, b), -np.inf)


def _mean_cue(
    a: np.ndarray, b: np.ndarray, name: str, count: str, same: Floats | float, other: Floats | float
) -> Floats:
    """The ratio for a field that is a sum of `count` frames. It is zero if either has none."""
    m, n = (np.maximum(each[count], 1e-9)[..., None] for each in (a, b))
    noise = _ONE_FRAME_VARIANCE * np.square(same) * (1 / m + 1 / n) / 2
    return _cue(a[name] / m - b[name] / n, same, other, noise)


def _cue(difference: Floats, same: Floats | float, other: Floats | float, noise: Floats) -> Floats:
    """The ratio for differences (..., D) that have a further variance of `noise`."""
    one, two = np.square(same) + noise, np.square(other) + noise
    ratio = (np.log(two / one) - difference**2 * (1 / one - 1 / two)).sum(-1) / 2
    return np.logaddexp(ratio + np.log1p(-_OUTLIER), np.log(_OUTLIER))


def _travel(a: np.ndarray, b: np.ndarray) -> Floats:
    """The ratio for the way from where the earlier ended to where the later began."""
    gaps = b["times"][..., 0] - a["times"][..., 1], a["times"][..., 0] - b["times"][..., 1]
    steps = (y["places"][..., 0, :] - x["places"][..., 1, :] for x, y in ((a, b), (b, a)))
    gap, step = np.maximum(*gaps), np.where((gaps[0] > gaps[1])[..., None], *steps)[..., :2]
    stray = np.minimum(_STRAY_M + _STRAY_M_PER_S * np.abs(gap), _SCENE_M)
    one_view = np.minimum(a["views"], b["views"]) < 2
    ratio = _cue(step, stray[..., None], _SCENE_M, one_view[..., None] * _ONE_VIEW_SIGMA_M**2)
    ratio += (ratio > 0) * np.log1p(_SOON_S / (np.abs(gap) + _AT_ONCE_S))
    too_far = np.linalg.norm(step, axis=-1) > _PLACE_ERROR_M + _FASTEST_M_PER_S * np.abs(gap)
    return np.where(gap > -HANDOVER_S, np.where(too_far, -np.inf, ratio), 0)


def _is_double(found: Profiles, pair: tuple[int, int]) -> bool:
    return found.together[pair] > _DOUBLE_SHARE * (found.together[pair] + found.apart[pair])


def _links(found: Profiles, least: float) -> list[tuple[float, int, int]]:
    """The likeliest pairs with their ratios, the best first."""
    tracks, links = found.tracks, {}
    believable = np.flatnonzero(tracks["believable"]).tolist()  # a fainter one can only be a double
    for i, b in enumerate(believable):
        earlier = [a for a in believable[max(i - _COMPARED, 0) : i] if (a, b) not in found.apart]
        ratios = log_ratios(tracks[earlier], tracks[b : b + 1]) if earlier else np.zeros(0)
        for best in np.argsort(ratios, kind="stable")[-_KEPT:].tolist():
            if ratios[best] > least:
                links[earlier[best], b] = min(float(ratios[best]), _DOUBLE_RATIO - 1)
    links |= {pair: _DOUBLE_RATIO for pair in found.together if _is_double(found, pair)}
    return sorted(((ratio, *pair) for pair, ratio in links.items()), reverse=True)


class _Clusters:
    """Disjoint sets of tracks, with cannot-link constraints."""

    def __init__(self, found: Profiles) -> None:
        self._tracks, self.person = found.tracks, np.arange(len(found.tracks))
        self._others: dict[int, list[int]] = defaultdict(list)
        self._doubles = {pair for pair in found.together if _is_double(found, pair)}
        for a, b in found.apart.keys() - self._doubles:
            self._others[a].append(b)
            self._others[b].append(a)

    def exclude(self, a: int, b: int) -> bool:
        """Whether their people were seen apart, or are on the whole unlike."""
        if self.person[a] == self.person[b]:
            return False
        first, second = (np.flatnonzero(self.person == self.person[each]) for each in (a, b))
        if any((self.person[self._others[own]] == self.person[b]).any() for own in first.tolist()):
            return True
        if (a, b) in self._doubles:
            return False
        near = (own[np.argsort(abs(own - to))[:_KEPT]] for own, to in ((first, b), (second, a)))
        ours, theirs = (self._tracks[own] for own in near)
        weights = np.minimum(ours["frames"][:, None], theirs["frames"]) + 1e-9
        return bool(np.average(log_ratios(ours[:, None], theirs[None]), weights=weights) < 0)

    def join(self, a: int, b: int) -> None:
        self.person[self.person == self.person[b]] = self.person[a]
