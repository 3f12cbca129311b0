"""Finds each camera's files in a recording's folder."""

import warnings
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from kinevox.core.errors import KinevoxError, listed
from kinevox.formats.names import (
    MATCHES,
    footage_name,
    in_opencap_trial,
    pattern,
    pose2sim_order,
    words,
)
from kinevox.formats.reading import entries_in

Source = TypeVar("Source", covariant=True)

# Words in the names of videos with skeletons drawn on them.
_OVERLAY_WORDS = {"preview", "labeled"}
# Of two files that differ by such an ending, the first is the one to read: OpenCap's video after
# it was synchronised and before it was downscaled, and DeepLabCut's points before its filter.
_VARIANTS = (("_sync", ""), ("", "_rotated"), ("_sync", "_rotated"), ("", "_filtered"))


@dataclass(frozen=True)
class FootageFormat(Generic[Source]):
    """One way to store a camera's images or keypoints."""

    recognises: Callable[[Path], bool]
    open: Callable[[Path], Source]


@dataclass(frozen=True)
class Footage(Generic[Source]):
    """A file or folder in a known format, not yet opened."""

    path: Path
    name: str
    format: FootageFormat[Source]
    rank: tuple[int, int] = (0, 0)  # where a camera has several, the lowest wins

    def open(self) -> Source:
        return self.format.open(self.path)


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """A folder's files of some types, or none if `folder` is not one."""
    return [folder / entry.name for entry in entries_in(folder, suffixes)]


def recognise(
    paths: Iterable[Path], formats: Sequence[FootageFormat[Source]], place: int = 0
) -> list[Footage[Source]]:
    """The footage among the paths. It ranks by its `place`, then by the order of the formats."""
    found = []
    for path in paths:
        fitting = (index for index, known in enumerate(formats) if known.recognises(path))
        if (
            _OVERLAY_WORDS.isdisjoint(words(path.name))
            and (index := next(fitting, None)) is not None
        ):
            found.append(Footage(path, footage_name(path), formats[index], (place, index)))
    return sorted(found, key=lambda item: item.rank)


def recognise_in(
    places: Iterable[Iterable[Path]], formats: Sequence[FootageFormat[Source]]
) -> list[Footage[Source]]:
    """The footage in several groups of paths, of which the earlier ranks first."""
    found = [item for at, paths in enumerate(places) for item in recognise(paths, formats, at)]
    stems = {item: str(item.path.with_name(item.path.stem)) for item in found}
    superseded = {
        stem.removesuffix(better) + worse
        for stem in stems.values()
        for better, worse in _VARIANTS
        if stem.endswith(better)
    }
    # In OpenCap's downloads, the original is named after the trial's ID, and so is no variant.
    synced = {
        item for item in found if in_opencap_trial(item.path) and stems[item].endswith("_sync")
    }
    trials = {item.path.parent for item in synced}
    found = [item for item in found if item in synced or item.path.parent not in trials]
    return [item for item in found if stems[item] not in superseded]


def pair(cameras: Sequence[str], footage: Sequence[Footage[Source]]) -> dict[str, Footage[Source]]:
    """The footage of each camera that has any, by name."""
    camera_words = {camera: words(camera) for camera in cameras}
    free = {item: words(item.name) for item in footage}
    paired: dict[str, Footage[Source]] = {}
    for matches in MATCHES:
        candidates = {
            camera: [item for item, file in free.items() if matches(name, file)]
            for camera, name in camera_words.items()
            if camera not in paired
        }
        for camera, matched in candidates.items():
            if matched:
                _require_unpaired(matched, free, camera)
                paired[camera] = _only(matched, camera)
                for item in matched:
                    del free[item]
    return paired


def pair_in_order(
    cameras: Sequence[str], footage: Sequence[Footage[Source]]
) -> dict[str, Footage[Source]]:
    """For a Pose2Sim project: by name where that serves every camera, and otherwise in order."""
    paired = pair(cameras, footage)
    best = [item for item in footage if item.rank == footage[0].rank]
    if len(paired) == len(cameras) or len(best) != len(cameras):
        return paired
    best.sort(key=lambda item: pose2sim_order(item.name))
    warnings.warn(
        f"The names in {best[0].path.parent} are not the cameras', so they are paired in order, as "
        f"Pose2Sim does: {listed([item.name for item in best])} with {listed(cameras)}.",
        stacklevel=2,
    )
    return dict(zip(cameras, best, strict=True))


def check_leftovers(
    cameras: Sequence[str], footage: Sequence[Footage[Source]], paired: dict[str, Footage[Source]]
) -> None:
    """Reports footage that is named like the rest but belongs to no camera."""
    names = {item.name for item in paired.values()}
    patterns = {pattern(name) for name in names}
    left = [item for item in footage if item.name not in names and pattern(item.name) in patterns]
    if not left:
        return
    problem = f"{left[0].path} matches no camera in the calibration ({listed(cameras)})"
    # With a camera left over too, one side may count from 0 and the other from 1.
    if len(paired) < len(cameras):
        raise KinevoxError(
            f"{problem}, while a camera has no footage. Name the files after their cameras, or "
            "choose the cameras with --cameras."
        )
    warnings.warn(f"{problem} and is left out.", stacklevel=2)


def unread(cameras: Sequence[str], paths: Iterable[Path]) -> str:
    """A sentence on one of these unrecognised paths that is named after a camera, or nothing."""
    for path in sorted(paths) if cameras else ():
        name = words(footage_name(path))
        for camera in cameras if _OVERLAY_WORDS.isdisjoint(name) else ():
            if any(matches(words(camera), name) for matches in MATCHES):
                return f"{path} is named like camera {camera}, but is empty or in no known format."
    return ""


def _require_unpaired(
    matched: Iterable[Footage[Source]], free: Collection[Footage[Source]], camera: str
) -> None:
    for item in matched:
        if item not in free:
            raise KinevoxError(
                f"{item.path} could belong to camera {camera} or to another. "
                "Give it exactly its camera's name."
            )


def _only(matched: Sequence[Footage[Source]], camera: str) -> Footage[Source]:
    first, *ties = (item for item in matched if item.rank == matched[0].rank)
    if ties:
        raise KinevoxError(
            f"{first.path} and {ties[0].path} both look like camera {camera}. "
            "If they are different takes, name one with --take. Otherwise move one of them away."
        )
    return first
