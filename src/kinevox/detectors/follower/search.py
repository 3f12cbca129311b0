"""Which tiles are searched for newcomers in which frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TypeAlias

import cv2
import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.detectors.crop import Crop, Images
from kinevox.detectors.follower.overlap import outline

# Every tile has its turn once in this many frames: a second at 30 frames a second, half at 60.
SWEEP_FRAMES = 30
# One tile in this many frames is searched though nothing has changed, for someone who was missed
# and keeps still. More cameras make the round longer, but each of them is another chance.
IDLE_FRAMES = 6
# A glance at a tile is its grey in this many cells a side, each the mean of 4 by 4 samples.
_CELLS, _SAMPLES = 32, 4
# A tile has changed if a share of its cells, half of what the smallest person whom it can find
# would fill, differs by more grey levels than noise or a soft shadow makes.
_CHANGED_SHARE, _CHANGED_LEVELS = 0.01, 16
# A known person's hair, hands and clothes lie within this share of their crop from their joints.
_CLEARANCE = 0.08
_HIDDEN = -1  # a cell that has only been seen with somebody in front of it

Glances: TypeAlias = list[Ints | None]  # each tile when it was last searched; None if it is owed


@dataclass(frozen=True, eq=False)
class KnownPerson:
    """A known person in one view."""

    crop: Crop
    keypoints: Floats  # (23, 2)


@dataclass(frozen=True, eq=False)
class TileVisit:
    """One tile's turn."""

    index: int
    tile: Crop
    grey: Ints  # (cells, cells)
    is_due: bool


class Search:
    """Every tile at first, and from then on those that change beside the known people."""

    def __init__(self, tiles_by_view: Sequence[Sequence[Crop]]) -> None:
        # The views take turns, because the first one to see a newcomer is enough.
        self._tiles = [tile for turn in zip_longest(*tiles_by_view) for tile in turn if tile]
        self._sides = [{round(tile.height) for tile in own} for own in tiles_by_view]

    def is_small(self, crop: Crop) -> bool:
        """Whether a tile or a person is no larger than the least of a view's sizes of tile."""
        sides = self._sides[crop.view]
        return round(crop.height) <= min(sides) < max(sides)

    def start(self) -> Glances:
        return [None] * len(self._tiles)

    def turns(
        self, images: Images, frames: int, glances: Glances, bodies: Sequence[KnownPerson]
    ) -> list[TileVisit]:
        """Those of the frame that has `frames` before it since a cut."""
        count, step = len(self._tiles), frames % SWEEP_FRAMES
        start, stop = (count * part // SWEEP_FRAMES for part in (step, step + 1))
        indices = set(range(start, stop) if frames else range(count))
        idle = {frames // IDLE_FRAMES % count} if frames % IDLE_FRAMES == 0 else set()
        turns = []
        for index in sorted(indices | idle):
            tile, before = self._tiles[index], glances[index]
            if images[tile.view] is not None:
                grey = _glance(images, tile)
                due = (
                    before is None
                    or index in idle
                    or _changed(before, grey, _covered(tile, bodies))
                )
                turns.append(TileVisit(index, tile, grey, due))
        return turns

    def after(
        self,
        glances: Glances,
        turns: Sequence[TileVisit],
        bodies: Sequence[KnownPerson],
        lost: Sequence[Crop],
    ) -> Glances:
        """The glances for the next frame. The tiles where people were `lost` are owed a search."""
        glances = list(glances)
        for turn in turns:
            before = glances[turn.index]
            before = np.full_like(turn.grey, _HIDDEN) if before is None else before
            # Until the next search a cell keeps its grey, so that a slow change adds up.
            renewed = ~_covered(turn.tile, bodies) & (turn.is_due | (before == _HIDDEN))
            glances[turn.index] = np.where(renewed, turn.grey, before)
        for crop in lost:
            for index, tile in enumerate(self._tiles):
                if tile.view == crop.view and _are_near(tile, crop):
                    glances[index] = None
        return glances


def _glance(images: Images, tile: Crop) -> Ints:
    fine = tile.brightness(images, _CELLS * _SAMPLES)
    return cv2.resize(fine, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).astype(np.int16)


def _covered(tile: Crop, bodies: Sequence[KnownPerson]) -> Mask:
    own = (body for body in bodies if body.crop.view == tile.view)
    erased = replace(
        tile, erased=tuple(outline(b.keypoints, _CLEARANCE * b.crop.height) for b in own)
    )
    return erased.paint(np.zeros((_CELLS, _CELLS), np.uint8), (1, 1, 1)) > 0


def _changed(before: Ints, now: Ints, covered: Mask) -> bool:
    change = (now - before)[~covered & (before != _HIDDEN)]
    return bool((np.abs(change) > _CHANGED_LEVELS).sum() > _CHANGED_SHARE * now.size)


def _are_near(tile: Crop, crop: Crop) -> bool:
    return bool(np.abs(tile.centre - crop.centre).max() < (tile.height + crop.height / 2) / 2)
