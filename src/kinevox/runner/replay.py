"""Detectors for the samples before the frame loop, whose work a resumed run does not repeat."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from kinevox.core.prediction import Prediction
from kinevox.core.rig import Rig
from kinevox.core.sighting import Sightings
from kinevox.detectors.crop import Images
from kinevox.detectors.interface import Detector
from kinevox.detectors.registry import open_detector
from kinevox.formats.results.sighting_log import SIGHTING, as_records, as_sightings
from kinevox.inference.weights import Weights
from kinevox.storage.checkpoint import Work

_CALL = np.dtype([("first", "i8"), ("stop", "i8")])  # the rows that it returned


class Replay:
    """Logs what its detectors return. A step that is taken again gets that back, call by call."""

    def __init__(self, work: Work, name: str) -> None:
        self._work, self._name = work, name
        self._calls = work.table(f"{name}-calls", _CALL)
        self._rows = work.table(f"{name}-detected", SIGHTING)
        self._memories: list[Any] = work.state.get(f"{name}-memories", [])
        self._detectors: list[Detector] = []
        self._made = 0  # calls

    def open_detector(self, name: str, rig: Rig, weights: Weights) -> Detector:
        """As the registry's, but it can only `detect` and `reset`."""
        detector = open_detector(name, rig, weights)
        if len(self._detectors) < len(self._memories):
            detector.memory = self._memories[len(self._detectors)]
        self._detectors.append(detector)
        return cast(Detector, _Replayed(self, detector))

    @property
    def has_caught_up(self) -> bool:
        return self._made == len(self._calls)

    def detect(
        self,
        detector: Detector,
        images: Images,
        predictions: Sequence[Prediction],
        people: int | None,
    ) -> Sightings:
        if self.has_caught_up:
            first = len(self._rows)
            self._rows.append(as_records([detector.detect(images, predictions, people)]))
            self._calls.append(np.array([(first, len(self._rows))], _CALL))
            self._work.state[f"{self._name}-memories"] = [each.memory for each in self._detectors]
            if self._work.is_due:
                self._work.save()
        self._made += 1
        [call] = self._calls.read(self._made - 1, self._made).tolist()
        return as_sightings(self._rows.read(*call))


class _Replayed:
    def __init__(self, replay: Replay, detector: Detector) -> None:
        self._replay, self._detector = replay, detector

    def detect(
        self, images: Images, predictions: Sequence[Prediction], people: int | None = None
    ) -> Sightings:
        return self._replay.detect(self._detector, images, predictions, people)

    def reset(self) -> None:
        if self._replay.has_caught_up:  # until then, its memory is already that of a later call
            self._detector.reset()
