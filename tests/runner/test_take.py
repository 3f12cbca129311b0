"""Resuming, skipping and naming a take."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from interruptions import arrays, cut_short, in_stages, names_in
from mishaps import by_number, started_early, strollers, uneven_ring
from studio import FPS, film, ring, walk, write_recording

import kinevox
from kinevox import Frame, KinevoxError, Settings
from kinevox.api import Opener, Take, run_take
from kinevox.body import offline
from kinevox.inference.weights import SHIPPED
from kinevox.runner import passes
from kinevox.storage import locks
from kinevox.training.faults import Faults
from kinevox.training.rendering.filming import Studio

FRAMES = 60
# A run in a process of its own, which says each frame. It is slow, so that it can be caught.
CHILD = """
import pathlib, sys, time
from kinevox.api import Opener, Take, run_take
from kinevox.storage import checkpoint
checkpoint._CHECKPOINT_EVERY_S = 0.02
folder, output = map(pathlib.Path, sys.argv[1:])
def progress(done, *_):
    print(done, flush=True)
    time.sleep(0.05)
run_take(Take(Opener(folder), (output,)), progress=progress)
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    rig, folder = ring(3), tmp_path_factory.mktemp("original")
    write_recording(folder / "walk", rig, film(rig, strollers(FRAMES), Faults(noise_m=0.015)))
    run_take(Take(Opener(folder / "walk"), (folder / "whole.npz",)))
    return folder


@pytest.fixture
def take(original, tmp_path):
    return Take(Opener(original / "walk"), (tmp_path / "a.npz",))


@pytest.fixture
def whole(original):
    return arrays(original / "whole.npz")


def uninterrupted(take):
    output = take.outputs[0].parent / "whole" / "whole.npz"
    run_take(replace(take, outputs=(output,)), say=lambda *_: None)
    return arrays(output)


def test_a_killed_run_resumes_to_the_same_result_and_holds_no_lock(
    take, whole, tmp_path, monkeypatch
):
    monkeypatch.setattr(locks, "_TIMEOUT_S", 0.1)
    command = [sys.executable, "-c", CHILD, take.opener.path, take.outputs[0]]
    for frame in (10, 30):
        with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
            next(line for line in child.stdout if int(line) >= frame)
            with pytest.raises(KinevoxError, match=r"Another run is writing .*a\.npz"):
                run_take(take)
            child.kill()
        assert not take.outputs[0].exists()
    outcome = run_take(take)
    assert outcome.state == "resumed"
    assert outcome.new_frames <= FRAMES - 29
    assert arrays(take.outputs[0]) == whole
    assert names_in(tmp_path) == ["a.npz"]


@pytest.mark.parametrize("kilobytes", [2, 100])
def test_a_full_disk_is_named_and_the_run_resumes(take, whole, tmp_path, monkeypatch, kilobytes):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr("kinevox.storage.checkpoint._CHECKPOINT_EVERY_S", 0)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000 * kilobytes, limits[1]))
    try:
        with pytest.raises(KinevoxError, match=r"cannot be written.*Make room on that disk"):
            run_take(take, say=lambda *_: None)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not take.outputs[0].exists()
    assert run_take(take).state == ("resumed" if kilobytes > 2 else "done")
    assert arrays(take.outputs[0]) == whole
    assert names_in(tmp_path) == ["a.npz"]


def test_an_interrupted_run_says_how_to_go_on(take):
    def interrupt(*_):
        raise KeyboardInterrupt

    said = []
    with pytest.raises(KeyboardInterrupt):
        run_take(take, progress=interrupt, say=lambda note, _: said.append(note))
    assert "same command goes on" in said[-1]


def test_a_run_resumes_in_its_second_pass_and_while_it_is_settled(tmp_path, monkeypatch):
    monkeypatch.setattr(offline, "_WINDOW_FRAMES", 8)
    monkeypatch.setattr(offline, "_MOST_MARGIN_FRAMES", 4)
    rig = ring(3)
    late = started_early(by_number(film(rig, [walk(40, start=(0.3, -0.8))])), {1: 5})
    write_recording(tmp_path / "take", rig, [Frame(n, 0, sightings=s) for n, s in late.items()])
    take = Take(Opener(tmp_path / "take"), (tmp_path / "a.npz",))
    outcome, runs = in_stages(take, monkeypatch, 7)
    assert "synchronised it" in outcome.notes[-1]
    assert runs > 80 // 7
    assert arrays(tmp_path / "a.npz") == uninterrupted(take)


def test_a_run_resumes_through_its_own_calibration_and_saves_one(tmp_path, monkeypatch):
    rig = uneven_ring(3)
    folder = write_recording(tmp_path / "take", rig, film(rig, strollers(90)))
    (folder / "calibration.json").unlink()
    for camera in rig.cameras:
        (folder / camera.name).mkdir()
        cv2.imwrite(folder / camera.name / "0.png", np.zeros(camera.size[::-1], np.uint8))
    take = Take(Opener(folder), (tmp_path / "a.npz",))
    expected = uninterrupted(take)
    assert cut_short(take, monkeypatch, 1) is None
    monkeypatch.delattr("kinevox.calibration.solving.calibrate")
    in_stages(take, monkeypatch, 40)
    assert arrays(tmp_path / "a.npz") == expected
    assert names_in(tmp_path) == ["a.npz", "a.toml", "take", "whole"]


@pytest.fixture
def videos(tmp_path):
    rig, folder = ring(2, distance=4), tmp_path / "videos"
    write_recording(folder, rig, [])
    studio = Studio.random(np.random.default_rng(0), rig, 1, texture_seed=3)
    shots = [studio.film(pose[None]) for pose in walk(10, heading=0.3)]
    for view, camera in enumerate(rig.cameras):
        (folder / f"{camera.name}.json").unlink()
        with av.open(folder / f"{camera.name}.mp4", "w") as file:
            stream = file.add_stream("libx264", FPS, options={"g": "4", "preset": "ultrafast"})
            stream.codec_context.width, stream.codec_context.height = camera.size
            for shot in shots:
                file.mux(stream.encode(av.VideoFrame.from_ndarray(shot[view], "rgb24")))
            file.mux(stream.encode())
    return folder


def test_video_resumes_in_its_sample_and_loop_and_its_sightings_run_again(
    videos, tmp_path, monkeypatch
):
    monkeypatch.setattr(passes, "_SHORT_IMAGES", 0)
    take = Take(Opener(videos), (tmp_path / "a.npz", tmp_path / "a.sightings"))
    assert cut_short(take, monkeypatch, 1) is None
    outcome, runs = in_stages(take, monkeypatch, 5)
    assert (outcome.people, outcome.rows) == (1, 10)
    assert runs > 2
    assert arrays(tmp_path / "a.npz") == uninterrupted(take)
    first, again = kinevox.load(tmp_path / "a.npz"), kinevox.run(tmp_path / "a.sightings")
    assert again.joints == pytest.approx(first.joints, abs=0.01, nan_ok=True)
    assert again.metadata.detector == "blazepose"
    frame = next(kinevox.open_recording(tmp_path / "a.sightings").frames(3, images=True))
    assert np.isfinite(frame.sightings.depth).any(1).all()
    assert frame.images[1].shape == (960, 1280, 3)


def _other_keypoints(take, folder):
    """With the size and the time that the file had."""
    file = take.opener.path / "cam1.json"
    status = file.stat()
    file.write_text(file.read_text().replace("[6", "[7").replace("[5", "[6"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    return take


def _other_calibration(take, folder):
    cameras = json.loads((take.opener.path / "calibration.json").read_text())
    cameras["cam0"]["fx"] += 1
    (take.opener.path / "calibration.json").write_text(json.dumps(cameras))
    return take


def _other_weights(take, folder):
    weights = shutil.copytree(SHIPPED, folder / "weights")
    return replace(take, weights=weights)


def _damaged(name, damage):
    def change(take, folder):
        file = locks.work_folder(take.outputs[0]) / name
        file.write_bytes(damage(file.read_bytes()))
        return take

    return change


def _naming_a_function(checkpoint):
    text = gzip.decompress(checkpoint)
    return gzip.compress(text.replace(b'"kinevox.tracking.floor", "Floor"', b'"os", "abort"'))


@pytest.mark.parametrize(
    "change",
    [
        _other_keypoints,
        _other_calibration,
        _other_weights,
        lambda take, _: replace(take, settings=Settings(smooth=4)),
        lambda take, _: replace(take, frames=(2, 12)),
        lambda take, _: replace(take, opener=replace(take.opener, fps=50)),
        lambda take, _: replace(take, opener=replace(take.opener, cameras=["cam0", "cam1"])),
        _damaged("first-people", lambda data: data[:100] + bytes(8) + data[108:]),
        _damaged("first-sightings", lambda data: data[:100]),
        _damaged("checkpoint.json.gz", lambda data: data[:-200]),
        _damaged("checkpoint.json.gz", _naming_a_function),
    ],
)
@pytest.mark.filterwarnings("ignore:Camera")
def test_old_work_is_never_mixed_with_new(take, tmp_path, monkeypatch, change):
    own = Opener(shutil.copytree(take.opener.path, tmp_path / "walk"))
    take = replace(take, opener=own, frames=(0, 12))
    assert cut_short(take, monkeypatch, 6) is None
    take, said = change(take, tmp_path), []
    assert run_take(take, say=lambda note, _: said.append(note)).state == "done"
    assert "starts afresh" in said[0]
    assert arrays(take.outputs[0]) == uninterrupted(take)


def test_another_kinevox_does_not_take_a_result_for_its_own(take, monkeypatch):
    take = replace(take, frames=(0, 4))
    run_take(take)
    monkeypatch.setattr("kinevox.runner.fingerprint.package_digest", lambda _: "a later one")
    assert run_take(take).state == "done"


def test_a_finished_take_is_skipped_and_only_stale_exports_are_made(take, tmp_path):
    table = tmp_path / "a.csv"
    take = replace(take, frames=(0, 6))
    both = replace(take, outputs=(table, *take.outputs))
    first, written, text = run_take(both), table.stat().st_ino, table.read_text()
    again = run_take(both)
    assert (again.state, again.new_frames, again.rows) == ("skipped", 0, first.rows)
    assert table.stat().st_ino == written
    time.sleep(0.02)
    run_take(replace(take, outputs=(tmp_path / "b.npz", table), settings=Settings(people=1)))
    assert run_take(both).state == "skipped"
    assert table.read_text() == text
    assert run_take(replace(both, redo=True)).state == "done"
    damaged = bytearray(take.outputs[0].read_bytes())
    damaged[2000] ^= 1
    take.outputs[0].write_bytes(damaged)
    assert run_take(both).state == "done"
    assert names_in(tmp_path) == ["a.csv", "a.npz", "b.npz"]


def test_a_name_that_nobody_gave_finds_its_work_and_spares_others(
    take, whole, tmp_path, monkeypatch
):
    take = replace(take, named=False)
    (tmp_path / "a.npz").write_text("mine")
    assert cut_short(take, monkeypatch, 20) is None
    assert run_take(replace(take, frames=(0, 4))).outputs == (tmp_path / "a-3.npz",)
    assert (tmp_path / "a.npz").read_text() == "mine"
    (tmp_path / "a.npz").rename(tmp_path / "mine")
    outcome = run_take(take)
    assert (outcome.state, outcome.outputs) == ("resumed", (tmp_path / "a-2.npz",))
    assert arrays(tmp_path / "a-2.npz") == whole
    with locks.locked(tmp_path / "a.npz"):
        assert run_take(take).state == "skipped"
    assert names_in(tmp_path) == ["a-2.npz", "a-3.npz", "mine"]


def test_python_callers_resume_and_get_a_mapped_result(take, original, monkeypatch):
    assert cut_short(take, monkeypatch, 50) is None
    done = []
    result = kinevox.run(take.opener.path, output=take.outputs[0], progress=done.append)
    assert done[0] > 45
    assert isinstance(result.joints.base, np.memmap)
    np.testing.assert_array_equal(result.joints, kinevox.load(original / "whole.npz").joints)


def test_sources_are_found_from_another_folder(original, monkeypatch):
    monkeypatch.chdir(original)
    sources = kinevox.run("walk", frames=(0, 3)).metadata.sources
    assert sources["cam0"] == str(original / "walk" / "cam0.json")
