"""The options of a run. The command line, the API, batches and `live` all make this one value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from kinevox.calibration.sampling import Span
from kinevox.core.settings import Settings
from kinevox.formats.recording.opener import Opener


class Options(TypedDict, total=False):
    """The options of `kinevox run`, as keywords."""

    calibration: Path | str | None
    cameras: Sequence[str] | None
    fps: float | None
    skeleton: str | None
    take: str | None
    rotate: int
    frames: Span
    detector: str | None
    weights: Path | str | None
    device: str
    people: int | None
    smooth: float
    raw: bool
    height: float | None
    hands: bool
    redo: bool
    overwrite: bool


@dataclass(frozen=True)
class Take:
    """All that is asked for one recording."""

    opener: Opener
    outputs: tuple[Path, ...]
    settings: Settings = field(default_factory=Settings)
    frames: Span = (None, None)
    detector: str | None = None
    weights: Path | None = None
    device: str = "cpu"
    hands: bool = False
    named: bool = True  # if not, an output whose name is in use gets another name
    redo: bool = False  # run it even if it is finished
    overwrite: bool = False  # also replace files that are read-only, or not kinevox's own
    # The outputs that are named after the take, each with its pattern, which decides its format.
    derived: Mapping[Path, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, path: Path | str = "", *outputs: Path, **options: Unpack[Options]) -> Self:
        """Each keyword goes to the field of its name. Live cameras have no `path`."""
        given: dict[str, Any] = dict(options)
        for name in ("calibration", "weights"):
            given[name] = Path(given[name]) if given.get(name) else None

        def fields_of(kind: type) -> dict[str, Any]:
            return {each.name: given.pop(each.name) for each in fields(kind) if each.name in given}

        has_detector = given.get("detector") is not None
        opener = Opener(Path(path), prefer_images=has_detector, **fields_of(Opener))
        return cls(opener, outputs, Settings(**fields_of(Settings)), **given)
