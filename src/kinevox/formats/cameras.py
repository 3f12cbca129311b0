"""The names of a recording's cameras."""

from collections.abc import Sequence
from pathlib import Path

from kinevox.core.errors import KinevoxError, listed
from kinevox.formats.footage import Footage
from kinevox.formats.names import camera_name, natural_order, words


def named_after(folder: Path, *kinds: Sequence[Footage[object]]) -> tuple[str, ...]:
    """A camera for each item of the commonest kind, from the subfolders if they hold any."""
    named = []
    for footage in kinds:
        filed = [item for item in footage if item.path.parent != folder] or footage
        named.append({words(name): name for name in (camera_name(item.name) for item in filed)})
    if not any(named):
        raise KinevoxError(
            f"{folder} holds no footage. Put in a video, a folder of images or the keypoints of "
            "each camera."
        )
    return tuple(sorted(max(named, key=len).values(), key=natural_order))


def resolve_camera(requested: str, names: Sequence[str], owner: Path) -> str:
    """The camera that a user means, among those of a calibration or a recording, its `owner`."""
    matching = (
        [requested]
        if requested in names
        else [name for name in names if words(name) == words(requested)]
    )
    if len(matching) != 1:
        raise KinevoxError(
            f"{owner} has no camera named {requested!r}. Choose among {listed(names)}."
        )
    return matching[0]
