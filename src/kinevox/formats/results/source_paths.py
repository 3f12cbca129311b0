"""The paths of a result's footage: absolute in memory, and in a file relative to that file.

A stored path never spells out a user's name:

| Stored | Where the footage is |
| --- | --- |
| `./take/cam01.mp4`, `../take/cam01.mp4` | Anywhere that none of the next rows covers |
| `~/take/cam01.mp4` | In the home folder, while the file is outside it |
| `../../media/$USER/disk/cam01.mp4` | In another folder that is named after the user |
| `(elsewhere)/take/cam01.mp4` | On another drive, or in someone else's home. It cannot be found |
"""

import getpass
import os
from contextlib import suppress
from pathlib import Path

_USER, _ELSEWHERE = "$USER", "(elsewhere)"
_KEPT_PARTS = 3  # take/videos/cam01.mp4, by which a person can tell where to look
_HOME_ROOTS = ("home", "users")  # at a drive's top, these hold a folder for each user
_HOME_PARTS = 3  # /home/NAME


def stored_path(source: str, file: Path) -> str:
    """What `file` says of a source. A stream's or a webcam's label stays as it is."""
    if not (Path(source).is_absolute() or os.path.exists(source)):  # noqa: PTH110 (it never raises)
        return source
    path, folder, home = _without_dots(Path(source).absolute()), file.parent.resolve(), _home()
    at_home = len(home.parts) > 1 and path.is_relative_to(home)
    in_a_home = len(path.parts) > _HOME_PARTS and path.parts[1].casefold() in _HOME_ROOTS
    private = len(home.parts) if at_home else _HOME_PARTS * in_a_home  # so many leading parts
    # Parents are resolved one by one, so that a link inside a project stays a step of the path.
    for parent in path.parents:
        if len(parent.parts) >= private and folder.is_relative_to(real := parent.resolve()):
            up = [".."] * len(folder.relative_to(real).parts) or ["."]
            down = path.parts[len(parent.parts) :]
            return "/".join([*up, *(down if at_home else _anonymous(down))])
    if at_home:
        return "/".join(["~", *path.parts[private:]])
    return "/".join([_ELSEWHERE, *_anonymous(path.parts[max(private, 1) :][-_KEPT_PARTS:])])


def located_path(stored: str, file: Path) -> str:
    """The inverse of `stored_path`. An absolute path, as kinevox 0.1 stored it, stays."""
    start, *parts = stored.split("/")
    if not parts or start not in (".", "..", "~"):
        return stored
    base = _home() if start == "~" else file.resolve().parent / start
    return os.path.normpath(base.joinpath(*(_user() if p == _USER else p for p in parts)))


def _anonymous(parts: tuple[str, ...]) -> list[str]:
    return [*(_USER if part == _user() else part for part in parts[:-1]), *parts[-1:]]


def _without_dots(path: Path) -> Path:
    climbed = next((parent for parent in (path, *path.parents) if parent.name == ".."), None)
    return climbed.resolve() / path.relative_to(climbed) if climbed else path


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (`Path.home` raises where there is none)


def _user() -> str:
    with suppress(KeyError, OSError, ImportError):  # a container's user may have no name
        return getpass.getuser()
    return _USER
