"""Dropped videos on their way to a new take. Only a whole and readable one reaches the folder."""

import os
import re
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

import kinevox
from kinevox.app.folder import Folder
from kinevox.core.errors import KinevoxError
from kinevox.formats import calibrations
from kinevox.formats.footage import recognise
from kinevox.formats.video import videos
from kinevox.runner.batch.inputs import folded
from kinevox.storage.atomic import writing
from kinevox.storage.locks import variants

LIMIT_GB = 20  # for the files of one take: over an hour of four phones in full HD
_MOST_FILES = 200
_KIND = "uploads"
_CALIBRATIONS = {suffix for known in calibrations.FORMATS for suffix in known.suffixes}
# What every system takes as a visible file's name, and as no more than that.
_NAME = re.compile(r'(?!\.|(con|prn|aux|nul|com\d|lpt\d)\.)[^\x00-\x1f<>:"/\\|?*]+', re.IGNORECASE)
_LONGEST_NAME_BYTES = 200


class TooLarge(KinevoxError):
    """An upload is past the limit, or the disk has no room for it."""


@dataclass(frozen=True)
class DroppedFile:
    name: str
    size: int  # bytes

    @property
    def is_video(self) -> bool:
        return Path(self.name).suffix.lower() in videos.SUFFIXES


def check(folder: Folder, files: Sequence[DroppedFile]) -> None:
    """Refuse what the names and sizes alone show to be wrong."""
    size = sum(file.size for file in files)
    if size > LIMIT_GB * 1e9 or len(files) > _MOST_FILES:
        raise TooLarge(
            f"That is {size / 1e9:.1f} GB in {len(files)} file{'s' * (len(files) > 1)}, and the "
            f"limit is {LIMIT_GB} GB in {_MOST_FILES}. Copy them into the app's folder instead."
        )
    if size > (free := shutil.disk_usage(folder.root).free):
        raise TooLarge(f"That is {size / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free.")
    for file in files:
        if not _NAME.fullmatch(file.name) or len(file.name.encode()) > _LONGEST_NAME_BYTES:
            raise KinevoxError(f"{file.name} cannot be a file's name on every system. Rename it.")
        if not (file.is_video or Path(file.name).suffix.lower() in _CALIBRATIONS):
            raise KinevoxError(
                f"{file.name} is neither a video nor a calibration. Drop videos, which end in "
                f"{', '.join(sorted(videos.SUFFIXES))}."
            )
        if file.is_video and not recognise([folder.own(_KIND, file.name)], [videos.LONE]):
            raise KinevoxError(f"{file.name} is named like a preview, and not footage. Rename it.")
        if file.size <= 0:
            raise KinevoxError(f"{file.name} is empty. Copy it from the camera again.")
    if len({folded(file.name) for file in files}) < len(files):
        raise KinevoxError("Two files have the same name. Name each after its camera.")
    if not any(file.is_video for file in files):
        raise KinevoxError("There is no video. Drop a calibration together with its videos.")


def remove_unfinished(folder: Folder) -> None:
    """What an app that was killed has left."""
    shutil.rmtree(folder.own(_KIND), ignore_errors=True)


class Upload:
    """The files' bytes come one after another. Nothing stays of it unless it is `finish`ed."""

    def __init__(self, folder: Folder, files: Sequence[DroppedFile]) -> None:
        check(folder, files)
        self._folder, self._files = folder, files
        self._staging = folder.own(_KIND, secrets.token_hex(8))
        self._missing = {file.name: file.size for file in files}  # bytes, in order

    def __enter__(self) -> Self:
        with writing(self._staging):
            self._staging.mkdir(parents=True)
        return self

    def __exit__(self, *_: type | BaseException | TracebackType | None) -> None:
        shutil.rmtree(self._staging, ignore_errors=True)

    def write(self, data: bytes) -> None:
        while data:
            if not self._missing:
                raise KinevoxError("The upload is longer than its files. Drop them again.")
            name, missing = next(iter(self._missing.items()))
            with writing(Path(name)), (self._staging / name).open("ab") as file:
                self._missing[name] -= file.write(data[:missing])
            data = data[missing:]
            if not self._missing[name]:
                del self._missing[name]

    def finish(self) -> Path:
        """The new take's folder, under a name that was free."""
        if self._missing:
            raise KinevoxError(f"{next(iter(self._missing))} arrived cut short. Drop it again.")
        try:
            self._require_readable()
        except KinevoxError as error:
            message = str(error).replace(f"{self._staging}{os.sep}", "")
            raise KinevoxError(message.replace(str(self._staging), "The upload")) from error
        names = variants(self._folder.root / f"{self._take_name()}.take")
        take = next(path for name in names if not os.path.lexists(path := name.with_suffix("")))
        with writing(take):
            return self._staging.replace(take)

    def _require_readable(self) -> None:
        for file in self._files:
            if file.is_video:
                kinevox.open_recording(self._staging / file.name)
        if others := [self._staging / file.name for file in self._files if not file.is_video]:
            try:
                calibrations.find_calibration(self._staging, others)
            except calibrations.NoCalibration:
                calibrations.read_calibration(others[0])  # which says what is wrong with it
                raise
            kinevox.open_recording(self._staging)  # which needs it to fit the videos

    def _take_name(self) -> str:
        """What the videos' names share, unless that only says that they are cameras."""
        stems = [Path(file.name).stem for file in self._files if file.is_video]
        shared = os.path.commonprefix(stems)  # noqa: RUF071 (they are names, and no paths)
        if len(stems) > 1:
            shared = re.sub(r"(cam(era)?)?[\W_\d]*$", "", shared, flags=re.IGNORECASE)
        return shared.strip(" ._-") or "take"
