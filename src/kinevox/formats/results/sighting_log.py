"""Every frame's sightings in a run, kept on disk for the diagnostics and for saving."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from kinevox.core.arrays import Ints, Mask
from kinevox.core.flow import FEATURE, Flow, FlowState
from kinevox.core.frame import Frame
from kinevox.core.sighting import COLOURS, Sightings
from kinevox.core.skeleton import JOINTS
from kinevox.storage.checkpoint import Work

# The arrays of `Sightings`, in their order.
SIGHTING = np.dtype(
    [
        ("view", "i2"),
        ("keypoints", "f4", (JOINTS, 2)),
        ("confidence", "f4", (JOINTS,)),
        ("depth", "f4", (JOINTS,)),
        ("depth_sigma", "f4", (JOINTS,)),
        ("colours", "f4", COLOURS),
    ]
)
COLUMNS = SIGHTING.names or ()
# Written at once, which spreads NumPy's overhead thinly.
_BATCH_FRAMES = 64


def as_records(parts: Sequence[Sightings]) -> np.ndarray:
    """Of at least one part. Heatmaps are too large to keep."""
    records = np.empty(sum(map(len, parts)), SIGHTING)
    for name in COLUMNS:
        records[name] = np.concatenate([part.column(name) for part in parts])
    return records


def as_sightings(records: np.ndarray) -> Sightings:
    arrays = {name: records[name].astype(float) for name in COLUMNS[1:]}
    return Sightings(records["view"].astype(int), **arrays)


def index_of(numbers: Ints, number: int) -> int | None:
    """Among ascending frame numbers."""
    index = int(numbers.searchsorted(number))
    return index if index < len(numbers) and numbers[index] == number else None


class SightingLog(Mapping[int, Sightings]):
    """Takes frames in ascending order. After the last is flushed, it gives them by number."""

    def __init__(self, work: Work, name: str, views: int) -> None:
        """It goes on from what the `work` holds under that name."""
        by_view: list[tuple] = [("counts", "u2", (views,)), ("absent", "?", (views,))]
        frame = np.dtype([("number", "i8"), *by_view, ("flow", "u1"), ("features", "u2")])
        self.frames = work.table(f"{name}-views", frame)
        self.rows = work.table(f"{name}-sightings", SIGHTING)
        self.features = work.table(f"{name}-features", FEATURE)
        self._pending: list[tuple[int, frozenset[int], Sightings, Flow]] = []

    def add(self, frame: Frame, sightings: Sightings, flow: Flow | None = None) -> None:
        self._pending.append((frame.number, frame.absent, sightings, flow or Flow()))
        if len(self._pending) == _BATCH_FRAMES or sightings.heatmaps is not None:
            self.flush()

    def flush(self) -> None:
        if not self._pending:
            return
        numbers, absent, parts, flows = zip(*self._pending, strict=True)
        self._pending = []
        rows, frames = as_records(parts), np.zeros(len(parts), self.frames.dtype)
        frames["number"] = numbers
        frame = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        np.add.at(frames["counts"], (frame, rows["view"]), 1)
        for index, views in enumerate(absent):
            if views:
                frames["absent"][index, list(views)] = True
        frames["flow"] = [flow.state for flow in flows]
        frames["features"] = [len(flow.features) for flow in flows]
        if frames["features"].any():
            self.features.append(np.concatenate([flow.features for flow in flows]))
        self.rows.append(rows)
        self.frames.append(frames)

    @cached_property
    def numbers(self) -> Ints:
        """(F,)."""
        return np.concatenate(list(self.frames.column("number")))

    @cached_property
    def counts(self) -> Ints:
        """(F, V): how many sightings each view has."""
        return np.concatenate(list(self.frames.column("counts")))

    @cached_property
    def _starts(self) -> Ints:
        return np.append(0, np.cumsum(self.counts.sum(1, int)))

    @cached_property
    def absent(self) -> Mask:
        """(F, V): the views with no data."""
        return np.concatenate(list(self.frames.column("absent")))

    @cached_property
    def flow_states(self) -> Ints:
        """(F,) of `FlowState`."""
        return np.concatenate(list(self.frames.column("flow")))

    @cached_property
    def _feature_starts(self) -> Ints:
        return np.concatenate([[0], *self.frames.column("features")]).cumsum()

    def flow(self, index: int) -> Flow:
        """Of the frame at that index among the `numbers`."""
        features = self.features.read(*self._feature_starts[index : index + 2].tolist())
        return Flow(FlowState(self.flow_states[index]), features)

    def at(self, number: int) -> tuple[Sightings, Mask] | None:
        """A frame's sightings and absent views (V,). None if it has no such frame."""
        index = index_of(self.numbers, number)
        return None if index is None else (self._read(index), self.absent[index])

    def _read(self, index: int) -> Sightings:
        return as_sightings(self.rows.read(*self._starts[index : index + 2].tolist()))

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[int]:
        return map(int, self.numbers)

    def __getitem__(self, number: int) -> Sightings:
        """Without the detector's depths, as the diagnostics use the keypoints alone."""
        if (index := index_of(self.numbers, number)) is None:
            raise KeyError(number)
        return _without_depths(self._read(index))

    def in_view(self, view: int, numbers: Sequence[int]) -> tuple[Ints, Sightings]:
        """The same of one view, in many of its frames at once, and how many each frame has."""
        indices = self.numbers.searchsorted(numbers)
        counts = self.counts[indices].astype(int)
        starts = self._starts[indices] + counts[:, :view].sum(1)
        parts = map(self.rows.read, starts.tolist(), (starts + counts[:, view]).tolist())
        records = np.frombuffer(b"".join(part.tobytes() for part in parts), SIGHTING)
        return counts[:, view], _without_depths(as_sightings(records))


def _without_depths(sightings: Sightings) -> Sightings:
    sightings.depth[:] = sightings.depth_sigma[:] = np.nan
    return sightings
