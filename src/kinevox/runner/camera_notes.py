"""What a run says of a lone camera's motion, and of what few cameras cannot know."""

from collections.abc import Iterator

from kinevox.calibration.rig_check import RigCheck
from kinevox.calibration.world.shots import Shots
from kinevox.core.errors import listed
from kinevox.core.flow import BRIEF_FRAMES, FlowState
from kinevox.core.series import runs
from kinevox.formats.results.sighting_log import SightingLog

_LISTED = 6  # frames or stretches that a note names
_LEAST_ZOOM, _LEAST_TRAVEL_M = 1.05, 0.05  # that are worth a word
# Errors add up along the way, so beyond this the people's places are only rough.
_MUCH_TRAVEL_M = 3.0
# Said once, when a live camera's flow first has that state.
LIVE_NOTES = {
    FlowState.MOVED: "The camera has moved, and is followed from its background.",
    FlowState.LOST: "While too little background can be tracked, the camera is taken to be still.",
    FlowState.CUT: "The view has cut to another. Tracks end, and the floor may now be wrong.",
}
# By the number of cameras. Three check each other.
_BLIND_SPOTS = {
    1: (
        "One camera has nothing to be checked against, so its reprojection error proves nothing. "
        "It places people by their size and by one level floor: on stairs, a slope or a platform, "
        "their heights and distances are wrong. Without a calibration its tilt may be 10 degrees "
        "off. It reads too little of a bend towards itself, such as a knee's from the front."
    ),
    2: (
        "Two cameras cannot show which of them moved, a wrong distance between them, or much of a "
        "turn or shift in the plane that holds them and the people. If one has been touched since "
        "calibrating, places and sizes may be off. A third would check their poses."
    ),
}


def blind_spots(check: RigCheck) -> list[str]:
    """What the usable cameras cannot show, if they are few."""
    cameras = len(check.stated) - len(check.unusable)
    return [_BLIND_SPOTS[cameras]] if cameras in _BLIND_SPOTS else []


def camera_notes(log: SightingLog, found: Shots | None) -> Iterator[tuple[str, bool]]:
    """Each note, and whether it is a warning."""
    states = log.flow_states
    if len(states) > 1 and log.counts.shape[1] == 1 and (states == FlowState.UNSEEN).all():
        yield (
            "The camera is taken to stand still. Any motion of its own becomes the people's.",
            False,
        )
    if len(cuts := log.numbers[states == FlowState.CUT]):
        yield (
            (
                f"The video cuts to another shot at frame {listed([*map(str, cuts)], _LISTED)}. "
                "Tracks end there, and each shot has its own world."
            ),
            False,
        )
    if found and (states == FlowState.MOVED).any():
        yield from _motion(found)
    lost = [range(a, b) for a, b in runs(states == FlowState.LOST) if b - a > BRIEF_FRAMES]
    if spans := [f"{log.numbers[each[0]]} to {log.numbers[each[-1]]}" for each in lost]:
        note = (
            f"In frames {listed(spans, _LISTED)}, too little of the background can be tracked. "
            "The camera is taken to stand still there, and any motion of its own becomes the "
            "people's."
        )
        yield note, bool((states == FlowState.MOVED).any())


def _motion(found: Shots) -> Iterator[tuple[str, bool]]:
    turn, zoom, travel = found.extents.max(0)
    parts = [f"turns through {turn:.{int(turn < 10)}f} degrees"]
    parts += [f"zooms by {zoom:.2f} times"] * int(zoom > _LEAST_ZOOM)
    parts += [f"travels about {travel:.1f} m"] * int(travel > _LEAST_TRAVEL_M)
    yield f"The camera moves, and is followed: it {' and '.join(parts)}.", False
    if any(shot.model == "crops" for shot in found.shots):
        yield (
            (
                "Its motion shows no perspective, as with a long lens or a crop that was moved in "
                "editing, so it gives no focal length."
            ),
            False,
        )
    if travel > _MUCH_TRAVEL_M:
        yield (
            (
                "A camera that travels so far is placed only roughly, so distances and headings "
                "drift along the way. Poses are not affected."
            ),
            True,
        )
