"""A choice of people that lasts, for a stream, which cannot wait to see who matters most."""

import math
from collections.abc import Sequence

from kinevox.tracking.tracker import REMEMBERED_S


class Selection:
    """At most so many tracks, or all. One that is away keeps its place while it is remembered."""

    def __init__(self, most: int | None) -> None:
        self._most = most or math.inf
        self._last_seen: dict[int, float] = {}

    def choose(self, time: float, tracks: Sequence[int]) -> list[int]:
        """Of the tracks in the next frame, which are given the best first."""
        kept = {track: t for track, t in self._last_seen.items() if time - t <= REMEMBERED_S}
        for track in tracks:
            if track in kept or len(kept) < self._most:
                kept[track] = time
        self._last_seen = kept
        return [track for track in tracks if track in kept]
