"""The packets that wait for a decoder."""

from collections import deque
from threading import Condition
from typing import Generic, TypeVar

Item = TypeVar("Item")

# A decoder this far behind jumps to a key frame that has just arrived.
_BEHIND_S = 0.1
# One that is this far behind gives up its packets, and waits for the next key frame.
_HOPELESS_S = 1.0


class Backlog(Generic[Item]):
    """It drops packets only up to a key frame, as each of the others needs those before it."""

    def __init__(self) -> None:
        self._items: deque[tuple[float, Item]] = deque()
        self._changed = Condition()
        self._broken = self._closed = False

    def put(self, item: Item, arrived: float, *, key: bool) -> bool:
        """Whether the item was kept."""
        with self._changed:
            if self._items and arrived - self._items[0][0] > (_BEHIND_S if key else _HOPELESS_S):
                self._items.clear()
                self._broken = True
            self._broken &= not key
            if not self._broken:
                self._items.append((arrived, item))
                self._changed.notify()
            return not self._broken

    def take(self) -> tuple[float, Item] | None:
        """Waits for the oldest item and its arrival. None once it is closed."""
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._closed)
            return None if self._closed else self._items.popleft()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
