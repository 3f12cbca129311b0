"""Writes a result in the format that a file's name asks for."""

import logging
import re
import warnings
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

from kinevox.core.errors import KinevoxError
from kinevox.core.extras import needs_extra
from kinevox.core.result import Result
from kinevox.formats.exports.origin import find_recording, footage
from kinevox.formats.exports.overwriting import (
    is_own_companion,
    require_no_input,
    require_replaceable,
)
from kinevox.formats.exports.people import clock_of, require_modest
from kinevox.formats.exports.selection import matches_footage, only_tracks, tracks_by_presence
from kinevox.formats.names import words
from kinevox.formats.recording import Recording
from kinevox.formats.results.sightings import SUFFIX, is_sightings
from kinevox.storage.atomic import writing
from kinevox.storage.signature import mark_companion

FramesDone = Callable[[int], None]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Format:
    writer: str  # `module:function`, imported on use, as many of their libraries are slow to load
    timed: bool = False  # it must state a frame rate, and cannot say that one is assumed
    peopled: bool = False  # it cannot be empty
    solo: bool = False  # it holds one person
    padded: bool = False  # it has a row for everyone in every frame, there or not
    frames: str | None = None  # it shows footage, of the frames that this `module:function` picks
    library: str | None = None  # that it needs,
    extra: str = "view"  # and the extra that brings it
    program: str | None = None  # the `module:function` that finds one that it needs
    skinned: bool = False  # its writer takes a user's `character`, and then holds one person
    sidecar: str | None = None  # the extension of a second file, whose path the writer also takes

    def paths(self, path: Path) -> list[Path]:
        return [path, path.with_suffix(self.sidecar)] if self.sidecar else [path]


_IMAGE = _Format("display.preview:write_image", frames="display.preview:first_peopled_frame")
_PLOT = _Format("display.plot:write_angle_plot", peopled=True, library="matplotlib")
_FORMATS = {
    ".npz": _Format("formats.results.npz:write_npz"),
    SUFFIX: _Format("formats.results.sightings:write_sightings"),
    ".c3d": _Format("formats.exports.c3d:write_c3d", timed=True, peopled=True, padded=True),
    ".trc": _Format("formats.exports.trc:write_trc", timed=True, peopled=True, solo=True),
    ".mot": _Format(
        "formats.exports.mot:write_mot", timed=True, peopled=True, solo=True, sidecar=".osim"
    ),
    ".bvh": _Format("formats.exports.bvh:write_bvh", timed=True, peopled=True, solo=True),
    ".glb": _Format("formats.exports.gltf:write_gltf", timed=True, peopled=True, skinned=True),
    ".fbx": _Format(
        "formats.exports.fbx:write_fbx",
        timed=True,
        peopled=True,
        solo=True,
        program="formats.exports.fbx:find_blender",
        skinned=True,
    ),
    ".csv": _Format("formats.exports.csv:write_joints"),
    ".json": _Format("formats.exports.json:write_json"),
    ".html": _Format("report.html:write_report", library="nicegui", extra="app"),
    ".mp4": _Format("display.preview:write_preview", frames="display.preview:every_frame"),
    ".rrd": _Format("display.rrd:write_rrd", frames="display.rrd:shown_frames", library="rerun"),
    **dict.fromkeys([".jpg", ".jpeg", ".png"], _IMAGE),
    **dict.fromkeys([".svg", ".pdf"], _PLOT),
}
# By the last word of a name.
_NAMED_FORMATS = {
    "angles": {".csv": _Format("formats.exports.csv:write_angles"), ".png": _PLOT, ".jpg": _PLOT},
    "com": {".csv": _Format("formats.exports.csv:write_centre_of_mass")},
    "cycles": {".csv": _Format("formats.exports.measures:write_cycles")},
    "summary": {".csv": _Format("formats.exports.measures:write_summary")},
    "gait": {".csv": _Format("formats.exports.measures:write_gait")},
    "repetitions": {".csv": _Format("formats.exports.measures:write_repetitions")},
}


def save(
    result: Result,
    path: Path | str,
    recording: Recording | None = None,
    progress: FramesDone = lambda _: None,
    *,
    overwrite: bool = False,
    character: Path | str | None = None,
    like: Path | None = None,
) -> None:
    """Write the format that the name asks for. Nothing is half replaced.

    Previews show the `recording`, which is otherwise looked for where the run read it. A file
    that is read-only, or that kinevox did not write, is replaced only with `overwrite`. A .glb or
    .fbx is retargeted onto the `character`, a rigged .glb or .vrm file. The format is that of the
    name `like`, if there is one.
    """
    path, about = Path(path), result.metadata
    if is_sightings(path):
        raise KinevoxError(
            f"A result holds no sightings. To save them, give `kinevox run` -o {path}."
        )
    kind, write = _writer(path, like, character)
    _require_rate(path, kind, about.fps_assumed, len(result.processed_frames))
    if kind.peopled and not len(result):
        raise KinevoxError(f"The result holds nobody, so there is nothing to write to {path}.")
    if kind.padded:
        require_modest(path, clock_of(result).count, len(tracks_by_presence(result)))
    files = _file_for_each_person(result, path) if kind.solo else {path: result}
    if kind.frames:
        recording = recording or _found_recording(result)
    written = [each for file in files for each in kind.paths(file)]
    for file in written:
        require_no_input(file, [*about.sources.values(), *_inputs(recording)])
        if character and file.exists() and file.samefile(character):
            raise KinevoxError(f"{file} is the character itself. Give the output another name.")
        require_replaceable(file, overwrite)
    if kind.frames:
        with closing(footage(result, recording, _imported(kind.frames)(result))) as frames:
            write(result, frames, path, progress)
        return
    for file, part in files.items():
        write(part, *kind.paths(file))
        for companion in kind.paths(file) if file != path else ():
            with writing(companion):
                mark_companion(companion)
        if len(files) > 1:
            _log.info("Track %d is in %s, which holds one person.", part.track[0], file)
        if kind.solo and part.frame[0] > result.processed_frames[0]:
            _log.info("%s starts with its person, at frame %d.", file, part.frame[0])
    for file in kind.paths(path) if kind.solo or kind.skinned else ():
        _remove_stale_tracks(file, written, character)


def export_endings() -> dict[str, bool]:
    """How an export's name can end, and whether such a file holds only one person."""
    named = {
        f"-{word}{suffix}": kind
        for word, kinds in _NAMED_FORMATS.items()
        for suffix, kind in kinds.items()
    }
    return {ending: kind.solo for ending, kind in (_FORMATS | named).items() if ending != SUFFIX}


def check_output(
    path: Path, recording: Recording | None, overwrite: bool = False, like: Path | None = None
) -> None:
    """Refuse, before any work, an output that `save` could not write or that would cost a file."""
    kind = _format_of(path, like)
    if recording:
        _require_rate(path, kind, recording.fps_assumed, recording.count())
    for file in kind.paths(path):
        require_no_input(file, _inputs(recording))
        require_replaceable(file, overwrite)


def _format_of(path: Path, like: Path | None) -> _Format:
    name = like or path
    named = _NAMED_FORMATS.get(str(next(reversed(words(name.stem)), "")), {})
    kind = (_FORMATS | named).get(name.suffix.lower())
    if kind is None:
        raise KinevoxError(f"{path} has no known extension. End it in {', '.join(_FORMATS)}.")
    if kind.library:
        needs_extra(kind.extra, f"Writing {path}", kind.library)
    if kind.program:
        _imported(kind.program)()
    return kind


def _writer(
    path: Path, like: Path | None, character: Path | str | None
) -> tuple[_Format, Callable]:
    kind = _format_of(path, like)
    write = _imported(kind.writer)
    if character is None:
        return kind, write
    if not kind.skinned:
        raise KinevoxError(f"{path} cannot hold a character. End its name in .glb or .fbx.")
    rigged = _imported("formats.exports.character:read_character")(Path(character))
    return replace(kind, solo=True), partial(write, character=rigged)


def _require_rate(path: Path, kind: _Format, assumed: bool, frames: int | None) -> None:
    if kind.timed and assumed and frames != 1:
        raise KinevoxError(
            f"{path} would state times, but the recording has no clock. Give its frame rate "
            "with --fps."
        )


def _inputs(recording: Recording | None) -> list[Path]:
    return [*recording.files, *recording.videos] if recording else []


def _file_for_each_person(result: Result, path: Path) -> dict[Path, Result]:
    """The file that was asked for holds whoever is there longest, and the others lie beside it."""
    tracks = tracks_by_presence(result)
    return {
        path.with_stem(f"{path.stem}_track{track}") if rank else path: only_tracks(result, [track])
        for rank, track in enumerate(tracks)
    }


def _remove_stale_tracks(path: Path, written: Collection[Path], kept: Path | str | None) -> None:
    """Those that an earlier export put beside `path` would pass for people of this result."""
    name = re.compile(rf"{re.escape(path.stem)}_track\d+{re.escape(path.suffix)}")
    for file in sorted(path.parent.iterdir()):
        if file in written or not name.fullmatch(file.name):
            continue
        if is_own_companion(file) and not (kept and file.samefile(kept)):
            with writing(file):
                file.unlink()
            _log.info("Removed %s, which an earlier export had left.", file)
        else:
            warnings.warn(f"{file} is not part of this export, and is kept.", stacklevel=3)


def _found_recording(result: Result) -> Recording | None:
    recording = find_recording(result)
    if not recording and matches_footage(result.metadata):
        _log.info("The footage is not where the run read it. To see it, name it with --recording.")
    return recording


def _imported(name: str) -> Callable:
    module, function = name.split(":")
    return getattr(import_module(f"kinevox.{module}"), function)
