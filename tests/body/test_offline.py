"""Long runs, in windows."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from bodies import FPS, keypoints, squatting
from studio import CLEAN, film, ring

from kinevox import Pipeline, Settings
from kinevox.body import offline
from kinevox.tracking.journal import Journal
from kinevox.tracking.moment import Moment
from kinevox.tracking.tracker import Tracker

RIG, PERIOD = ring(2), 50


@pytest.fixture(scope="module")
def cycle():
    """The voxel stage's person in each frame of one squat."""
    poses = keypoints(squatting(np.sin(np.pi * np.arange(PERIOD) / PERIOD) ** 2))
    pipeline, frames = Pipeline(RIG), film(RIG, [poses], replace(CLEAN, noise_m=0.01))
    return [next(iter(pipeline.observe(frame).people.values())) for frame in frames]


def moments(cycle, count, is_there):
    tracker = Tracker()
    for number in range(count):
        known = tracker.predict(number / FPS)
        person = replace(cycle[number % PERIOD], track=known[0].track if known else None)
        people = [person] if is_there(number) else []
        tracked = dict(zip(tracker.update(number / FPS, people), people, strict=True))
        yield Moment(number, number / FPS, tracker.frames, tracked)


@pytest.mark.parametrize("smooth", [6, 2, 0])
def test_windows_leave_no_seam_even_in_a_gap(cycle, monkeypatch, smooth):
    seen = list(moments(cycle, 400, lambda n: 2 < n % 100 < 98))
    pipeline = Pipeline(RIG, Settings(smooth=smooth))
    whole = pipeline.result(seen, FPS)
    monkeypatch.setattr(offline, "_WINDOW_FRAMES", 75)
    windowed = pipeline.result(seen, FPS)
    assert windowed.frame.tolist() == list(range(3, 398))
    assert not windowed.track.any()
    assert np.nanmax(np.abs(windowed.joints - whole.joints)) < 0.002
    errors = windowed.metadata.camera_error_px
    assert errors == pytest.approx(whole.metadata.camera_error_px, rel=0.01)


def test_neither_length_nor_many_short_tracks_take_memory(cycle, tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "_WINDOW_FRAMES", 150)
    monkeypatch.setattr("kinevox.storage.table._PIECE_BYTES", 20_000)
    pipeline, peaks = Pipeline(RIG), []
    for count in (600, 600, 4500):
        tracemalloc.start()
        journal = Journal()
        for moment in moments(cycle, count, lambda n: n % 150 < 50):
            journal.add(moment)
        pipeline.settle(journal, FPS).write(tmp_path / "a.npz")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["track"].tolist() == [0] * 30 * 50
    assert peaks[2] < peaks[1] + 300_000  # the people alone would take 7 MB
