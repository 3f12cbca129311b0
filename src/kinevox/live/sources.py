"""Sources as a user types them, and which camera of a calibration each one is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kinevox.core.errors import KinevoxError, listed
from kinevox.formats.calibrations import CalibrationFile
from kinevox.formats.cameras import resolve_camera
from kinevox.formats.footage import Footage, pair
from kinevox.formats.video import videos

_NAMED = re.compile(r"([^=:/\\?@]+)=(.*)", re.DOTALL)
_SCHEME = re.compile(r"([a-z][a-z\d+]+)://(.*)", re.IGNORECASE | re.DOTALL)
# It fails on an address with a stray @, where no part can be told from a password.
_HOST = re.compile(r"(?:[^/?#]*@)?((?:[\w.-]*|\[[\da-fA-F:]+\])(?::\d+)?)(?:[/?#][^@]*)?")
_LIKE_AN_ADDRESS = re.compile(r"[@?=&]|\w\w:|:\d")
_KINDS = "a webcam's number such as 0, an address such as rtsp://host/path, or a video file"


@dataclass(frozen=True)
class CameraSource:
    """Only FFmpeg gets the `address`: cameras take passwords in its path and its query too."""

    kind: Literal["webcam", "stream", "file"]
    address: str = field(repr=False)
    label: str  # for messages and results


def assign(
    typed: Sequence[str], calibration: CalibrationFile | None, cameras: Sequence[str] | None
) -> dict[str, CameraSource]:
    """Each source by its camera's name, in the calibration's order."""
    if not typed:
        raise KinevoxError(f"There is no source. Give, for each camera, {_KINDS}.")
    asked, texts = zip(*map(_split, typed), strict=True)
    sources = [_source(text, place) for place, text in enumerate(texts, 1)]
    _require_alike_and_distinct(sources)
    if calibration is None:
        if len(sources) > 1:
            raise KinevoxError(
                "Several cameras need a calibration. Give it with --calibration, or record a take "
                "and make one with `kinevox calibrate`."
            )
        return {asked[0] or (cameras or ["cam01"])[0]: sources[0]}
    every = calibration.rig.names

    def resolve(name: str) -> str:
        return resolve_camera(name, every, calibration.path)

    names = [name and resolve(name) for name in asked]
    if not cameras and not any(names):
        names = _by_file_name(sources, every) or names
    if not all(names) or cameras:
        chosen = list(map(resolve, cameras or every))
        if len(chosen) != len(sources) or not {*names} <= {*chosen, None}:
            raise KinevoxError(
                f"The {len(sources)} source(s) do not pair with the cameras {listed(chosen)} of "
                f"{calibration.path}. Give one for each, in that order, or name them as "
                f"{chosen[0]}=SOURCE, or choose the cameras with --cameras."
            )
        free = iter([name for name in chosen if name not in names])
        names = [name or next(free) for name in names]
    if twice := [name for name in every if names.count(name) > 1]:
        raise KinevoxError(f"Camera {twice[0]} has two sources. Give each camera one.")
    return {name: sources[names.index(name)] for name in every if name in names}


def _split(text: str) -> tuple[str | None, str]:
    named = _NAMED.fullmatch(text)
    return (named[1].strip(), named[2]) if named and not _exists(text) else (None, text)


def _source(text: str, place: int) -> CameraSource:
    if url := _SCHEME.fullmatch(text.strip()):
        scheme, host = url[1].lower(), _HOST.fullmatch(url[2])
        return CameraSource(
            "stream", f"{scheme}://{url[2]}", f"{scheme}://{host[1] if host else '...'}"
        )
    if re.fullmatch(r"\s*[0-9]{1,4}\s*", text):
        return CameraSource("webcam", str(int(text)), f"webcam {int(text)}")
    if not _exists(text):
        shown = f"Source {place}" if _LIKE_AN_ADDRESS.search(text) or not text else text
        raise KinevoxError(f"{shown} does not exist. Give {_KINDS}.")
    path = Path(text).absolute()
    if path.is_dir():
        raise KinevoxError(f"{text} is a folder. Give, for each camera, {_KINDS}.")
    return CameraSource("webcam" if path.is_char_device() else "file", str(path), str(path))


def _exists(text: str) -> bool:
    try:
        return bool(text) and Path(text).exists()
    except OSError:  # too long for a name, and the error would quote it
        return False


def _require_alike_and_distinct(sources: Sequence[CameraSource]) -> None:
    if len({source.kind == "file" for source in sources}) > 1:
        raise KinevoxError("A file cannot be synchronised with a camera. Give only files, or none.")
    if twice := [source for source in sources if sources.count(source) > 1]:
        raise KinevoxError(f"{twice[0].label} is given twice. Give each camera its own source.")


def _by_file_name(
    sources: Sequence[CameraSource], cameras: Sequence[str]
) -> list[str | None] | None:
    """The cameras that video files are named after, if they all are."""
    paths = [Path(source.address) for source in sources if source.kind == "file"]
    paired = pair(cameras, [Footage(path, path.stem, videos.FORMAT) for path in paths])
    names = {item.path: name for name, item in paired.items()}
    return [names[path] for path in paths] if len(names) == len(sources) else None
