"""Hypothesis tests that name a fault: the usual mistake whose reverse makes the cameras agree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation

from kinevox.calibration.consistency import Consistency, associate, inlier_count, score
from kinevox.calibration.diagnostics import faults
from kinevox.calibration.diagnostics.faults import Fault
from kinevox.calibration.lifting import LiftedView
from kinevox.core.arrays import Floats, unit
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
# A hypothesis must leave each of its cameras a partner with this score, and raise their scores that
# much, as a tenth of a second does for people who walk. A new pose must also multiply them by this.
SOUND_SCORE, _LEAST_RISE, _POSE_GAIN = 0.3, 0.06, 1.5
# It must also come this near to what those partners have among themselves, as people who stand
# still agree at any time.
_SHARE_OF_USUAL = 0.7
# Time offsets are searched up to this, at first in steps of this.
REACH_S, _COARSE_S = 4.0, 0.07
_TWISTS = np.radians(np.arange(-8, 8.1, 0.2))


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
        after, gain = hypothesis.consistency, 1 if hypothesis.fault.offset_s else _POSE_GAIN
        if hypothesis.views and all(mends(before, after, view, gain) for view in hypothesis.views):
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
            yield hypothesis(fault, {view: _posed(c, *meant(c)) for view, c in cameras.items()})
    for a, b in combinations(suspects, 2):
        first, second = lifted[a].camera, lifted[b].camera
        fault = faults.swapped(first.name, second.name)
        there = _posed(first, second.rotation, second.translation)
        yield hypothesis(fault, {a: there, b: _posed(second, first.rotation, first.translation)})
        yield hypothesis(
            fault, {a: replace(second, name=first.name), b: replace(first, name=second.name)}
        )


def offset_hypotheses(
    consistency: Consistency,
    views: Sequence[int],
    throughout: Callable[[int], LiftedView],
    fps: float,
) -> Iterator[Hypothesis]:
    """Each of the views at its best shift. `throughout` gives a view's poses in every frame."""
    for view in views:
        own = throughout(view).filmed_by(consistency.lifted[view].camera)
        if shift := _best_shift(consistency, view, own, fps):
            shifted, partners = own.shifted(shift, consistency.frames), _partners(consistency, view)
            # For a steady walker, a stride earlier looks much like a panned camera.
            if _fit(shifted, partners) > _best_rotated_fit(consistency.lifted[view], partners):
                fault = faults.out_of_sync(own.camera.name, shift, fps)
                yield Hypothesis(fault, (view,), consistency.changed({view: shifted}))


def twist_hypotheses(consistency: Consistency) -> Iterator[Hypothesis]:
    """For two cameras: the rotation about their baseline that gives the most inliers."""
    (a, first), (b, second) = consistency.lifted.items()

    def rotated(radians: float) -> tuple[LiftedView, LiftedView]:
        one, other = twist(first.camera, second.camera, radians)
        return first.filmed_by(one), second.filmed_by(other)

    best = float(max(_TWISTS, key=lambda radians: inlier_count(associate(*rotated(radians)))))
    fault = faults.twisted((first.camera.name, second.camera.name), best)
    one, other = rotated(best)
    yield Hypothesis(fault, (a, b), consistency.changed({a: one, b: other}))


def twist(first: Camera, second: Camera, radians: float) -> tuple[Camera, Camera]:
    """The cameras, each rotated by half of that about their baseline, opposite ways."""
    half = Rotation.from_rotvec(unit(second.centre - first.centre) * radians / 2).as_matrix()
    one, other = first.rotation @ half, second.rotation @ half.T
    return _posed(first, one, -one @ first.centre), _posed(second, other, -other @ second.centre)


def gains_by_a_shift(consistency: Consistency, view: int, frames: int) -> bool:
    """A quick test for a time offset, from those of the frames that lie that far apart."""
    own, at, partners = consistency.lifted[view], consistency.frames, _partners(consistency, view)
    return any(
        _fit(own.shifted(shift, at), partners)
        > _fit(own.shifted(0, at[np.isin(at + shift, at)]), partners)
        for shift in (frames, -frames)
    )


def mends(
    consistency: Consistency, corrected: Consistency, view: int, gain: float = _POSE_GAIN
) -> bool:
    """Whether a hypothesis clearly corrects a view."""
    before, after = consistency.scores(view), corrected.scores(view)
    partners = corrected.partners(view)
    old, new = (np.mean([scores[other] for other in partners]) for scores in (before, after))
    usual = min(max((consistency.scores(other) | {view: 0}).values()) for other in partners)
    least = max(SOUND_SCORE, _SHARE_OF_USUAL * usual)
    return after[partners[0]] > least and new > max(gain * old, old + _LEAST_RISE)


def _best_shift(consistency: Consistency, view: int, own: LiftedView, fps: float) -> int:
    partners = _partners(consistency, view)

    # Not as a share of the frames that overlap, or a few lucky ones at the ends would win.
    def inliers(shift: int) -> tuple[float, int]:
        shifted = own.shifted(shift, consistency.frames)
        return sum(inlier_count(associate(shifted, other)) for other in partners), -abs(shift)

    step = max(round(_COARSE_S * fps), 1)
    reach = min(round(REACH_S * fps), int(np.ptp(consistency.frames)) // 2) // step * step
    rough = max(range(-reach, reach + 1, step), key=inliers)
    if abs(rough) == reach:
        return 0  # still rising, so the truth lies further out
    # The peak is flat and the detector's noise differs from frame to frame, so it is smoothed.
    near = np.arange(rough - 3 * step, rough + 3 * step + 1)
    fits = [_fit(own.shifted(shift, consistency.frames), partners) for shift in near.tolist()]
    return int(near[gaussian_filter1d(fits, step / 2, mode="nearest").argmax()])


def _best_rotated_fit(own: LiftedView, partners: Sequence[LiftedView]) -> float:
    """Over pans of the camera, and then tilts."""
    for axis in np.eye(3)[[1, 0]]:
        camera, rotations = own.camera, Rotation.from_rotvec(_TWISTS[::2, None] * axis).as_matrix()
        posed = (_posed(camera, t @ camera.rotation, t @ camera.translation) for t in rotations)
        own = max(map(own.filmed_by, posed), key=lambda rotated: _fit(rotated, partners))
    return _fit(own, partners)


def _fit(own: LiftedView, partners: Sequence[LiftedView]) -> float:
    return sum(score(own, other, associate(own, other)) for other in partners)


def _partners(consistency: Consistency, view: int) -> list[LiftedView]:
    return [consistency.lifted[other] for other in consistency.partners(view)]


def _posed(camera: Camera, rotation: Floats, translation: Floats) -> Camera:
    return replace(camera, rotation=rotation, translation=translation)
