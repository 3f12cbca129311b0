"""The files into which a GoPro splits one recording, known by their names."""

import re
import warnings
from pathlib import Path

from kinevox.formats.reading import visible_entries

# GX010123, GX020123 in HEVC and GH010123, GH020123 in H.264. Up to the HERO5: GOPR0123, GP010123.
# Users add their own words around these.
_NAME = re.compile(r"(.*?)(?<![a-z])(?:(g[xhp])(\d\d)|gopr)(\d{4})(?!\d)(.*\.mp4)")


def is_gopro(path: Path) -> bool:
    return _parsed(path) is not None


def is_later_chapter(path: Path) -> bool:
    """Whether an earlier chapter of its recording lies beside it."""
    return _series(path)[0][1].name.lower() != path.name.lower()


def all_chapters(path: Path) -> list[Path]:
    """Every file of its recording that lies beside it, and itself."""
    return [file for _, file in _series(path)]


def chapters(path: Path) -> list[Path]:
    """The files that play from `path` on, up to any gap. A later chapter stands for itself."""
    if is_later_chapter(path):
        return [path]
    (first, _), *later = _series(path)
    found = [path]
    for number, file in later:
        if number != first + len(found):
            warnings.warn(
                f"The chapter between {found[-1]} and {file.name} is missing, so the video ends "
                "there. Copy it from the camera to get the rest.",
                stacklevel=2,
            )
            break
        found.append(file)
    return found


def _series(path: Path) -> list[tuple[int, Path]]:
    """Every chapter of that recording in the folder, in order, with its number."""
    own = _parsed(path)
    beside = [(_parsed(file), file) for file in visible_entries(path.parent)] if own else []
    matching = [(name[1], file) for name, file in beside if own and name and name[0] == own[0]]
    return sorted(matching) or [(0, path)]


def _parsed(path: Path) -> tuple[tuple[str, ...], int] | None:
    """What the chapters of one recording share, and this one's number."""
    if not (match := _NAME.fullmatch(path.name.lower())):
        return None
    before, kind, chapter, recording, after = match.groups()
    return (before, kind or "gp", recording, after), int(chapter or 0)
