"""The `.sightings` file: what a detector saw in a recording, as a `.npz` archive with no pickle."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, get_args

import numpy as np

from kinevox.core.arrays import Floats, Ints, Mask
from kinevox.core.flow import FEATURE, Flow, FlowState
from kinevox.core.result import Metadata
from kinevox.core.rig import Unknown
from kinevox.core.sighting import Sightings
from kinevox.core.skeleton import JOINT_NAMES, JOINTS
from kinevox.formats.clock import checked_offset
from kinevox.formats.reading import reading
from kinevox.formats.results.archive import (
    Member,
    Pieces,
    checked,
    members,
    unpacking,
    write_archive,
)
from kinevox.formats.results.npz import metadata_from_json, metadata_to_json, require_version
from kinevox.formats.results.sighting_log import COLUMNS, SIGHTING, SightingLog, index_of

SUFFIX = ".sightings"
FORMAT_VERSION = 1
_LIMIT_GB = 100  # ten people in eight views for ten hours at 30 fps take 40
_MAX_PEOPLE = 1000  # in one image
_ARRAYS = COLUMNS[1:]  # `counts` tells the views


@dataclass(frozen=True, eq=False)
class Header:
    """How the sightings were made. The rig is the calibration's, before any correction."""

    metadata: Metadata
    joints: Mask  # (23,) that the detector has
    time_offsets: Sequence[float]  # (V,) with which the frames were numbered
    quarter_turns: Sequence[int]  # (V,) of each video's rotation tag


@dataclass(frozen=True, eq=False)
class _Flows:
    """A lone camera's."""

    states: Ints  # (F,)
    starts: Ints  # (F + 1,) each frame's first feature
    features: Member


@dataclass(frozen=True, eq=False)
class SightingsFile:
    """Its index is in memory, and its rows are read as they are asked for."""

    path: Path
    header: Header
    numbers: Ints  # (F,) ascending
    counts: Ints  # (F, V)
    absent: Mask  # (F, V)
    starts: Ints  # (F + 1,) each frame's first row
    _arrays: tuple[Member, ...]
    _flows: _Flows | None

    def at(self, file: IO[bytes], number: int) -> tuple[Sightings, Mask] | None:
        """A frame's sightings and absent views (V,), from the open file. None if it has none."""
        if (index := index_of(self.numbers, number)) is None:
            return None
        start, stop = self.starts[index : index + 2].tolist()
        columns: list[Floats] = [array.read(file, start, stop) for array in self._arrays]
        views = np.repeat(np.arange(self.counts.shape[1]), self.counts[index])
        colours = columns.pop().astype(float) if len(columns) == len(_ARRAYS) else None
        seen = replace(Sightings.in_view(0, *columns), view=views, colours=colours)
        return seen, self.absent[index]

    def flow(self, file: IO[bytes], number: int) -> Flow | None:
        """A frame's, from the open file, if it has a lone camera's motion."""
        if not (own := self._flows) or (index := index_of(self.numbers, number)) is None:
            return None
        features = own.features.read(file, *own.starts[index : index + 2].tolist())
        return Flow(FlowState(own.states[index]), features)


def is_sightings(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX


def write_sightings(path: Path, header: Header, log: SightingLog) -> None:
    rig = header.metadata.rig
    arrays: dict[str, np.ndarray | Pieces] = {
        "format_version": np.array(FORMAT_VERSION),
        "metadata": np.array(metadata_to_json(header.metadata, path)),
        "unknown": np.array(sorted(rig.unknown), np.str_),
        "joint_names": np.array(JOINT_NAMES),
        "has_joint": header.joints,
        "time_offsets": np.array(header.time_offsets, float),
        "quarter_turns": np.array(header.quarter_turns, np.int64),
        "frame": log.numbers,
        "counts": log.counts,
        "absent": Pieces(np.bool_, log.counts.shape, log.frames.column("absent")),
    }
    for name in _ARRAYS:
        shape = (len(log.rows), *SIGHTING[name].shape)
        arrays[name] = Pieces(np.float32, shape, log.rows.column(name))
    if log.flow_states.any():
        arrays["flow_state"] = log.flow_states
        arrays["flow_counts"] = Pieces(np.uint16, (len(log),), log.frames.column("features"))
        arrays["flow"] = Pieces(FEATURE, (len(log.features),), log.features.pieces())
    write_archive(path, arrays)


def read_sightings(path: Path) -> SightingsFile:
    remedy = f"Give a file that `kinevox run -o NAME{SUFFIX}` wrote."
    with reading(path, "a file of sightings", remedy), unpacking(path, _LIMIT_GB) as arrays:
        require_version(path, arrays, FORMAT_VERSION)
        numbers = checked(arrays, "frame", np.int64, (None,))
        if (numbers <= np.append(-1, numbers[:-1])).any():
            raise ValueError("its frame numbers do not ascend")
        header = _header(arrays, path)
        shape = len(numbers), len(header.metadata.rig)
        counts = checked(arrays, "counts", np.uint16, shape)
        if counts.max(initial=0) > _MAX_PEOPLE:
            raise ValueError(f"one image holds more than the limit of {_MAX_PEOPLE} people")
        starts, found = np.append(0, np.cumsum(counts.sum(1, int))), members(path)
        names = _ARRAYS if "colours" in found else _ARRAYS[:-1]
        for name in names:
            if name not in found or found[name].shape != (starts[-1], *SIGHTING[name].shape):
                raise ValueError(f"{name} is not an uncompressed array with a row for each count")
        absent, rows = checked(arrays, "absent", np.bool_, shape), (found[n] for n in names)
        flows = _flows(arrays, found, len(numbers)) if "flow_state" in arrays else None
        return SightingsFile(path, header, numbers, counts, absent, starts, tuple(rows), flows)


def _flows(arrays: Any, found: dict[str, Member], frames: int) -> _Flows:
    states = checked(arrays, "flow_state", np.uint8, (frames,))
    counts, features = checked(arrays, "flow_counts", np.uint16, (frames,)), found.get("flow")
    if states.max() > max(FlowState) or ((states == FlowState.MOVED) != (counts > 0)).any():
        raise ValueError("flow_state does not agree with flow_counts")
    if not features or (features.dtype, features.shape) != (FEATURE, (counts.sum(dtype=int),)):
        raise ValueError("flow is not an uncompressed array with a feature for each count")
    return _Flows(states, np.append(0, counts.cumsum(dtype=int)), features)


def _header(arrays: Any, path: Path) -> Header:
    metadata = metadata_from_json(str(checked(arrays, "metadata", np.str_, ())), path)
    if not 0 < metadata.fps < np.inf:
        raise ValueError(f"{metadata.fps} is no frame rate")
    listed = checked(arrays, "unknown", np.str_, (None,)).tolist()
    rig = replace(metadata.rig, unknown=frozenset(get_args(Unknown)).intersection(listed))
    offsets = checked(arrays, "time_offsets", np.float64, (len(rig),)).tolist()
    return Header(
        replace(
            metadata, rig=rig, sources={name: str(metadata.sources[name]) for name in rig.names}
        ),
        checked(arrays, "has_joint", np.bool_, (JOINTS,)),
        list(map(checked_offset, offsets, rig.names)),
        checked(arrays, "quarter_turns", np.int64, (len(rig),)).tolist(),
    )
