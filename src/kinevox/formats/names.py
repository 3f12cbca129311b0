"""What the names of files say: which camera they belong to, and which frame they hold."""

import os
import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TypeAlias

import numpy as np

from kinevox.core.errors import KinevoxError

Words: TypeAlias = tuple[str | int, ...]

LARGEST_FRAME_NUMBER = 2**63 - 1  # what a result can store
_NUMBER = re.compile(r"\d+")
_LETTERED = re.compile(r"(?<![a-z])(cam|camera)(?=[a-z](?![a-z]))")  # `camA`
_WORD = re.compile(r"\d{1,100}|[^\W\d_]+")
_CAMERA_WORDS = {"c", "cam", "camera", "port", "view"}
_CONTENT_WORDS = {"json", "keypoints", "img", "images", "frames", "results", "alphapose"}
_CONTENT_ENDING = re.compile(rf"([\W_]+({'|'.join(sorted(_CONTENT_WORDS))}))+$", re.IGNORECASE)
_SCORER = re.compile(r"(DLC|DeepCut)_.*")  # what DeepLabCut adds to a video's name
_FREEMOCAP = re.compile(r".+\.id-([^.]+)\.idx-\d+")  # take.id-CAMERA.idx-0
# A number this large is a camera's serial. A smaller one might as well count takes or subjects.
_MIN_SERIAL = 1000


@lru_cache(maxsize=10_000)
def words(name: str) -> Words:
    """A name's words and numbers, without case, padding or separators: `Cam_01` is (cam, 1)."""
    # macOS stores accents apart from their letters, and text files have them joined.
    parts = _WORD.findall(_LETTERED.sub(r"\1 ", unicodedata.normalize("NFC", name).casefold()))
    return tuple(int(part) if part.isdecimal() else part for part in parts)


def natural_order(name: str) -> list[tuple[bool, str | int]]:
    """A sort key that puts `cam10` after `cam2`."""
    return [(isinstance(word, str), word) for word in words(name)]


def pose2sim_order(name: str) -> tuple[bool, int, list[tuple[bool, str | int]] | str]:
    """The sort key of Pose2Sim's footage: its last number, or else its folder's name as it is."""
    if numbers := _NUMBER.findall(name):
        return False, int(numbers[-1]), natural_order(name)
    return True, 0, f"{camera_name(name)}_json"


def camera_name(footage: str) -> str:
    """What to call the camera of some footage: `cam01_json` is that of `cam01`."""
    return _CONTENT_ENDING.sub("", footage) or footage


def in_opencap_trial(path: Path) -> bool:
    """Whether it is like `Cam0/InputMedia/walk/id.mov`. Such a folder holds one camera's take."""
    return path.parent.parent.name.lower() == "inputmedia"


def footage_name(path: Path) -> str:
    """The part of a file's or folder's path that names its camera."""
    if in_opencap_trial(path):
        return path.parents[2].name
    if named := _FREEMOCAP.fullmatch(path.stem):
        return named[1]
    return path.name if path.is_dir() else _SCORER.sub("", path.stem)


def contains(name: Words, part: Words) -> bool:
    """Whether the words of `part` follow each other somewhere in `name`."""
    return any(name[at : at + len(part)] == part for at in range(len(name)))


def pattern(name: str) -> str:
    """What the names of one series share: `cam01` and `cam2` are both `cam#`."""
    return _NUMBER.sub("#", name)


def _same_name(camera: Words, file: Words) -> bool:
    """`cam_01` and `cam01_json`."""
    return file[: len(camera)] == camera and set(file[len(camera) :]) <= _CONTENT_WORDS


def _name_within(camera: Words, file: Words) -> bool:
    """`cam_01` and `walk_cam01`."""
    if not camera or camera[0] not in file or _bare_number(camera) in range(_MIN_SERIAL):
        return False
    return contains(file, camera)


def _same_number(camera: Words, file: Words) -> bool:
    """`1` or `int_cam01_img`, and `Camera1`."""
    number = _camera_number(camera)
    return number is not None and number == _camera_number(file)


# Ways in which a file's name can stand for a camera, the most specific first.
MATCHES: tuple[Callable[[Words, Words], bool], ...] = (_same_name, _name_within, _same_number)


def _bare_number(name: Words) -> int | None:
    return name[0] if len(name) == 1 and isinstance(name[0], int) else None


@lru_cache(maxsize=10_000)
def _camera_number(name: Words) -> int | None:
    for word, following in pairwise(name):
        if word in _CAMERA_WORDS and isinstance(following, int):
            return following
    return _bare_number(tuple(word for word in name if word not in _CONTENT_WORDS))


def last_number(name: str) -> int | None:
    """The frame in a name such as `cam01_0350.jpg`."""
    found = _NUMBER.findall(Path(name).stem)
    return int(found[-1]) if found else None


class _Numbered(Mapping[int, Path]):
    """As paths in a dictionary, an hour of one camera's frames would take 100 MB."""

    def __init__(self, folder: Path, frames: Sequence[int], names: Sequence[str]) -> None:
        order = np.argsort(frames, kind="stable")
        self._folder, self._frames = folder, np.array(frames, np.int64)[order]
        self._names = np.array([os.fsencode(name) for name in names])[order]

    def __len__(self) -> int:
        return len(self._frames)

    def __iter__(self) -> Iterator[int]:
        return iter(self._frames.tolist())

    def __getitem__(self, frame: int) -> Path:
        at = self._frames.searchsorted(frame)
        if at == len(self) or self._frames[at] != frame:
            raise KeyError(frame)
        return self._folder / os.fsdecode(self._names[at])


def numbered(folder: Path, files: Iterable[Path | os.DirEntry[str]]) -> Mapping[int, Path]:
    """A folder's files by frame, in order. The frame is the last number that varies among them."""
    names = _longest_series(folder, [path.name for path in files])
    rows = [_NUMBER.findall(_stem(name)) or ["0"] for name in names]
    columns = [list(map(int, column)) for column in zip(*rows, strict=True)][::-1]
    frames = next((column for column in columns if len(set(column)) > 1), columns[0])
    [(frame, uses)] = Counter(frames).most_common(1)
    if uses > 1:
        first, second, *_ = sorted(n for n, own in zip(names, frames, strict=True) if own == frame)
        raise KinevoxError(
            f"{folder / first} and {second} both hold frame {frame}. Keep one file for each frame."
        )
    if max(frames) > LARGEST_FRAME_NUMBER:
        raise KinevoxError(f"{folder} has frame numbers past 2^63. Number the files from 0.")
    return _Numbered(folder, frames, names)


def _stem(name: str) -> str:
    return name.rpartition(".")[0]


def _longest_series(folder: Path, names: Iterable[str]) -> list[str]:
    by_pattern = defaultdict(list)
    for name in names:
        by_pattern[pattern(_stem(name))].append(name)
    series = [group for shared, group in sorted(by_pattern.items()) if "#" in shared]
    if not series and len(by_pattern) > 1:
        raise KinevoxError(
            f"The files in {folder} have no frame numbers. Name them 0001, 0002 and so on."
        )
    longest, *others = sorted(series or by_pattern.values(), key=len, reverse=True)
    if others:
        warnings.warn(
            f"{folder}: left out {sum(map(len, others))} file(s), such as {min(others[0])}, "
            f"that are not named like {min(longest)}.",
            stacklevel=2,
        )
    return longest
