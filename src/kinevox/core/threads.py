"""Puts every core to work. Only code that lets go of the GIL gains: networks and long kernels."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from threading import Lock
from typing import Generic, TypeVar

import numba

Item = TypeVar("Item")
Returned = TypeVar("Returned")

# Numba counts the cores that this process may use, and NUMBA_NUM_THREADS overrides it. Past
# eight, threads mostly wait for the GIL, and each has its own copy of every network.
CORES = min(numba.config.NUMBA_NUM_THREADS, 8)  # type: ignore[attr-defined]
_HELPERS = ThreadPoolExecutor(max(CORES - 1, 1), "kinevox")


def spread(work: Callable[[Item], Returned], items: Iterable[Item]) -> list[Returned]:
    """`list(map(work, items))`, on all cores. Each item is drawn only when a core is free."""
    waiting, lock, outcomes = enumerate(items), Lock(), {}

    def draw() -> tuple[int, Item] | None:
        with lock:
            return next(waiting, None)

    def drain() -> None:
        for index, item in iter(draw, None):
            outcomes[index] = work(item)

    helpers = [_HELPERS.submit(drain) for _ in range(CORES - 1)]
    try:
        drain()
    finally:
        with lock:
            waiting = enumerate(())
        # One that has not begun may be queued behind the very task that called this.
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return [outcomes[index] for index in range(len(outcomes))]


def begin(work: Callable[..., Returned], *arguments: object) -> Future[Returned]:
    """The call, on another core. With only one core, it is never begun."""
    return _HELPERS.submit(work, *arguments) if CORES > 1 else Future()


class Prefetcher(Generic[Item]):
    """Items that are made in advance by the cores that `spread` leaves idle.

    It is for work that holds the GIL, and takes about as long as one of the spread tasks. Beside
    other Python, such work only makes the two threads take turns, at a cost.
    """

    def __init__(self, items: Iterator[Item]) -> None:
        self._items, self._lock = items, Lock()
        self._ready: deque[Item] = deque()
        self._pending: deque[Future[None]] = deque()

    def before_spreading(self, tasks: int) -> None:
        """Order as many items as even out the cores' loads, and at least the next one."""
        if CORES > 1 and len(self._pending) < CORES:
            count = -tasks % CORES or (0 if self._pending else CORES)
            self._pending.extend(_HELPERS.submit(self._make) for _ in range(min(count, 2)))

    def _make(self) -> None:
        with self._lock:
            self._ready.extend(islice(self._items, 1))

    def __iter__(self) -> Generator[Item, None, None]:
        try:
            while True:
                if self._pending:
                    self._pending.popleft().result()
                else:
                    self._make()
                if not self._ready:
                    return
                yield self._ready.popleft()
        finally:
            wait(self._pending)


def ahead(items: Iterator[Item], depth: int) -> Generator[Item, None, None]:
    """The same items, none of them None, made by another thread up to `depth` in advance."""
    # The thread is handed one item's work at a time, so it never waits on a reader that left.
    thread = ThreadPoolExecutor(1, "kinevox-ahead")
    try:
        pending = deque(thread.submit(next, items, None) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(thread.submit(next, items, None))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
