"""Hypothesis tests that name a fault: the usual mistake whose reverse makes the cameras agree."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from kinevox.calibration.consistency import Consistency
from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.core.arrays import Floats
from kinevox.core.camera import Camera

_FLIP = np.diag([1.0, -1, -1])
# The rotation and translation that a file would have meant, by each mistake.
_INVERSIONS: tuple[tuple[str, Callable[[Camera], tuple[Floats, Floats]]], ...] = (
    ("they take the camera to the world, not the reverse", lambda c: (c.rotation.T, c.centre)),
    ("the rotation is transposed", lambda c: (c.rotation.T, c.translation)),
    ("the rotation is transposed", lambda c: (c.rotation.T, -c.rotation.T @ c.centre)),
    ("the translation is the position", lambda c: (c.rotation, -c.rotation @ c.translation)),
    ("the position is the translation", lambda c: (c.rotation, c.centre)),
    ("the camera looks along -Z", lambda c: (_FLIP @ c.rotation, _FLIP @ c.translation)),
)
_MOST_SUSPECTS = 6
_SMALL = np.radians(20)  # a mistake that changes a camera by less is left to the refinement
# A hypothesis must leave each of its cameras a partner with this score, and raise their scores that
# much, and by that factor.
SOUND_SCORE, _LEAST_RISE, _POSE_GAIN = 0.3, 0.06, 1.5
# It must also come this near to what those partners have among themselves, as people who stand
# still agree at any time.
_SHARE_OF_USUAL = 0.7


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """A fault, and how well the cameras agree without it."""

    fault: Fault
    views: tuple[int, ...]
    consistency: Consistency


def best_hypothesis(before: Consistency, hypotheses: Iterator[Hypothesis]) -> Hypothesis | None:
    """The one that helps most, of those that clearly help. Of equals, the last."""
    best, most = None, 0.0
    for hypothesis in hypotheses:
        after = hypothesis.consistency
        if hypothesis.views and all(mends(before, after, view) for view in hypothesis.views):
            total = round(sum(map(after.support, before.lifted)), 1)
            if total >= most:
                best, most = hypothesis, total
    return best


def pose_hypotheses(consistency: Consistency) -> Iterator[Hypothesis]:
    """Inversions of one camera or of all, and swaps of the footage or only of the places."""
    lifted = consistency.lifted
    suspects = sorted(sorted(lifted, key=consistency.support)[:_MOST_SUSPECTS])

    def hypothesis(fault: Fault, cameras: dict[int, Camera]) -> Hypothesis:
        changed = {view: lifted[view].filmed_by(camera) for view, camera in cameras.items()}
        return Hypothesis(fault, tuple(cameras), consistency.changed(changed))

    for views in (*((view,) for view in suspects), [v for v in lifted if len(lifted[v].frame)]):
        cameras = {view: lifted[view].camera for view in views}
        for how, meant in reversed(_INVERSIONS):
            fault = faults.inverted(tuple(camera.name for camera in cameras.values()), how)
            posed = {view: _posed(c, *meant(c)) for view, c in cameras.items()}
            if not all(map(_nearly_same, cameras.values(), posed.values())):
                yield hypothesis(fault, posed)
    for a, b in combinations(suspects, 2):
        first, second = lifted[a].camera, lifted[b].camera
        fault = faults.swapped(first.name, second.name)
        there = _posed(first, second.rotation, second.translation)
        yield hypothesis(fault, {a: there, b: _posed(second, first.rotation, first.translation)})
        yield hypothesis(
            fault, {a: replace(second, name=first.name), b: replace(first, name=second.name)}
        )


def mends(consistency: Consistency, corrected: Consistency, view: int) -> bool:
    """Whether a hypothesis clearly corrects a view."""
    before, after = consistency.scores(view), corrected.scores(view)
    partners = corrected.partners(view)
    old, new = (np.mean([scores[other] for other in partners]) for scores in (before, after))
    usual = min(max((consistency.scores(other) | {view: 0}).values()) for other in partners)
    least = max(SOUND_SCORE, _SHARE_OF_USUAL * usual)
    return after[partners[0]] > least and new > max(_POSE_GAIN * old, old + _LEAST_RISE)


def _nearly_same(first: Camera, second: Camera) -> bool:
    """A half turn is its own transpose, so that mistake can pass for a small rotation."""
    cosine = (np.trace(first.rotation @ second.rotation.T) - 1) / 2
    shift = np.linalg.norm(first.centre - second.centre)
    return bool(cosine > np.cos(_SMALL) and shift < _SMALL * np.linalg.norm(first.centre))


def _posed(camera: Camera, rotation: Floats, translation: Floats) -> Camera:
    return replace(camera, rotation=rotation, translation=translation)
