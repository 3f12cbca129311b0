"""A take while it runs, from files or live. Its pipelines are constructed here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from kinevox.calibration.rig_check import RigCheck, check_before
from kinevox.calibration.sampling import Sample, Span
from kinevox.core.rig import Rig
from kinevox.detectors.hand_finder import HandFinder
from kinevox.detectors.registry import DEFAULT_DETECTOR
from kinevox.formats.recording import KEYPOINTS, Recording
from kinevox.inference.weights import Weights
from kinevox.pipeline import Pipeline, open_networks
from kinevox.runner.notes import Say
from kinevox.runner.options import Take
from kinevox.storage.checkpoint import Work
from kinevox.voxel.networks import Networks


@dataclass(frozen=True, eq=False)
class RunContext:
    """The take, its loaded networks, its checkpoint, and where its progress and notes go."""

    take: Take
    say: Say = lambda *_: None
    progress: Callable[[int], None] = lambda _: None
    work: Work = field(default_factory=Work)
    fingerprint: str = ""
    excerpts: Sequence[Span] = ()  # of the take's frames, if not all of those are to be run

    @property
    def spans(self) -> Sequence[Span]:
        return self.excerpts or [self.take.frames]

    @property
    def detector(self) -> str:
        return self.take.detector or DEFAULT_DETECTOR

    @cached_property
    def networks(self) -> Networks:
        return open_networks(Weights.open(self.take.weights, self.take.device))

    @cached_property
    def hand_finder(self) -> HandFinder:
        return HandFinder()

    def check_rig(self, rig: Rig, samples: Iterable[Sample]) -> RigCheck:
        return check_before(rig, samples, self.networks.depth, self.take.settings.height)

    def pipeline(self, check: RigCheck, recording: Recording | None = None) -> Pipeline:
        """For the checked rig. Without a `recording` the frames are live, and have no cuts.

        A recording's lone camera is taken to stand still until the check has found its shots.
        """
        calibrated = "lenses" not in (recording.rig if recording else check.rig).unknown
        shots = check.shots.shots if check.shots else ()
        return Pipeline(
            check.rig,
            self.take.settings,
            detector=self.detector,
            networks=self.networks,
            joints=recording.joints if recording else None,
            floor=0.0 if check.world and len(check.rig) == 1 else None,
            source=(recording and recording.detector) or KEYPOINTS,
            level=calibrated or (bool(shots) and all(shot.level for shot in shots)),
            cuts=recording is not None,
            shots=shots if recording else None,
        )
