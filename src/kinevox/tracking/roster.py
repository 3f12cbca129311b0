"""Who is reported, decided over the whole take: tracks joined into people, chosen and numbered."""

import numpy as np

from kinevox.core.arrays import Ints
from kinevox.core.errors import listed
from kinevox.core.rig import Rig
from kinevox.core.settings import Settings
from kinevox.tracking.journal import Journal
from kinevox.tracking.profiles import profiles
from kinevox.tracking.reidentification import Identities, identify
from kinevox.tracking.tracker import REMEMBERED_S

# Someone is seen in the frames from `first` up to `stop`.
_REPORTED = np.dtype(
    [("number", "i8"), ("size", "f8"), ("evidence", "f8"), ("first", "i8"), ("stop", "i8")]
)
_LISTED = 5  # of a note's cases


class Roster:
    """A closed journal as the result has it: each person is one track, with one record a frame.

    People are numbered shot by shot, and within a shot by salience, the likeliest subject first.
    """

    def __init__(self, journal: Journal, rig: Rig, fps: float, settings: Settings) -> None:
        """The `rig` is upright."""
        self._journal, self._raw = journal, settings.raw
        found = profiles(journal, rig, fps, raw=settings.raw)
        self._profiles = own = found.tracks
        identities = (
            Identities(np.arange(len(own)), [])
            if settings.raw and not settings.people
            else identify(found, expected=bool(settings.people))
        )
        self._doubts = identities.doubts
        self._numbers = _numbers(own, identities.person, settings.people)
        self.tracks = _reported(own, self._numbers)

    def __len__(self) -> int:
        return len(self._journal)

    def read(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As the journal's, by frame and number. Of a person's doubles, the best seen stays."""
        frames, people, sightings = self._journal.read(start, stop)
        known = self._profiles["number"]
        people = people[np.isin(people["track"], known) & ~(self._raw & people["vetoed"])]
        people["track"] = self._numbers[np.searchsorted(known, people["track"])]
        people = people[people["track"] >= 0]
        people = people[
            np.lexsort((-people["confidence"].sum(1), people["track"], people["frame"]))
        ]
        first = np.diff(people["frame"], prepend=-1) | np.diff(people["track"], prepend=-1)
        return frames, people[first != 0], sightings

    def notes(self) -> tuple[str, ...]:
        """What a user should check: long absences that were bridged, and look-alikes."""
        returns, last_seen = [], dict[int, float]()
        for index in np.argsort(self._profiles["first"], kind="stable").tolist():
            number, (came, left) = int(self._numbers[index]), self._profiles["times"][index]
            if number >= 0 and came - last_seen.get(number, came) > REMEMBERED_S:
                returns.append(f"track {number} at {came:.1f} s")
            last_seen[number] = max(left, last_seen.get(number, left))
        pairs = {tuple(sorted(self._numbers[[*pair]].tolist())) for pair in self._doubts}
        doubts = [f"{a} and {b}" for a, b in sorted(pairs) if a >= 0]
        cues = "body size and clothes" if self._profiles["coloured"].any() else "body size"
        notes = {
            f"Recognised by {cues} after an absence: {{}}. A look-alike would pass too.": returns,
            "These tracks may be one person, but others look the same, so they stay apart: {}. "
            "`kinevox export --join` joins them.": doubts,
        }
        return tuple(
            text.format(listed(cases, _LISTED, "; ")) for text, cases in notes.items() if cases
        )


def _numbers(tracks: np.ndarray, person: Ints, most: int | None) -> Ints:
    """Each track's number in the result, or -1. A shot keeps its `most` salient people."""
    salience = np.bincount(person, tracks["salience"], len(tracks))
    believed = np.bincount(person, tracks["believable"] * tracks["frames"], len(tracks)) > 0
    order = np.lexsort((-salience, tracks["shot"]))
    order = order[believed[order]]
    shots = tracks["shot"][order]
    kept = order[np.arange(len(order)) - np.searchsorted(shots, shots) < (most or len(order))]
    numbers = np.full(len(tracks), -1)
    numbers[kept] = np.arange(len(kept))
    return np.where(tracks["frames"] > 0, numbers[person], -1)


def _reported(tracks: np.ndarray, numbers: Ints) -> np.ndarray:
    tracks, numbers = tracks[numbers >= 0], numbers[numbers >= 0]
    people = np.zeros(numbers.max(initial=-1) + 1, _REPORTED)
    people["number"], people["first"] = np.arange(len(people)), np.iinfo(np.int64).max
    people["evidence"] = np.bincount(numbers, tracks["evidence"])
    people["size"] = np.bincount(numbers, tracks["evidence"] * tracks["size"]) / people["evidence"]
    np.minimum.at(people["first"], numbers, tracks["first"])
    np.maximum.at(people["stop"], numbers, tracks["stop"])
    return people
