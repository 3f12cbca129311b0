"""Tracks features of the background by pyramidal Lucas-Kanade, and notices cuts.

Each frame is matched with a keyframe that is warped to it by a homography, so errors do not add up
until the view has changed enough to need another keyframe.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from kinevox.core.arrays import Floats, Image, Ints, Mask
from kinevox.core.flow import BRIEF_FRAMES, FEATURE, Flow, FlowState
from kinevox.core.image import AnyImage
from kinevox.core.sighting import Sightings
from kinevox.odometry import patches
from kinevox.odometry.homography import fit_homography, mapped
from kinevox.odometry.patches import MARGIN_PX, WINDOW_PX, Watch, small_size

# Hair, clothes and what someone holds lie within this share of their size of their keypoints.
_BODY_MARGIN = 0.15
_LEVELS = 2
_SAME_PATCH = 0.75  # correlation
# Fewer features than this, or than this share of those in view, may agree by chance.
_FEWEST, _LEAST_SHARE = 6, 0.2
# In every direction, the inliers must together be as sharp as this many clear corners.
_LEAST_SHARPNESS = 0.5
# A feature that is this sharp in every direction is a corner.
_CORNER_SHARPNESS = 0.4
# A camera stands still while this share of the corners stay within so many pixels. The rest may
# be on a crowd or on traffic. A caption or a logo has fewer.
_STILL_SHARE, _STILL_PX = 0.4, 1.0
# A corner that stays still while the homography would move it this far is on such an overlay.
_OVERLAY_PX, _OVERLAY_REACH_PX = 5.0, 12.0
# A keyframe lasts until only this share of the features that were found at first still are.
_KEPT_SHARE = 0.7
# A still camera's lost keyframe is awaited this long, as someone may be passing before the lens.
_PATIENCE_FRAMES = 15
# Frames of one shot are more alike than this, even if blurred.
_SAME_SHOT = 0.45
# A dissolve replaces keyframe after keyframe. One that lasts this long shows a settled view.
_SETTLED_FRAMES = 120


@dataclass(frozen=True, eq=False)
class _Match:
    found: Mask  # (N,) of the keyframe's features
    places: Floats  # (N, 2) as predicted where not found
    homography: Floats  # (3, 3) from the keyframe


@dataclass(frozen=True, eq=False)
class _View:
    """A keyframe of a camera that stands still."""

    grey: Image
    people: Floats  # (P, 2, 2) boxes
    points: Floats  # (N, 2) its features


@dataclass(eq=False)
class BackgroundTracker:
    """Give it each frame's image with `track`, and then that frame's people with `exclude`.

    All its lengths are pixels of the `small_grey` image.
    """

    _latest: Image | None = None  # as good as the last frame
    _keyframe: Image | None = None  # None if the latest is to become it
    _ids: Ints = field(default_factory=lambda: np.zeros(0, int))
    _points: Floats = field(default_factory=lambda: np.zeros((0, 2)))  # in the keyframe
    _sharpness: Floats = field(default_factory=lambda: np.zeros((0, 2, 2)))
    _most_found: int = 0  # of those
    _match: _Match | None = None  # the last
    _step: Floats = field(default_factory=lambda: np.eye(3))  # the last frame's homography
    _watch: Watch | None = None  # on a camera that stands still
    _people: Floats = field(default_factory=lambda: np.zeros((0, 2, 2)))  # boxes
    _overlays: Floats = field(default_factory=lambda: np.zeros((0, 2)))
    _settled: _View | None = None  # the shot's first keyframe, or the latest that has lasted
    _age: int = 0  # of the keyframe, in frames
    _has_moved: bool = False  # in this shot
    _lost_frames: int = 0
    _issued: int = 0  # ids

    def track(self, image: AnyImage) -> Flow:
        self._age += 1
        if self._watch and self._is_still(self._watch.corners, self._watch.unmoved(image)):
            return Flow(FlowState.STILL)
        before, grey, last = self._latest, patches.small_grey(image), self._match
        if before is not None and patches.is_blank(grey):  # as if the frame had been dropped
            return Flow(FlowState.LOST)
        self._latest, self._watch = grey, None
        if before is None or last is None:
            return Flow(FlowState.STILL)
        match = self._matched(grey, last, self._step)
        if match is None:
            shift, likeness = patches.best_shift(*_without(self._people, before, grey))
            match = self._matched(grey, last, np.vstack([np.c_[np.eye(2), shift], [0, 0, 1]]))
            if match is None:
                return self._cut() if likeness < _SAME_SHOT else self._lost(last)
        self._lost_frames, self._most_found = 0, max(self._most_found, int(match.found.sum()))
        if match.found.sum() < _KEPT_SHARE * self._most_found:
            self._keyframe = None
        moves = np.linalg.norm(match.places - self._points, axis=1)
        unmoved = match.found & (moves < _STILL_PX)
        expected = np.linalg.norm(mapped(match.homography, self._points) - self._points, axis=1)
        corners = self._are_corners
        if not self._has_moved and (
            np.median(expected) < _STILL_PX
            or self._is_still(self._points[corners], unmoved[corners])
        ):
            if self._has_dissolved(grey):
                return self._cut()
            self._match = _Match(match.found, self._points, np.eye(3))
            if self._keyframe is not None:
                self._watch = Watch.of(image, self._points[corners])
            return Flow(FlowState.STILL)
        overlaid = unmoved & corners & (expected > _OVERLAY_PX)
        overlaid &= ~self._on_overlay(self._points)
        self._overlays = np.vstack([self._overlays, self._points[overlaid]])[-len(moves) :]
        match.found[self._on_overlay(self._points) | self._on_overlay(match.places)] = False
        self._step = match.homography @ np.linalg.inv(last.homography)
        self._match, self._has_moved = match, True
        return Flow(FlowState.MOVED, self._features(match, image))

    def exclude(self, people: Sightings, image: AnyImage) -> None:
        """A keyframe is made only now, so that it has no features on these people."""
        seen = (people.confidence > 0)[..., None]
        points = people.keypoints * small_size(image)[0] / image.shape[1]
        low, high = points.min(1, initial=1e6, where=seen), points.max(1, initial=-1e6, where=seen)
        margin = _BODY_MARGIN * (high - low).max(1, keepdims=True).clip(0) + MARGIN_PX
        self._people = np.stack([low - margin, high + margin], 1)
        if self._keyframe is not None and self._age == _SETTLED_FRAMES:
            self._settled = _View(self._keyframe, self._people, self._points)
        if self._keyframe is not None or self._latest is None:
            return
        kept = self._match.found if self._match else np.zeros(len(self._ids), bool)
        old = (self._match.places if self._match else self._points)[kept]
        places, sharpness = patches.features(self._latest, old)
        ids = np.append(self._ids[kept], self._issued + np.arange(len(places) - len(old)))
        wanted = self._in_view(places) & ~self._on_overlay(places)
        self._ids, self._points, self._sharpness = ids[wanted], places[wanted], sharpness[wanted]
        self._keyframe, self._issued = self._latest, self._issued + len(places) - len(old)
        self._most_found = self._age = 0
        self._match = _Match(np.ones(len(self._ids), bool), self._points, np.eye(3))
        self._settled = self._settled or _View(self._keyframe, self._people, self._points)

    def _has_dissolved(self, grey: Image) -> bool:
        """Whether the settled view has lost its features, and looks like another."""
        view = self._settled
        assert view is not None
        points = view.points[self._in_view(view.points)]
        same = patches.correlations(view.grey, points, grey, points) > _SAME_PATCH
        if same.sum() >= _LEAST_SHARE * len(points):
            return False
        people = np.concatenate([view.people, self._people])
        return patches.best_shift(*_without(people, view.grey, grey))[1] < _SAME_SHOT

    def _matched(self, grey: Image, last: _Match, step: Floats) -> _Match | None:
        """From a guess at the homography since the `last` match."""
        assert self._keyframe is not None
        homography, places = step @ last.homography, mapped(step, last.places)
        tried = np.flatnonzero(self._in_view(places))
        if len(tried) < _FEWEST:
            return None
        warped = cv2.warpPerspective(
            self._keyframe, homography, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE
        )
        start = mapped(homography, self._points[tried]).astype(np.float32)
        ends, converged, _ = cv2.calcOpticalFlowPyrLK(
            *(warped, grey, start, places[tried].astype(np.float32)),
            winSize=(WINDOW_PX, WINDOW_PX),
            maxLevel=_LEVELS,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
            minEigThreshold=0,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
        )
        end = np.asarray(ends, float)
        good = (converged.ravel() > 0) & self._in_view(end)
        good &= patches.correlations(np.asarray(warped), start, grey, end) > _SAME_PATCH
        found = np.isin(np.arange(len(places)), tried[good])
        places[found] = end[good]
        voters = found & ~self._on_overlay(places)
        if voters.sum() < max(_FEWEST, _LEAST_SHARE * len(tried)):
            return None
        sharpness = self._sharpness[voters]
        fitted, inliers = fit_homography(
            self._points[voters], places[voters], sharpness, homography
        )
        total = np.tensordot(inliers, sharpness @ sharpness, 1)
        if inliers.sum() < _FEWEST or np.linalg.eigvalsh(total)[0] < _LEAST_SHARPNESS:
            return None
        # What an edge does not tell is taken from the homography, so that it does not slide away.
        expected = mapped(fitted, self._points)
        slides = found & ~self._are_corners
        across = np.linalg.eigh(self._sharpness[slides])[1][..., 1]
        expected[slides] += across * np.vecdot(across, (places - expected)[slides])[:, None]
        places = np.where((found & ~slides)[:, None], places, expected)
        found &= self._in_view(places)
        return _Match(found, places, fitted)

    def _features(self, match: _Match, image: AnyImage) -> np.ndarray:
        scale = np.divide(image.shape[1::-1], small_size(image))
        features = np.empty(len(self._ids), FEATURE)
        features["id"], features["keyframe"] = self._ids, (self._points + 0.5) * scale - 0.5
        features["pixel"] = np.where(
            match.found[:, None], (match.places + 0.5) * scale - 0.5, np.nan
        )
        features["sharpness"] = self._sharpness
        return features

    def _cut(self) -> Flow:
        self._keyframe = self._match = self._settled = None
        self._step, self._overlays = np.eye(3), np.zeros((0, 2))
        self._has_moved, self._lost_frames = False, 0
        return Flow(FlowState.CUT)

    def _lost(self, last: _Match) -> Flow:
        """The view is taken to go on as it did, in case the keyframe is found again."""
        self._lost_frames += 1
        self._match = _Match(
            last.found, mapped(self._step, last.places), self._step @ last.homography
        )
        is_gone = self._has_moved and self._lost_frames > BRIEF_FRAMES
        if is_gone or not self._lost_frames % _PATIENCE_FRAMES:
            self._keyframe, self._match, self._step = None, None, np.eye(3)
        return Flow(FlowState.LOST)

    @property
    def _are_corners(self) -> Mask:
        (a, b), (_, c) = self._sharpness.transpose(1, 2, 0)
        return (a + c) / 2 - np.hypot((a - c) / 2, b) > _CORNER_SHARPNESS

    def _is_still(self, corners: Floats, unmoved: Mask) -> bool:
        """Whether enough of the keyframe's corners (N, 2) are unmoved, of those on nobody."""
        shown = unmoved[~self._on_people(corners)]
        return int(shown.sum()) >= max(_FEWEST, _STILL_SHARE * len(shown))

    def _in_view(self, points: Floats) -> Mask:
        """Which points (N, 2) lie in the image, and on nobody."""
        assert self._latest is not None
        limit = np.subtract(self._latest.shape[::-1], MARGIN_PX)
        return ((points >= MARGIN_PX) & (points < limit)).all(-1) & ~self._on_people(points)

    def _on_people(self, points: Floats) -> Mask:
        (x, y), inside = points.T, np.zeros(len(points), bool)
        for (left, top), (right, bottom) in self._people.tolist():
            inside |= (left < x) & (x < right) & (top < y) & (y < bottom)
        return inside

    def _on_overlay(self, points: Floats) -> Mask:
        return cdist(points, self._overlays).min(1, initial=np.inf) < _OVERLAY_REACH_PX


def _without(people: Floats, *greys: Image) -> Image:
    """The images, blank in those boxes (P, 2, 2)."""
    images = np.array(greys)
    for (left, top), (right, bottom) in people.clip(0, max(images.shape)).astype(int):
        images[:, top:bottom, left:right] = 128
    return images
