"""Which tiles are searched for newcomers in which frame."""

from collections.abc import Sequence
from itertools import zip_longest

from kinevox.detectors.crop import Crop

# Every tile is searched once in this many frames: a second at 30 frames a second, half at 60.
SWEEP_FRAMES = 30


class Search:
    """Hands out every tile at first, and from then on an even share of them in rotation."""

    def __init__(self, tiles_by_view: Sequence[Sequence[Crop]]) -> None:
        # The views take turns, because the first one to see a newcomer is enough.
        self._tiles = [tile for turn in zip_longest(*tiles_by_view) for tile in turn if tile]

    def tiles(self, frames: int) -> list[Crop]:
        """Those for the frame that has `frames` before it since a cut."""
        if not frames:
            return self._tiles
        step = (frames + 1) % SWEEP_FRAMES
        start, stop = (len(self._tiles) * part // SWEEP_FRAMES for part in (step, step + 1))
        return self._tiles[start:stop]
