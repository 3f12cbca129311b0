"""Schedules the person detector over tiles, by background subtraction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TypeAlias

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.overlap import padded_hull
from kinevox.detectors.follower.rate import RATE_HZ, stride_of

# Every tile is visited once in this many frames at `RATE_HZ`, which are the steps of a sweep.
SWEEP_FRAMES = 30
# One tile in this many frames is searched though nothing has changed, for someone who was missed
# and keeps still. More cameras make the round longer, but each of them is another chance.
IDLE_FRAMES = 6
# A tile's thumbnail has this many greyscale cells a side, each the mean of 4 by 4 samples.
_CELLS, _SAMPLES = 32, 4
# A tile has changed if this fraction of its cells, half of the smallest detectable person, differs
# by more grey levels than noise or a soft shadow makes.
_CHANGED_FRACTION, _CHANGED_LEVELS = 0.01, 16
# A known person's hair, hands and clothes lie within this fraction of their crop of their joints.
_BODY_MARGIN = 0.08
_UNKNOWN = -1  # a cell that has always been occluded by somebody

# Each tile's thumbnail when it was last searched. None forces a search.
Backgrounds: TypeAlias = list[Ints | None]


@dataclass(frozen=True, eq=False)
class KnownPerson:
    """A known person in one view."""

    crop: Crop
    keypoints: Floats  # (23, 2)


@dataclass(frozen=True, eq=False)
class TileVisit:
    """One tile in one frame, and whether the detector must run on it."""

    index: int
    tile: Crop
    thumbnail: Ints  # (cells, cells)
    is_due: bool


class Search:
    """Every tile at first, and from then on those that change beside the known people."""

    def __init__(self, tiles_by_view: Sequence[Sequence[Crop]]) -> None:
        # The views are interleaved, because the first one to see a new person is enough.
        self._tiles = [tile for row in zip_longest(*tiles_by_view) for tile in row if tile]
        self._sides = [{round(tile.height) for tile in own} for own in tiles_by_view]

    def is_small(self, crop: Crop) -> bool:
        """Whether a tile or a person is no larger than the smallest of a view's tile sizes."""
        sides = self._sides[crop.view]
        return round(crop.height) <= min(sides) < max(sides)

    def start(self) -> Backgrounds:
        return [None] * len(self._tiles)

    def visits(
        self, images: Images, steps: range, backgrounds: Backgrounds, bodies: Sequence[KnownPerson]
    ) -> list[TileVisit]:
        """The visits of the frame that takes those steps, counted from a cut."""
        count = len(self._tiles)
        start, stop = (count * step // SWEEP_FRAMES for step in (steps.start, steps.stop))
        indices = {index % count for index in (range(start, stop) if steps.start else range(count))}
        idle = {step // IDLE_FRAMES % count for step in steps if step % IDLE_FRAMES == 0}
        visits = []
        for index in sorted(indices | idle):
            tile, before = self._tiles[index], backgrounds[index]
            if images[tile.view] is not None:
                thumbnail = _thumbnail(images, tile)
                due = (
                    before is None
                    or index in idle
                    or _changed(before, thumbnail, _covered(tile, bodies))
                )
                visits.append(TileVisit(index, tile, thumbnail, due))
        return visits

    def update(
        self,
        backgrounds: Backgrounds,
        visits: Sequence[TileVisit],
        bodies: Sequence[KnownPerson],
        lost: Sequence[Crop],
    ) -> Backgrounds:
        """The next frame's backgrounds. Tiles where people were `lost` must be searched again."""
        backgrounds = list(backgrounds)
        for visit in visits:
            before = backgrounds[visit.index]
            before = np.full_like(visit.thumbnail, _UNKNOWN) if before is None else before
            # A cell keeps its value until the next search, so that a slow change adds up.
            renewed = ~_covered(visit.tile, bodies) & (visit.is_due | (before == _UNKNOWN))
            backgrounds[visit.index] = np.where(renewed, visit.thumbnail, before)
        for crop in lost:
            for index, tile in enumerate(self._tiles):
                if tile.view == crop.view and _are_near(tile, crop):
                    backgrounds[index] = None
        return backgrounds


def sweep_steps(done: float, elapsed_s: float) -> float:
    """The steps that are done after the next frame, which may take several, or a part of one."""
    return done + min(max(round(RATE_HZ * elapsed_s), 1), SWEEP_FRAMES) / stride_of(elapsed_s)


def _thumbnail(images: Images, tile: Crop) -> Ints:
    fine = tile.cut_grey(images, _CELLS * _SAMPLES)
    return cv2.resize(fine, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).astype(np.int16)


def _covered(tile: Crop, bodies: Sequence[KnownPerson]) -> Mask:
    own = (body for body in bodies if body.crop.view == tile.view)
    erased = replace(
        tile, erased=tuple(padded_hull(b.keypoints, _BODY_MARGIN * b.crop.height) for b in own)
    )
    return erased.mask(np.zeros((_CELLS, _CELLS), np.uint8), (1, 1, 1)) > 0


def _changed(before: Ints, now: Ints, covered: Mask) -> bool:
    change = (now - before)[~covered & (before != _UNKNOWN)]
    return bool((np.abs(change) > _CHANGED_LEVELS).sum() > _CHANGED_FRACTION * now.size)


def _are_near(tile: Crop, crop: Crop) -> bool:
    return bool(np.abs(tile.centre - crop.centre).max() < (tile.height + crop.height / 2) / 2)
