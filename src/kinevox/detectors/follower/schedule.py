"""Which of a known person's views a network reads in this frame, and which are carried."""

from collections.abc import Sequence

from kinevox.detectors.follower.estimation import evidence
from kinevox.detectors.follower.optical_flow import FlowTemplate
from kinevox.detectors.follower.regions import Region, kept_views

# So many views check each other well enough for the flow's full doubt. Fewer get their share.
_CHECKING_VIEWS = 4
# Even a pose in which nothing has changed is read again after this many frames.
STILL_FRAMES = 20
# The first few readings wait less, as each frames the next one better.
_FIRST_WAITS = (1, 3, 8)
# A view that has lost a person is tried again after these frames, and then at this interval.
_QUICK_RETRIES, RETRY_FRAMES = (1, 2, 4, 7), 12
_FEW_VIEWS = 2
# People beyond `--people`, and views beyond enough, wait this many times as long.
_SPARE_PATIENCE = 3
# A reading may be brought forward from this urgency on.
_EARLY = 0.65


def due(people: Sequence[Sequence[Region]], cameras: int, wanted: int | None) -> list[Region]:
    """The spots to read, from each person's. The people come the best seen first."""
    seen = [sum(evidence(spot.look.pose) for spot in spots if spot.look) for spots in people]
    # Someone who is seen better now than one of the wanted may be wanted in the end.
    bar = min(seen[:wanted], default=0)
    now: list[Region] = []
    soon: dict[Region, float] = {}
    for spots, how_well in zip(people, seen, strict=True):
        patience = 1 if how_well >= bar else _SPARE_PATIENCE
        views = sum(not spot.missed for spot in spots)
        urgency = {spot: _urgency(spot.look, views) / patience for spot in spots if spot.look}
        stale = [spot for spot in urgency if urgency[spot] >= 1]
        # If half of the views could not be carried for one frame, the rest may have failed unseen.
        sudden = sum(spot.look is not None and spot.look.frames == 1 for spot in stale)
        if sudden >= max(len(urgency) / 2, 2):
            stale = list(urgency)
        # The views take turns, or they would all be stale at once.
        elif not stale and sum(urgency.values()) > _EARLY * len(urgency):
            stale = [max(urgency, key=urgency.__getitem__)]
        now += stale + _retried(
            spots, _SPARE_PATIENCE if views >= kept_views(cameras) else patience
        )
        soon |= {s: value for s, value in urgency.items() if value > _EARLY and s not in stale}
    # Two cores read two crops in the time of one.
    return [*now, max(soon, key=soon.__getitem__)] if soon and len(now) % 2 else now


def _urgency(look: FlowTemplate, views: int) -> float:
    wait = _FIRST_WAITS[look.readings - 1] if look.readings <= len(_FIRST_WAITS) else STILL_FRAMES
    return max(look.doubt / min(views / _CHECKING_VIEWS, 1), look.frames / wait)


def _retried(spots: Sequence[Region], patience: int) -> list[Region]:
    """Of those with nothing to carry. With few views, those that saw a person last never wait."""
    # Where many views fail at once, there was seldom anybody.
    latest = min(spot.missed for spot in spots) if 0 < len(spots) <= _FEW_VIEWS else 0
    quick = (latest, *_QUICK_RETRIES) if patience == 1 else (latest,)
    return [
        spot
        for spot in spots
        if not spot.look
        and (
            spot.missed in quick or (spot.missed + spot.crop.view) % (RETRY_FRAMES * patience) == 0
        )
    ]
