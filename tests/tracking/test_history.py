"""Hindsight on long runs, which are made up from one real frame's person."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from studio import FPS, film, ring, walk

from kinevox import Pipeline, Settings
from kinevox.tracking import history
from kinevox.tracking.journal import Journal
from kinevox.tracking.moment import Moment
from kinevox.tracking.tracker import Tracker
from kinevox.voxel.stage import VoxelStage

RIG = ring(3)


@pytest.fixture(scope="module")
def person(networks):
    return VoxelStage(RIG, networks).find(film(RIG, [walk(1)])[0].sightings)[0]


def moments(person, count, is_there, vague_m=0.01):
    """Someone who sways, and whose place along y is known no better than `vague_m`."""
    rng, tracker, sigmas = np.random.default_rng(0), Tracker(), np.array([0.01, vague_m, 0.01])
    for number in range(count):
        known = tracker.predict(number / FPS)
        joints = person.joints + np.sin(number / 20) + rng.normal(0, sigmas)
        own = {"track": known[0].track if known else None, "root_covariance": np.diag(sigmas**2)}
        people = [replace(person, joints=joints, **own)] if is_there(number) else []
        tracked = dict(zip(tracker.update(number / FPS, people), people, strict=True))
        yield Moment(number, number / FPS, tracker.frames, tracked)


@pytest.mark.parametrize(("smooth", "count"), [(6, 2500), (2, 3700), (0, 2500)])
def test_windows_leave_no_seam_even_in_a_gap_or_a_vague_depth(person, monkeypatch, smooth, count):
    seen = list(moments(person, count, lambda n: 2 < n % 100 < 98, vague_m=0.5))
    pipeline = Pipeline(RIG, Settings(smooth=smooth))
    windowed = pipeline.result(seen, FPS)
    monkeypatch.setattr(history, "_WINDOW_FRAMES", count)
    whole = pipeline.result(seen, FPS)
    assert windowed.frame.tolist() == list(range(3, count - 2))
    assert not windowed.track.any()
    assert np.nanmax(np.abs(windowed.joints - whole.joints)) < 5e-5
    errors = windowed.metadata.camera_error_px
    assert errors == pytest.approx(whole.metadata.camera_error_px, rel=1e-3)


def test_neither_length_nor_many_short_tracks_take_memory(person, tmp_path, monkeypatch):
    monkeypatch.setattr(history, "_WINDOW_FRAMES", 200)
    monkeypatch.setattr("kinevox.storage.table._PIECE_BYTES", 20_000)
    pipeline, peaks = Pipeline(RIG, Settings(smooth=30)), []
    for count in (600, 600, 6000):
        tracemalloc.start()
        journal = Journal()
        for moment in moments(person, count, lambda n: n % 150 < 50):
            journal.add(moment)
        pipeline.settle(journal, FPS).write(tmp_path / "a.npz")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    with np.load(tmp_path / "a.npz") as arrays:
        assert arrays["track"].tolist() == np.repeat(range(40), 50).tolist()
    assert peaks[2] < peaks[1] + 200_000  # the people alone would take 10 MB


def test_a_stream_follows_people_however_slow_its_frames(person):
    for cuts, followed in ((True, 0), (False, 1)):
        tracker = Tracker(cuts)
        tracker.update(0.0, [person])
        assert len(tracker.predict(0.5)) == followed
        tracker.predict(2.0)
        assert tracker.frames == followed
