"""Keyframe selection: which regions get inference in this frame, and which only optical flow."""

import math
from collections.abc import Sequence

from kinevox.detectors.follower.estimation import pose_score
from kinevox.detectors.follower.optical_flow import FlowTemplate
from kinevox.detectors.follower.regions import Region, kept_views

# With at least this many views, the optical-flow error limit applies in full. Fewer scale it down.
_REDUNDANT_VIEWS = 4
# Even a static pose gets a new keyframe after this many frames.
MAX_TRACKED_FRAMES = 20
# The first keyframes come sooner, as each improves the next one's crop.
_FIRST_INTERVALS = (1, 3, 8)
# A view that has lost a person is tried again after these frames, and then at this interval.
_QUICK_RETRIES, RETRY_FRAMES = (1, 2, 4, 7), 12
_FEW_VIEWS = 2
# People beyond `--people`, and surplus views, have intervals this many times as long.
_LOW_PRIORITY_FACTOR = 3
# A keyframe is due at an urgency of 1, and may be brought forward from this one on.
_EARLY_URGENCY = 0.65


def select_regions(
    people: Sequence[Sequence[Region]], cameras: int, wanted: int | None, stride: int
) -> list[Region]:
    """The regions to run inference on. The people come sorted by score, best first."""
    scores = [
        sum(pose_score(region.template.pose) for region in regions if region.template)
        for regions in people
    ]
    # Someone who now scores higher than one of the wanted people may be wanted in the end.
    min_score = min(scores[:wanted], default=0)
    now: list[Region] = []
    for regions, score in zip(people, scores, strict=True):
        interval_factor = 1 if score >= min_score else _LOW_PRIORITY_FACTOR
        views = sum(not region.missed for region in regions)
        urgency = {
            region: _urgency(region.template, views, stride) / interval_factor
            for region in regions
            if region.template
        }
        stale = [region for region in urgency if urgency[region] >= 1]
        # If tracking fails at once in half of the views, it may have failed unnoticed in the rest.
        sudden = sum(
            region.template is not None and region.template.frames == 1 for region in stale
        )
        if sudden >= max(len(urgency) / 2, 2):
            stale = list(urgency)
        # Keyframes are staggered across the views, or they would all be due at once.
        elif not stale and sum(urgency.values()) > _EARLY_URGENCY * len(urgency):
            stale = [max(urgency, key=urgency.__getitem__)]
        now += stale + _retried(
            regions, _LOW_PRIORITY_FACTOR if views >= kept_views(cameras) else interval_factor
        )
    return now


def _urgency(template: FlowTemplate, views: int, stride: int) -> float:
    is_new = template.keyframes <= len(_FIRST_INTERVALS)
    if template.frames < stride and not is_new:
        return template.error
    if views == 1:  # which no other view can correct
        return math.inf
    interval = _FIRST_INTERVALS[template.keyframes - 1] if is_new else MAX_TRACKED_FRAMES * stride
    return max(template.error / min(views / _REDUNDANT_VIEWS, 1), template.frames / interval)


def _retried(regions: Sequence[Region], interval_factor: int) -> list[Region]:
    """The untracked regions to retry. With few views, the last to see a person never waits."""
    # Where many views fail at once, the person was usually a false positive.
    latest = min(region.missed for region in regions) if 0 < len(regions) <= _FEW_VIEWS else 0
    quick = (latest, *_QUICK_RETRIES) if interval_factor == 1 else (latest,)
    return [
        region
        for region in regions
        if not region.template
        and (
            region.missed in quick
            or (region.missed + region.crop.view) % (RETRY_FRAMES * interval_factor) == 0
        )
    ]
